! Makes each collective through one of MPI's three Fortran bindings: USE_HEADER, USE_MPI or USE_F08.
program bindings
#if defined(USE_F08)
  use mpi_f08
#elif defined(USE_MPI)
  use mpi
#endif
  implicit none
#ifdef USE_F08
  type(MPI_Comm) :: copy
  type(MPI_Datatype) :: absolute
#else
#ifdef USE_HEADER
  include 'mpif.h'
#endif
  integer :: copy, absolute
#endif
  integer :: rank, ranks, level, ierr, i, total
  integer, allocatable :: each(:)
  integer, volatile :: one(1), many(64)
  integer(MPI_ADDRESS_KIND) :: address(1)

#ifdef USE_MPI
  call MPI_Init_thread(MPI_THREAD_FUNNELED, level, ierr)
  call expect(level >= MPI_THREAD_FUNNELED, 'init_thread')
#else
  call MPI_Init(ierr)
#endif
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierr)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierr)
  each = [(i, i = 1, ranks)]
  total = ranks * (ranks + 1) / 2

#ifdef USE_F08
  call MPI_Barrier(MPI_COMM_WORLD)
#else
  call MPI_Barrier(MPI_COMM_WORLD, ierr)
#endif
  call apart()
  call in_place()

  one = 70 + rank
  call MPI_Get_address(one, address(1), ierr)
  call MPI_Type_create_hindexed(1, [1], address, MPI_INTEGER, absolute, ierr)
  call MPI_Type_commit(absolute, ierr)
  call MPI_Bcast(MPI_BOTTOM, 1, absolute, 1, MPI_COMM_WORLD, ierr)
  call expect(one(1) == 71, 'bcast from the bottom')

  call MPI_Comm_dup(MPI_COMM_WORLD, copy, ierr)
  call MPI_Comm_set_errhandler(copy, MPI_ERRORS_RETURN, ierr)
  call MPI_Allreduce(one, many, -1, MPI_INTEGER, MPI_SUM, copy, ierr)
  if (ierr == MPI_SUCCESS) error stop 'a negative count was accepted'
  call MPI_Comm_free(copy, ierr)
  call expect(copy == MPI_COMM_NULL, 'comm_free')
  call MPI_Finalize(ierr)

contains

  subroutine expect(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (holds .and. ierr == MPI_SUCCESS) return
    print *, 'wrong on rank', rank, ': ', what
    error stop
  end subroutine

  subroutine apart()
    one = rank + 1
    call MPI_Allreduce(one, many, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, ierr)
    call expect(many(1) == total, 'allreduce')
    call MPI_Reduce(one, many, 1, MPI_INTEGER, MPI_MAX, 1, MPI_COMM_WORLD, ierr)
    call expect(rank /= 1 .or. many(1) == ranks, 'reduce')
    call MPI_Allgather(one, 1, MPI_INTEGER, many, 1, MPI_INTEGER, MPI_COMM_WORLD, ierr)
    call expect(all(many(:ranks) == each), 'allgather')
    many = 0
    call MPI_Gather(one, 1, MPI_INTEGER, many, 1, MPI_INTEGER, 1, MPI_COMM_WORLD, ierr)
    call expect(rank /= 1 .or. all(many(:ranks) == each), 'gather')
    call MPI_Alltoall(each, 1, MPI_INTEGER, many, 1, MPI_INTEGER, MPI_COMM_WORLD, ierr)
    call expect(all(many(:ranks) == rank + 1), 'alltoall')
    call MPI_Reduce_scatter_block(each, one, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, ierr)
    call expect(one(1) == ranks * (rank + 1), 'reduce_scatter_block')
    call MPI_Scatter(each, 1, MPI_INTEGER, one, 1, MPI_INTEGER, 1, MPI_COMM_WORLD, ierr)
    call expect(one(1) == rank + 1, 'scatter')
    call MPI_Bcast(one, 1, MPI_INTEGER, 1, MPI_COMM_WORLD, ierr)
    call expect(one(1) == 2, 'bcast')
  end subroutine

  subroutine in_place()
    one = rank + 1
    call MPI_Allreduce(MPI_IN_PLACE, one, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, ierr)
    call expect(one(1) == total, 'allreduce in place')
    many = rank + 1
    call MPI_Allgather(MPI_IN_PLACE, 0, MPI_INTEGER, many, 1, MPI_INTEGER, MPI_COMM_WORLD, ierr)
    call expect(all(many(:ranks) == each), 'allgather in place')
    call MPI_Alltoall(MPI_IN_PLACE, 0, MPI_INTEGER, many, 1, MPI_INTEGER, MPI_COMM_WORLD, ierr)
    call expect(all(many(:ranks) == rank + 1), 'alltoall in place')
    many(:ranks) = each
    call MPI_Reduce_scatter_block(MPI_IN_PLACE, many, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, ierr)
    call expect(many(1) == ranks * (rank + 1), 'reduce_scatter_block in place')

    many = rank + 1
    if (rank == 1) then
      call MPI_Gather(MPI_IN_PLACE, 0, MPI_INTEGER, many, 1, MPI_INTEGER, 1, MPI_COMM_WORLD, ierr)
      call expect(all(many(:ranks) == each), 'gather in place')
      call MPI_Scatter(many, 1, MPI_INTEGER, MPI_IN_PLACE, 0, MPI_INTEGER, 1, MPI_COMM_WORLD, ierr)
      call MPI_Reduce(MPI_IN_PLACE, many(2:), 1, MPI_INTEGER, MPI_SUM, 1, MPI_COMM_WORLD, ierr)
      call expect(many(2) == total, 'scatter and reduce in place')
    else
      call MPI_Gather(many, 1, MPI_INTEGER, each, 1, MPI_INTEGER, 1, MPI_COMM_WORLD, ierr)
      call MPI_Scatter(each, 1, MPI_INTEGER, one, 1, MPI_INTEGER, 1, MPI_COMM_WORLD, ierr)
      call MPI_Reduce(one, many, 1, MPI_INTEGER, MPI_SUM, 1, MPI_COMM_WORLD, ierr)
    end if
  end subroutine

end program
