!> Every call in the form that takes addresses, on device memory and a stream.
program test_addresses
  use, intrinsic :: iso_c_binding
  use mpi_f08, only: MPI_COMM_WORLD
  use checks
  implicit none

  interface
    integer(c_int) function cudaMalloc(address, bytes) bind(C, name='cudaMalloc')
      import
      type(c_ptr), intent(out) :: address
      integer(c_size_t), intent(in), value :: bytes
    end function
    integer(c_int) function cudaMemcpy(to, from, bytes, kind) bind(C, name='cudaMemcpy')
      import
      type(c_ptr), intent(in), value :: to, from
      integer(c_size_t), intent(in), value :: bytes
      integer(c_int), intent(in), value :: kind
    end function
    integer(c_int) function cudaStreamCreate(stream) bind(C, name='cudaStreamCreate')
      import
      type(c_ptr), intent(out) :: stream
    end function
  end interface
  integer(c_int), parameter :: cudaMemcpyDefault = 4

  real(c_double), target :: host(8)
  type(c_ptr) :: a, b, s
  type(cohort_type), parameter :: f64 = COHORT_F64

  call cohort_init(MPI_COMM_WORLD, world)
  call learn_my_place()
  call expect(ranks == 2 .and. cohort_device(world) == me, 'two ranks have a GPU each')
  call expect(cudaMalloc(a, c_sizeof(host)) == 0, 'cudaMalloc works')
  call expect(cudaMalloc(b, c_sizeof(host)) == 0, 'cudaMalloc works')
  call expect(cudaStreamCreate(s) == 0, 'cudaStreamCreate works')
  host = 10*me + [1, 2, 3, 4, 5, 6, 7, 8]
  call expect(cudaMemcpy(a, c_loc(host), c_sizeof(host), cudaMemcpyDefault) == 0, 'a is filled')
  call clear_b()

  call cohort_allreduce(a, b, 2, f64, COHORT_SUM, world, stream=s)
  call expect(cohort_last_route(world) == 'nccl', 'device memory goes through NCCL')
  call b_holds([12, 14], [12, 14], 'allreduce')
  call cohort_reduce(a, b, 1_c_size_t, f64, COHORT_MAX, 1, world, stream=s)
  call b_holds([0], [11], 'reduce')
  call cohort_reduce_scatter(a, b, 2_c_int8_t, f64, COHORT_SUM, world, stream=s)
  call b_holds([12, 14], [16, 18], 'reduce_scatter')
  call cohort_scan(a, b, 1, f64, COHORT_SUM, world)
  call b_holds([1], [12], 'scan')
  call cohort_exscan(a, b, 1, f64, COHORT_SUM, world)
  call b_holds([0], [1], 'exscan')
  call cohort_allgather(a, b, 1, cohort_bytes(16), world, stream=s)
  call b_holds([1, 2, 11, 12], [1, 2, 11, 12], 'allgather')
  call cohort_alltoall(a, b, 1, f64, world, stream=s)
  call b_holds([1, 11], [2, 12], 'alltoall')
  call cohort_gather(a, b, 1, f64, 1, world, stream=s)
  call b_holds([0], [1, 11], 'gather')
  call cohort_scatter(a, b, 1, f64, 1, world, stream=s)
  call b_holds([11], [12], 'scatter')
  call cohort_broadcast(merge(a, b, me == 1), 2, f64, 1, world, stream=s)
  call b_holds([11, 12], [0], 'broadcast')

  call cohort_allgatherv(a, me + 1, b, [1, 2], f64, world, stream=s, offsets=[3, 0])
  call b_holds([11, 12, 0, 1], [11, 12, 0, 1], 'allgatherv')
  call cohort_gatherv(a, me + 1, b, [1, 2], f64, 1, world, stream=s)
  call b_holds([0], [1, 11, 12], 'gatherv')
  call cohort_scatterv(a, [1, 2], b, me + 1, f64, 1, world, stream=s, offsets=[5, 1])
  call b_holds([16], [12, 13], 'scatterv')
  call cohort_alltoallv(a, [1, 2], b, [me + 1, me + 1], f64, world, stream=s, send_offsets=[4, 0])
  call b_holds([5, 15], [1, 2, 11, 12], 'alltoallv')

  call cohort_exchange([cohort_outgoing(a, 2, f64, right, tag=3)], &
                       [cohort_incoming(b, 2, f64, left, tag=3)], world, stream=s)
  call b_holds([11, 12], [1, 2], 'exchange')
  if (me == 0) call cohort_send(a, 3, f64, 1, world, stream=s)
  if (me == 1) call cohort_recv(b, 3, f64, 0, world, stream=s)
  call b_holds([0], [1, 2, 3], 'send and recv')
  call cohort_sum_exact(a, 3, 4, 2, b, world)
  call b_holds([42, 66], [42, 66], 'sum_exact')

  call a_halo_takes_addresses()
  call each_type_has_the_code_of_c()
  call finish()

contains

  subroutine clear_b()
    host = 0
    call expect(cudaMemcpy(b, c_loc(host), c_sizeof(host), cudaMemcpyDefault) == 0, 'b is cleared')
  end subroutine

  !> The rest of b must be zero. cudaMemcpy waits for the stream.
  subroutine b_holds(on_rank_0, on_rank_1, call_name)
    integer, intent(in) :: on_rank_0(:), on_rank_1(:)
    character(len=*), intent(in) :: call_name
    integer :: expected(size(host))
    expected = 0
    if (me == 0) expected(:size(on_rank_0)) = on_rank_0
    if (me == 1) expected(:size(on_rank_1)) = on_rank_1
    call expect(cudaMemcpy(c_loc(host), b, c_sizeof(host), cudaMemcpyDefault) == 0, 'b is read')
    call expect(all(host == expected), call_name//' is right')
    call clear_b()
  end subroutine

  !> Each rank has two points between two ghosts. b is a copy of a, which holds 10 me + [1, 2, ...].
  subroutine a_halo_takes_addresses()
    type(cohort_halo) :: halo
    call cohort_halo_grid([cohort_axis(first=2*me, count=2, ghosts=1)], COHORT_STAR, 1, f64, &
                          world, halo)
    call expect(cudaMemcpy(b, a, 4*c_sizeof(host(1)), cudaMemcpyDefault) == 0, 'b is filled')
    call cohort_halo_update([b], 1, halo, stream=s)
    call cohort_wait_stream(s, world)
    call b_holds([1, 2, 3, 12], [3, 12, 13, 14], 'halo_update')
    call cohort_halo_free(halo)
  end subroutine

  !> A refusal spells the type as C knows it.
  subroutine each_type_has_the_code_of_c()
    character(len=*), parameter :: names(15) = [character(len=11) :: 'I8', 'I16', 'I32', 'I64', &
      'U8', 'U16', 'U32', 'U64', 'F16', 'BF16', 'F32', 'F64', 'COMPLEX_F32', 'COMPLEX_F64', &
      'F64_INDEXED']
    type(cohort_type), parameter :: types(15) = [COHORT_I8, COHORT_I16, COHORT_I32, COHORT_I64, &
      COHORT_U8, COHORT_U16, COHORT_U32, COHORT_U64, COHORT_F16, COHORT_BF16, COHORT_F32, &
      COHORT_F64, COHORT_COMPLEX_F32, COHORT_COMPLEX_F64, COHORT_F64_INDEXED]
    type(cohort_group) :: group
    integer :: i, stat
    call cohort_group_split(world, 0, me, group, settings='errors=return')
    do i = 1, size(types)
      call cohort_allreduce(a, b, 1, types(i), merge(COHORT_AVG, COHORT_BOR, i <= 8), group, &
                            stat=stat)
      call expect_refusal(stat, 'type COHORT_'//trim(names(i)))
    end do
  end subroutine

end program
