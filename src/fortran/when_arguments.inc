! Starts the interface of every call that can be deferred, or put on a stream.
import
implicit none
type(cohort_request), intent(out), optional :: request
type(c_ptr), intent(in), optional :: stream
integer(c_int), intent(out), optional :: stat
