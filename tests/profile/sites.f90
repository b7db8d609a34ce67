!> Calls whose sites the profile must find behind the Fortran bindings.
program sites
  use mpi_f08
  use cohort
  implicit none
  type(cohort_group) :: world
  type(cohort_request) :: requests(1)
  integer :: value
  call MPI_Init()
  call cohort_init(MPI_COMM_WORLD, world)
  call MPI_Barrier(MPI_COMM_WORLD) ! MPI_Barrier
  value = 1
  call cohort_broadcast(value, 0, world) ! broadcast
  call cohort_barrier(world, request=requests(1))
  call cohort_wait_all(requests) ! wait for barrier
  call cohort_finalize(world)
  call MPI_Finalize()
end program
