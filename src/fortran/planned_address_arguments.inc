! The planned form of address_arguments.inc.
include 'plan_arguments.inc'
type(cohort_group), intent(in) :: group
type(c_ptr), intent(in) :: send, recv
type(cohort_type), intent(in) :: type
