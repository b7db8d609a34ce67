! The planned form of array_arguments.inc.
include 'plan_arguments.inc'
type(cohort_group), intent(in) :: group
type(*), intent(inout), target, asynchronous :: send(..), recv(..)
