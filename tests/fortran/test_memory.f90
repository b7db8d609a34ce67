!> Arrays in memory from cohort_alloc.
program test_memory
  use, intrinsic :: iso_c_binding
  use mpi_f08, only: MPI_COMM_WORLD
  use checks
  implicit none
  integer, parameter :: n = 1000
  real(c_double), pointer, contiguous :: a(:, :)
  type(c_ptr) :: memory, inside
  integer :: i, stat

  call cohort_init(MPI_COMM_WORLD, world, 'errors=return')
  call learn_my_place()

  call cohort_alloc(2*n*c_sizeof(0.0_c_double), COHORT_HOST_MEMORY, world, memory)
  call c_f_pointer(memory, a, [n, 2])
  a(:, 1) = [(me + i, i=1, n)]
  call cohort_allreduce(a(:, 1), a(:, 2), COHORT_SUM, world)
  call expect(all(nint(a(:, 2)) == [(ranks*last/2 + ranks*i, i=1, n)]), 'the sums are right')

  inside = c_loc(a(n, 2))
  call cohort_free(inside, world, stat)
  call expect_refusal(stat, '15992 bytes into the allocation')
  call cohort_free(memory, world)
  call expect(.not. c_associated(memory), 'a free clears the address')

  call cohort_alloc(-1, COHORT_HOST_MEMORY, world, memory, stat)
  call expect_refusal(stat, 'overflows')
  call cohort_alloc(0, merge(COHORT_DEVICE_MEMORY, COHORT_HOST_MEMORY, me == 1), world, memory, stat)
  call expect_refusal(stat, 'rank 1 passed COHORT_DEVICE_MEMORY')
  call finish()
end program
