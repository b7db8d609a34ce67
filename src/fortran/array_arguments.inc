! Starts the interface of a collective from one array to another.
include 'shared_arguments.inc'
type(*), intent(in), asynchronous :: send(..)
type(*), intent(inout), asynchronous :: recv(..)
