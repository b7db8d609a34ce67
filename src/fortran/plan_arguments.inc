! Starts the interface of every call that is added to a plan.
import
implicit none
type(cohort_plan), intent(inout) :: plan
integer(c_int), intent(out), optional :: stat
