! Messages and halos in a plan, declared as in planned_collectives.inc; and running a plan.

interface cohort_send
  subroutine cohort_fortran_plan_send(data, peer, group, plan, stat) bind(C)
    include 'plan_arguments.inc'
    type(cohort_group), intent(in) :: group
    type(*), intent(inout), target, asynchronous :: data(..)
    integer(c_int), intent(in) :: peer
  end subroutine
  subroutine cohort_fortran_plan_send_at(data, count, type, peer, group, plan, stat) bind(C)
    include 'plan_arguments.inc'
    type(cohort_group), intent(in) :: group
    type(c_ptr), intent(in) :: data
    type(*), intent(in) :: count(..)
    type(cohort_type), intent(in) :: type
    integer(c_int), intent(in) :: peer
  end subroutine
end interface

interface cohort_recv
  subroutine cohort_fortran_plan_recv(data, peer, group, plan, stat) bind(C)
    include 'plan_arguments.inc'
    type(cohort_group), intent(in) :: group
    type(*), intent(inout), target, asynchronous :: data(..)
    integer(c_int), intent(in) :: peer
  end subroutine
  subroutine cohort_fortran_plan_recv_at(data, count, type, peer, group, plan, stat) bind(C)
    include 'plan_arguments.inc'
    type(cohort_group), intent(in) :: group
    type(c_ptr), intent(in) :: data
    type(*), intent(in) :: count(..)
    type(cohort_type), intent(in) :: type
    integer(c_int), intent(in) :: peer
  end subroutine
end interface

interface cohort_exchange
  subroutine cohort_fortran_plan_exchange(sends, recvs, group, plan, stat) bind(C)
    include 'plan_arguments.inc'
    type(cohort_group), intent(in) :: group
    type(cohort_outgoing), intent(in) :: sends(:)
    type(cohort_incoming), intent(in) :: recvs(:)
  end subroutine
end interface

interface cohort_halo_update
  subroutine cohort_fortran_plan_halo_update(field, halo, plan, stat) bind(C)
    include 'plan_arguments.inc'
    type(*), intent(inout), target, asynchronous :: field(..)
    type(cohort_halo), intent(in) :: halo
  end subroutine
  subroutine cohort_fortran_plan_halo_update_list(fields, field_count, halo, plan, stat) bind(C)
    include 'plan_arguments.inc'
    type(cohort_field), intent(in) :: fields(:)
    integer(c_int), intent(in) :: field_count
    type(cohort_halo), intent(in) :: halo
  end subroutine
  subroutine cohort_fortran_plan_halo_update_at(fields, field_count, halo, plan, stat) bind(C)
    include 'plan_arguments.inc'
    type(c_ptr), intent(in) :: fields(:)
    integer(c_int), intent(in) :: field_count
    type(cohort_halo), intent(in) :: halo
  end subroutine
end interface

interface cohort_halo_reduce
  subroutine cohort_fortran_plan_halo_reduce(field, op, halo, plan, stat) bind(C)
    include 'plan_arguments.inc'
    type(*), intent(inout), target, asynchronous :: field(..)
    type(cohort_op), intent(in) :: op
    type(cohort_halo), intent(in) :: halo
  end subroutine
  subroutine cohort_fortran_plan_halo_reduce_list(fields, field_count, op, halo, plan, stat) &
      bind(C)
    include 'plan_arguments.inc'
    type(cohort_field), intent(in) :: fields(:)
    integer(c_int), intent(in) :: field_count
    type(cohort_op), intent(in) :: op
    type(cohort_halo), intent(in) :: halo
  end subroutine
  subroutine cohort_fortran_plan_halo_reduce_at(fields, field_count, op, halo, plan, stat) &
      bind(C)
    include 'plan_arguments.inc'
    type(c_ptr), intent(in) :: fields(:)
    integer(c_int), intent(in) :: field_count
    type(cohort_op), intent(in) :: op
    type(cohort_halo), intent(in) :: halo
  end subroutine
end interface

interface cohort_plan_run
  subroutine cohort_fortran_plan_run(plan, request, stream, stat) bind(C)
    include 'when_arguments.inc'
    type(cohort_plan), intent(in) :: plan
  end subroutine
end interface
