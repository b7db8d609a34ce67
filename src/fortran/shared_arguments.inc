! Starts the interface of a collective or a message.
include 'when_arguments.inc'
type(cohort_group), intent(in) :: group
