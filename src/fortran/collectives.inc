! The communication calls, each in a form for arrays and one for addresses. A count may be of any
! integer kind, so its type is assumed here and checked by the C side. The bodies are spelled out
! because gfortran 12 passes no descriptors to a procedure declared from an abstract interface.

interface cohort_barrier
  subroutine cohort_fortran_barrier(group, request, stream, stat) bind(C)
    include 'shared_arguments.inc'
  end subroutine
end interface

interface cohort_broadcast
  subroutine cohort_fortran_broadcast(data, root, group, request, stream, stat) bind(C)
    include 'shared_arguments.inc'
    type(*), intent(inout), asynchronous :: data(..)
    integer(c_int), intent(in) :: root
  end subroutine
  subroutine cohort_fortran_broadcast_at(data, count, type, root, group, request, stream, &
      stat) bind(C)
    include 'shared_arguments.inc'
    type(c_ptr), intent(in) :: data
    type(*), intent(in) :: count(..)
    type(cohort_type), intent(in) :: type
    integer(c_int), intent(in) :: root
  end subroutine
end interface

interface cohort_allreduce
  subroutine cohort_fortran_allreduce(send, recv, op, group, request, stream, stat) bind(C)
    include 'array_arguments.inc'
    type(cohort_op), intent(in) :: op
  end subroutine
  subroutine cohort_fortran_allreduce_at(send, recv, count, type, op, group, request, stream, &
      stat) bind(C)
    include 'address_arguments.inc'
    type(*), intent(in) :: count(..)
    type(cohort_op), intent(in) :: op
  end subroutine
end interface

interface cohort_reduce
  subroutine cohort_fortran_reduce(send, recv, op, root, group, request, stream, stat) bind(C)
    include 'array_arguments.inc'
    type(cohort_op), intent(in) :: op
    integer(c_int), intent(in) :: root
  end subroutine
  subroutine cohort_fortran_reduce_at(send, recv, count, type, op, root, group, request, &
      stream, stat) bind(C)
    include 'address_arguments.inc'
    type(*), intent(in) :: count(..)
    type(cohort_op), intent(in) :: op
    integer(c_int), intent(in) :: root
  end subroutine
end interface

interface cohort_reduce_scatter
  subroutine cohort_fortran_reduce_scatter(send, recv, op, group, request, stream, stat) bind(C)
    include 'array_arguments.inc'
    type(cohort_op), intent(in) :: op
  end subroutine
  subroutine cohort_fortran_reduce_scatter_at(send, recv, count, type, op, group, request, &
      stream, stat) bind(C)
    include 'address_arguments.inc'
    type(*), intent(in) :: count(..)
    type(cohort_op), intent(in) :: op
  end subroutine
end interface

interface cohort_scan
  subroutine cohort_fortran_scan(send, recv, op, group, request, stream, stat) bind(C)
    include 'array_arguments.inc'
    type(cohort_op), intent(in) :: op
  end subroutine
  subroutine cohort_fortran_scan_at(send, recv, count, type, op, group, request, stream, &
      stat) bind(C)
    include 'address_arguments.inc'
    type(*), intent(in) :: count(..)
    type(cohort_op), intent(in) :: op
  end subroutine
end interface

interface cohort_exscan
  subroutine cohort_fortran_exscan(send, recv, op, group, request, stream, stat) bind(C)
    include 'array_arguments.inc'
    type(cohort_op), intent(in) :: op
  end subroutine
  subroutine cohort_fortran_exscan_at(send, recv, count, type, op, group, request, stream, &
      stat) bind(C)
    include 'address_arguments.inc'
    type(*), intent(in) :: count(..)
    type(cohort_op), intent(in) :: op
  end subroutine
end interface

interface cohort_allgather
  subroutine cohort_fortran_allgather(send, recv, group, request, stream, stat) bind(C)
    include 'array_arguments.inc'
  end subroutine
  subroutine cohort_fortran_allgather_at(send, recv, count, type, group, request, stream, &
      stat) bind(C)
    include 'address_arguments.inc'
    type(*), intent(in) :: count(..)
  end subroutine
end interface

interface cohort_alltoall
  subroutine cohort_fortran_alltoall(send, recv, group, request, stream, stat) bind(C)
    include 'array_arguments.inc'
  end subroutine
  subroutine cohort_fortran_alltoall_at(send, recv, count, type, group, request, stream, &
      stat) bind(C)
    include 'address_arguments.inc'
    type(*), intent(in) :: count(..)
  end subroutine
end interface

interface cohort_gather
  subroutine cohort_fortran_gather(send, recv, root, group, request, stream, stat) bind(C)
    include 'array_arguments.inc'
    integer(c_int), intent(in) :: root
  end subroutine
  subroutine cohort_fortran_gather_at(send, recv, count, type, root, group, request, stream, &
      stat) bind(C)
    include 'address_arguments.inc'
    type(*), intent(in) :: count(..)
    integer(c_int), intent(in) :: root
  end subroutine
end interface

interface cohort_scatter
  subroutine cohort_fortran_scatter(send, recv, root, group, request, stream, stat) bind(C)
    include 'array_arguments.inc'
    integer(c_int), intent(in) :: root
  end subroutine
  subroutine cohort_fortran_scatter_at(send, recv, count, type, root, group, request, stream, &
      stat) bind(C)
    include 'address_arguments.inc'
    type(*), intent(in) :: count(..)
    integer(c_int), intent(in) :: root
  end subroutine
end interface

interface cohort_allgatherv
  subroutine cohort_fortran_allgatherv(send, recv, counts, group, request, stream, stat, &
      offsets) bind(C)
    include 'array_arguments.inc'
    type(*), intent(in) :: counts(..)
    type(*), intent(in), optional :: offsets(..)
  end subroutine
  subroutine cohort_fortran_allgatherv_at(send, count, recv, counts, type, group, request, &
      stream, stat, offsets) bind(C)
    include 'address_arguments.inc'
    type(*), intent(in) :: count(..), counts(..)
    type(*), intent(in), optional :: offsets(..)
  end subroutine
end interface

interface cohort_gatherv
  subroutine cohort_fortran_gatherv(send, recv, counts, root, group, request, stream, stat, &
      offsets) bind(C)
    include 'array_arguments.inc'
    type(*), intent(in) :: counts(..)
    integer(c_int), intent(in) :: root
    type(*), intent(in), optional :: offsets(..)
  end subroutine
  subroutine cohort_fortran_gatherv_at(send, count, recv, counts, type, root, group, request, &
      stream, stat, offsets) bind(C)
    include 'address_arguments.inc'
    type(*), intent(in) :: count(..), counts(..)
    integer(c_int), intent(in) :: root
    type(*), intent(in), optional :: offsets(..)
  end subroutine
end interface

interface cohort_scatterv
  subroutine cohort_fortran_scatterv(send, counts, recv, root, group, request, stream, stat, &
      offsets) bind(C)
    include 'array_arguments.inc'
    type(*), intent(in) :: counts(..)
    integer(c_int), intent(in) :: root
    type(*), intent(in), optional :: offsets(..)
  end subroutine
  subroutine cohort_fortran_scatterv_at(send, counts, recv, count, type, root, group, request, &
      stream, stat, offsets) bind(C)
    include 'address_arguments.inc'
    type(*), intent(in) :: counts(..), count(..)
    integer(c_int), intent(in) :: root
    type(*), intent(in), optional :: offsets(..)
  end subroutine
end interface

interface cohort_alltoallv
  subroutine cohort_fortran_alltoallv(send, send_counts, recv, recv_counts, group, request, &
      stream, stat, send_offsets, recv_offsets) bind(C)
    include 'array_arguments.inc'
    type(*), intent(in) :: send_counts(..), recv_counts(..)
    type(*), intent(in), optional :: send_offsets(..), recv_offsets(..)
  end subroutine
  subroutine cohort_fortran_alltoallv_at(send, send_counts, recv, recv_counts, type, group, &
      request, stream, stat, send_offsets, recv_offsets) bind(C)
    include 'address_arguments.inc'
    type(*), intent(in) :: send_counts(..), recv_counts(..)
    type(*), intent(in), optional :: send_offsets(..), recv_offsets(..)
  end subroutine
end interface

interface cohort_sum_exact
  subroutine cohort_fortran_sum_exact(terms, sums, group, request, stream, stat) bind(C)
    include 'shared_arguments.inc'
    real(c_double), intent(in), asynchronous :: terms(..)
    real(c_double), intent(inout), asynchronous :: sums(..)
  end subroutine
  subroutine cohort_fortran_sum_exact_at(terms, count, stride, fields, sums, group, request, &
      stream, stat) bind(C)
    include 'shared_arguments.inc'
    type(c_ptr), intent(in) :: terms, sums
    type(*), intent(in) :: count(..), stride(..), fields(..)
  end subroutine
end interface
