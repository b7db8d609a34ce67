! Starts the interface of every communication call.
import
implicit none
type(cohort_group), intent(in) :: group
type(cohort_request), intent(out), optional :: request
type(c_ptr), intent(in), optional :: stream
integer(c_int), intent(out), optional :: stat
