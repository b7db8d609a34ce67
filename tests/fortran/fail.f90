module last_words
  implicit none
contains
  subroutine hook(status, report)
    use, intrinsic :: iso_fortran_env, only: error_unit
    integer, intent(in) :: status
    character(len=*), intent(in) :: report
    write (error_unit, '(a, i0, 2a)') 'the hook got ', status, ' and ', report
    flush (error_unit)
  end subroutine
end module

!> Makes a bad call without stat, or with an argument aborts.
program fail
  use mpi_f08, only: MPI_COMM_WORLD
  use cohort
  use last_words
  implicit none
  type(cohort_group) :: world
  integer :: too_small(1)
  call cohort_init(MPI_COMM_WORLD, world)
  call cohort_set_fatal_hook(world, hook)
  if (command_argument_count() > 0) call cohort_abort(7, 'the mesh is 100%s tangled  ')
  call cohort_allreduce([1, 2], too_small, COHORT_SUM, world)
  print '(a)', 'the program went on'
  call cohort_finalize(world)
end program
