! Starts the interface of a collective from one address to another.
include 'shared_arguments.inc'
type(c_ptr), intent(in) :: send, recv
type(cohort_type), intent(in) :: type
