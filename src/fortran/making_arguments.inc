! Starts the interface of a call that makes a halo.
import
implicit none
type(*), intent(in) :: count(..)
type(cohort_type), intent(in) :: type
type(cohort_group), intent(in) :: group
type(cohort_halo), intent(out) :: halo
integer(c_int), intent(out), optional :: stat
