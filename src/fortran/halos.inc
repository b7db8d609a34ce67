! Halos, declared as in collectives.inc. A list of fields comes with its count, as in C, since
! nothing else would tell it from one field of a derived type.

interface cohort_halo_grid
  subroutine cohort_fortran_halo_grid(axes, stencil, count, type, group, halo, stat) bind(C)
    include 'making_arguments.inc'
    type(cohort_axis), intent(in) :: axes(:)
    type(cohort_stencil), intent(in) :: stencil
  end subroutine
end interface

interface cohort_halo_mesh
  subroutine cohort_fortran_halo_mesh(owned, ghosts, count, type, group, halo, stat) bind(C)
    include 'making_arguments.inc'
    type(*), intent(in) :: owned(..), ghosts(..)
  end subroutine
end interface

interface cohort_halo_free
  subroutine cohort_fortran_halo_free(halo, stat) bind(C)
    import
    implicit none
    type(cohort_halo), intent(inout) :: halo
    integer(c_int), intent(out), optional :: stat
  end subroutine
end interface

interface cohort_field
  type(cohort_field) function cohort_fortran_field(data) bind(C)
    import
    implicit none
    type(*), intent(inout), target, asynchronous :: data(..)
  end function
end interface

interface cohort_halo_update
  subroutine cohort_fortran_halo_update(field, halo, request, stream, stat) bind(C)
    include 'when_arguments.inc'
    type(*), intent(inout), asynchronous :: field(..)
    type(cohort_halo), intent(in) :: halo
  end subroutine
  subroutine cohort_fortran_halo_update_list(fields, field_count, halo, request, stream, stat) &
      bind(C)
    include 'when_arguments.inc'
    type(cohort_field), intent(in) :: fields(:)
    integer(c_int), intent(in) :: field_count
    type(cohort_halo), intent(in) :: halo
  end subroutine
  subroutine cohort_fortran_halo_update_at(fields, field_count, halo, request, stream, stat) &
      bind(C)
    include 'when_arguments.inc'
    type(c_ptr), intent(in) :: fields(:)
    integer(c_int), intent(in) :: field_count
    type(cohort_halo), intent(in) :: halo
  end subroutine
end interface

interface cohort_halo_reduce
  subroutine cohort_fortran_halo_reduce(field, op, halo, request, stream, stat) bind(C)
    include 'when_arguments.inc'
    type(*), intent(inout), asynchronous :: field(..)
    type(cohort_op), intent(in) :: op
    type(cohort_halo), intent(in) :: halo
  end subroutine
  subroutine cohort_fortran_halo_reduce_list(fields, field_count, op, halo, request, stream, &
      stat) bind(C)
    include 'when_arguments.inc'
    type(cohort_field), intent(in) :: fields(:)
    integer(c_int), intent(in) :: field_count
    type(cohort_op), intent(in) :: op
    type(cohort_halo), intent(in) :: halo
  end subroutine
  subroutine cohort_fortran_halo_reduce_at(fields, field_count, op, halo, request, stream, stat) &
      bind(C)
    include 'when_arguments.inc'
    type(c_ptr), intent(in) :: fields(:)
    integer(c_int), intent(in) :: field_count
    type(cohort_op), intent(in) :: op
    type(cohort_halo), intent(in) :: halo
  end subroutine
end interface
