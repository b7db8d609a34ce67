! The collectives again, with `plan` in place of `request` and `stream`. A plan keeps the address of
! its data, so intent(inout) makes the compiler refuse an expression.

interface cohort_barrier
  subroutine cohort_fortran_plan_barrier(group, plan, stat) bind(C)
    include 'plan_arguments.inc'
    type(cohort_group), intent(in) :: group
  end subroutine
end interface

interface cohort_broadcast
  subroutine cohort_fortran_plan_broadcast(data, root, group, plan, stat) bind(C)
    include 'plan_arguments.inc'
    type(cohort_group), intent(in) :: group
    type(*), intent(inout), target, asynchronous :: data(..)
    integer(c_int), intent(in) :: root
  end subroutine
  subroutine cohort_fortran_plan_broadcast_at(data, count, type, root, group, plan, stat) &
      bind(C)
    include 'plan_arguments.inc'
    type(cohort_group), intent(in) :: group
    type(c_ptr), intent(in) :: data
    type(*), intent(in) :: count(..)
    type(cohort_type), intent(in) :: type
    integer(c_int), intent(in) :: root
  end subroutine
end interface

interface cohort_allreduce
  subroutine cohort_fortran_plan_allreduce(send, recv, op, group, plan, stat) bind(C)
    include 'planned_array_arguments.inc'
    type(cohort_op), intent(in) :: op
  end subroutine
  subroutine cohort_fortran_plan_allreduce_at(send, recv, count, type, op, group, plan, stat) &
      bind(C)
    include 'planned_address_arguments.inc'
    type(*), intent(in) :: count(..)
    type(cohort_op), intent(in) :: op
  end subroutine
end interface

interface cohort_reduce
  subroutine cohort_fortran_plan_reduce(send, recv, op, root, group, plan, stat) bind(C)
    include 'planned_array_arguments.inc'
    type(cohort_op), intent(in) :: op
    integer(c_int), intent(in) :: root
  end subroutine
  subroutine cohort_fortran_plan_reduce_at(send, recv, count, type, op, root, group, plan, stat) &
      bind(C)
    include 'planned_address_arguments.inc'
    type(*), intent(in) :: count(..)
    type(cohort_op), intent(in) :: op
    integer(c_int), intent(in) :: root
  end subroutine
end interface

interface cohort_reduce_scatter
  subroutine cohort_fortran_plan_reduce_scatter(send, recv, op, group, plan, stat) bind(C)
    include 'planned_array_arguments.inc'
    type(cohort_op), intent(in) :: op
  end subroutine
  subroutine cohort_fortran_plan_reduce_scatter_at(send, recv, count, type, op, group, plan, &
      stat) bind(C)
    include 'planned_address_arguments.inc'
    type(*), intent(in) :: count(..)
    type(cohort_op), intent(in) :: op
  end subroutine
end interface

interface cohort_scan
  subroutine cohort_fortran_plan_scan(send, recv, op, group, plan, stat) bind(C)
    include 'planned_array_arguments.inc'
    type(cohort_op), intent(in) :: op
  end subroutine
  subroutine cohort_fortran_plan_scan_at(send, recv, count, type, op, group, plan, stat) bind(C)
    include 'planned_address_arguments.inc'
    type(*), intent(in) :: count(..)
    type(cohort_op), intent(in) :: op
  end subroutine
end interface

interface cohort_exscan
  subroutine cohort_fortran_plan_exscan(send, recv, op, group, plan, stat) bind(C)
    include 'planned_array_arguments.inc'
    type(cohort_op), intent(in) :: op
  end subroutine
  subroutine cohort_fortran_plan_exscan_at(send, recv, count, type, op, group, plan, stat) &
      bind(C)
    include 'planned_address_arguments.inc'
    type(*), intent(in) :: count(..)
    type(cohort_op), intent(in) :: op
  end subroutine
end interface

interface cohort_allgather
  subroutine cohort_fortran_plan_allgather(send, recv, group, plan, stat) bind(C)
    include 'planned_array_arguments.inc'
  end subroutine
  subroutine cohort_fortran_plan_allgather_at(send, recv, count, type, group, plan, stat) &
      bind(C)
    include 'planned_address_arguments.inc'
    type(*), intent(in) :: count(..)
  end subroutine
end interface

interface cohort_alltoall
  subroutine cohort_fortran_plan_alltoall(send, recv, group, plan, stat) bind(C)
    include 'planned_array_arguments.inc'
  end subroutine
  subroutine cohort_fortran_plan_alltoall_at(send, recv, count, type, group, plan, stat) bind(C)
    include 'planned_address_arguments.inc'
    type(*), intent(in) :: count(..)
  end subroutine
end interface

interface cohort_gather
  subroutine cohort_fortran_plan_gather(send, recv, root, group, plan, stat) bind(C)
    include 'planned_array_arguments.inc'
    integer(c_int), intent(in) :: root
  end subroutine
  subroutine cohort_fortran_plan_gather_at(send, recv, count, type, root, group, plan, stat) &
      bind(C)
    include 'planned_address_arguments.inc'
    type(*), intent(in) :: count(..)
    integer(c_int), intent(in) :: root
  end subroutine
end interface

interface cohort_scatter
  subroutine cohort_fortran_plan_scatter(send, recv, root, group, plan, stat) bind(C)
    include 'planned_array_arguments.inc'
    integer(c_int), intent(in) :: root
  end subroutine
  subroutine cohort_fortran_plan_scatter_at(send, recv, count, type, root, group, plan, stat) &
      bind(C)
    include 'planned_address_arguments.inc'
    type(*), intent(in) :: count(..)
    integer(c_int), intent(in) :: root
  end subroutine
end interface

interface cohort_allgatherv
  subroutine cohort_fortran_plan_allgatherv(send, recv, counts, group, plan, stat, offsets) &
      bind(C)
    include 'planned_array_arguments.inc'
    type(*), intent(in) :: counts(..)
    type(*), intent(in), optional :: offsets(..)
  end subroutine
  subroutine cohort_fortran_plan_allgatherv_at(send, count, recv, counts, type, group, plan, &
      stat, offsets) bind(C)
    include 'planned_address_arguments.inc'
    type(*), intent(in) :: count(..), counts(..)
    type(*), intent(in), optional :: offsets(..)
  end subroutine
end interface

interface cohort_gatherv
  subroutine cohort_fortran_plan_gatherv(send, recv, counts, root, group, plan, stat, offsets) &
      bind(C)
    include 'planned_array_arguments.inc'
    type(*), intent(in) :: counts(..)
    integer(c_int), intent(in) :: root
    type(*), intent(in), optional :: offsets(..)
  end subroutine
  subroutine cohort_fortran_plan_gatherv_at(send, count, recv, counts, type, root, group, plan, &
      stat, offsets) bind(C)
    include 'planned_address_arguments.inc'
    type(*), intent(in) :: count(..), counts(..)
    integer(c_int), intent(in) :: root
    type(*), intent(in), optional :: offsets(..)
  end subroutine
end interface

interface cohort_scatterv
  subroutine cohort_fortran_plan_scatterv(send, counts, recv, root, group, plan, stat, offsets) &
      bind(C)
    include 'planned_array_arguments.inc'
    type(*), intent(in) :: counts(..)
    integer(c_int), intent(in) :: root
    type(*), intent(in), optional :: offsets(..)
  end subroutine
  subroutine cohort_fortran_plan_scatterv_at(send, counts, recv, count, type, root, group, plan, &
      stat, offsets) bind(C)
    include 'planned_address_arguments.inc'
    type(*), intent(in) :: counts(..), count(..)
    integer(c_int), intent(in) :: root
    type(*), intent(in), optional :: offsets(..)
  end subroutine
end interface

interface cohort_alltoallv
  subroutine cohort_fortran_plan_alltoallv(send, send_counts, recv, recv_counts, group, plan, &
      stat, send_offsets, recv_offsets) bind(C)
    include 'planned_array_arguments.inc'
    type(*), intent(in) :: send_counts(..), recv_counts(..)
    type(*), intent(in), optional :: send_offsets(..), recv_offsets(..)
  end subroutine
  subroutine cohort_fortran_plan_alltoallv_at(send, send_counts, recv, recv_counts, type, group, &
      plan, stat, send_offsets, recv_offsets) bind(C)
    include 'planned_address_arguments.inc'
    type(*), intent(in) :: send_counts(..), recv_counts(..)
    type(*), intent(in), optional :: send_offsets(..), recv_offsets(..)
  end subroutine
end interface

interface cohort_sum_exact
  subroutine cohort_fortran_plan_sum_exact(terms, sums, group, plan, stat) bind(C)
    include 'plan_arguments.inc'
    type(cohort_group), intent(in) :: group
    real(c_double), intent(inout), target, asynchronous :: terms(..), sums(..)
  end subroutine
  subroutine cohort_fortran_plan_sum_exact_at(terms, count, stride, fields, sums, group, plan, &
      stat) bind(C)
    include 'plan_arguments.inc'
    type(cohort_group), intent(in) :: group
    type(c_ptr), intent(in) :: terms, sums
    type(*), intent(in) :: count(..), stride(..), fields(..)
  end subroutine
end interface
