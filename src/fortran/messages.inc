! Messages between pairs, declared as in collectives.inc.

interface cohort_send
  subroutine cohort_fortran_send(data, peer, group, request, stream, stat) bind(C)
    include 'shared_arguments.inc'
    type(*), intent(in), asynchronous :: data(..)
    integer(c_int), intent(in) :: peer
  end subroutine
  subroutine cohort_fortran_send_at(data, count, type, peer, group, request, stream, stat) bind(C)
    include 'shared_arguments.inc'
    type(c_ptr), intent(in) :: data
    type(*), intent(in) :: count(..)
    type(cohort_type), intent(in) :: type
    integer(c_int), intent(in) :: peer
  end subroutine
end interface

interface cohort_recv
  subroutine cohort_fortran_recv(data, peer, group, request, stream, stat) bind(C)
    include 'shared_arguments.inc'
    type(*), intent(inout), asynchronous :: data(..)
    integer(c_int), intent(in) :: peer
  end subroutine
  subroutine cohort_fortran_recv_at(data, count, type, peer, group, request, stream, stat) bind(C)
    include 'shared_arguments.inc'
    type(c_ptr), intent(in) :: data
    type(*), intent(in) :: count(..)
    type(cohort_type), intent(in) :: type
    integer(c_int), intent(in) :: peer
  end subroutine
end interface

interface cohort_exchange
  subroutine cohort_fortran_exchange(sends, recvs, group, request, stream, stat) bind(C)
    include 'shared_arguments.inc'
    type(cohort_outgoing), intent(in) :: sends(:)
    type(cohort_incoming), intent(in) :: recvs(:)
  end subroutine
end interface

! A message keeps the address of its data, so intent(inout) makes the compiler refuse an expression.
interface cohort_outgoing
  type(cohort_outgoing) function cohort_fortran_outgoing(data, peer, tag) bind(C)
    import
    implicit none
    type(*), intent(inout), target, asynchronous :: data(..)
    integer(c_int), intent(in) :: peer
    integer(c_int), intent(in), optional :: tag
  end function
  type(cohort_outgoing) function cohort_fortran_outgoing_at(data, count, type, peer, tag) bind(C)
    import
    implicit none
    type(c_ptr), intent(in) :: data
    type(*), intent(in) :: count(..)
    type(cohort_type), intent(in) :: type
    integer(c_int), intent(in) :: peer
    integer(c_int), intent(in), optional :: tag
  end function
end interface

interface cohort_incoming
  type(cohort_incoming) function cohort_fortran_incoming(data, peer, tag) bind(C)
    import
    implicit none
    type(*), intent(inout), target, asynchronous :: data(..)
    integer(c_int), intent(in) :: peer
    integer(c_int), intent(in), optional :: tag
  end function
  type(cohort_incoming) function cohort_fortran_incoming_at(data, count, type, peer, tag) bind(C)
    import
    implicit none
    type(c_ptr), intent(in) :: data
    type(*), intent(in) :: count(..)
    type(cohort_type), intent(in) :: type
    integer(c_int), intent(in) :: peer
    integer(c_int), intent(in), optional :: tag
  end function
end interface
