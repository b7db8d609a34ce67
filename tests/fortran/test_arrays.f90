!> Every call in the form that takes arrays. cohort starts and ends MPI.
program test_arrays
  use, intrinsic :: iso_fortran_env
  use mpi_f08, only: MPI_COMM_WORLD
  use checks
  implicit none
  integer :: i, r, total ! total is 1 + 2 + ... + ranks

  call cohort_init(MPI_COMM_WORLD, world)
  call learn_my_place()
  total = ranks*(ranks + 1)/2

  call the_type_comes_from_the_array()
  call each_op_has_its_meaning()
  call even_blocks_arrive_in_rank_order()
  call uneven_blocks_take_any_integer_kind()
  call sections_touch_only_their_own_elements()
  call deferred_calls_keep_their_copies()
  call halos_are_exchanged_from_sections()
  call exact_sums_take_fields_from_the_last_dimensions()
  call finish()

contains

  subroutine the_type_comes_from_the_array()
    type :: particle
      real :: position(3)
      integer :: id
      logical :: alive
    end type
    integer(int8) :: i8(2)
    integer(int16) :: i16(2)
    integer(int64) :: i64
    real(real32) :: f32(2, 2, 2)
    real(real64) :: f64
    complex(real32) :: c32
    complex(real64) :: c64
    character(len=5) :: words(ranks)
    type(particle) :: particles(ranks)

    call cohort_allreduce([-1_int8, 1_int8], i8, COHORT_SUM, world)
    call expect(all(i8 == [-ranks, ranks]), 'int8 sums')
    call cohort_allreduce(int([-me, 300], int16), i16, COHORT_MIN, world)
    call expect(all(i16 == [-last, 300]), 'int16 is signed')
    call cohort_allreduce(2_int64**40 + me, i64, COHORT_MAX, world)
    call expect(i64 == 2_int64**40 + last, 'int64 is wide')
    f32 = me + 1
    call cohort_allreduce(f32, f32, COHORT_SUM, world)
    call expect(all(f32 == total), 'real32 sums in place')
    call cohort_allreduce(2.0_real64*me, f64, COHORT_AVG, world)
    call expect(f64 == last, 'real64 averages')
    call cohort_allreduce((0.0, 2.0), c32, COHORT_PROD, world)
    call cohort_allreduce((0.0_real64, 2.0_real64), c64, COHORT_PROD, world)
    call expect(c32 == (0, 2)**ranks .and. c64 == c32, 'complex numbers multiply')
    call cohort_allgather('rank'//achar(48 + me), words, world)
    call expect(all(words == [('rank'//achar(48 + r), r=0, last)]), 'strings move')
    call cohort_allgather(particle(0.5, me, .true.), particles, world)
    call expect(all(particles%id == [(r, r=0, last)] .and. particles%alive), 'records move')
  end subroutine

  subroutine each_op_has_its_meaning()
    integer :: bits(3)
    logical :: truth(2)
    type(cohort_indexed) :: best(2)
    call cohort_allreduce(8 + 2**me, bits(1), COHORT_BAND, world)
    call cohort_allreduce(8 + 2**me, bits(2), COHORT_BOR, world)
    call cohort_allreduce(3*2**me, bits(3), COHORT_BXOR, world)
    call expect(all(bits == [merge(9, 8, ranks == 1), 7 + 2**ranks, 1 + 2**ranks]), 'bits combine')
    call cohort_allreduce([.true., me > 0], truth, COHORT_LAND, world)
    call expect(all(truth .eqv. [.true., .false.]), 'logicals take LAND')
    call cohort_allreduce([me == last, .false.], truth, COHORT_LOR, world)
    call expect(all(truth .eqv. [.true., .false.]), 'logicals take LOR')
    call cohort_allreduce([cohort_indexed(me, 10 + me), cohort_indexed(7, 10 - me)], best, &
                          COHORT_MAX, world)
    call expect(all(best%value == [last, 7] .and. best%index == [10 + last, 10 - last]), &
                'cohort_indexed finds the place')
  end subroutine

  subroutine even_blocks_arrive_in_rank_order()
    integer :: pair(2), table(2, 0:last), mine(2, 0:last)
    integer, allocatable :: at_root(:, :)
    mine = reshape([(100*me + i, i=1, 2*ranks)], shape(mine))
    allocate (at_root(2, merge(ranks, 0, me == last)))

    call cohort_barrier(world)
    pair = me
    call cohort_broadcast(pair, last, world)
    call expect(all(pair == last), 'broadcast copies the root')
    pair = 0
    call cohort_reduce([me + 1, 1], pair, COHORT_SUM, last, world)
    call expect(all(pair == merge([total, ranks], 0, me == last)), 'reduce fills only the root')
    call cohort_reduce_scatter(mine, pair, COHORT_MAX, world)
    call expect(all(pair == 100*last + 2*me + [1, 2]), 'reduce_scatter deals blocks')
    call cohort_scan([1, 2], pair, COHORT_SUM, world)
    call expect(all(pair == (me + 1)*[1, 2]), 'scan includes this rank')
    pair = -1
    call cohort_exscan([1, 2], pair(2:1:-1), COHORT_SUM, world)
    call expect(all(pair == merge(-1, me*[2, 1], me == 0)), 'exscan leaves rank 0 alone')
    table(:, me) = [me, -me]
    call cohort_allgather(table(:, me), table, world)
    call expect(all([table] == [(r, -r, r=0, last)]), 'allgather works in place')
    call cohort_alltoall(mine, table, world)
    call expect(all([table] == [(100*r + 2*me + [1, 2], r=0, last)]), 'alltoall transposes')
    call cohort_gather([me, -me], at_root, last, world)
    if (me == last) call expect(all([at_root] == [(r, -r, r=0, last)]), 'gather fills the root')
    call cohort_scatter(at_root, pair, last, world)
    call expect(all(pair == [me, -me]), 'scatter undoes gather')
  end subroutine

  subroutine uneven_blocks_take_any_integer_kind()
    integer :: counts(0:last), packed(total - ranks), mine(me), spaced(2, ranks, 0:last)
    integer(int64) :: offsets(0:last)
    counts = [(r, r=0, last)]
    offsets = ranks*counts
    mine = me

    call cohort_allgatherv(mine, packed, counts, world)
    call expect(all(packed == [((r, i=1, r), r=0, last)]), 'allgatherv packs')
    spaced = -1
    call cohort_gatherv(mine, spaced(1, :, :), int(counts, int16), 0, world, offsets=offsets)
    call expect(all([spaced] == [((merge(r, -1, i <= r .and. me == 0), -1, i=1, ranks), &
                                 r=0, last)]), 'gatherv leaves the gaps of a section alone')
    mine = -2
    call cohort_scatterv(spaced(1, :, :), counts, mine, 0, world, offsets=offsets)
    call expect(all(mine == me), 'scatterv undoes gatherv')
    spaced = -1
    call cohort_alltoallv(10*me + packed, counts, spaced, [(me, r=0, last)], world, &
                          recv_offsets=2*offsets(last:0:-1))
    call expect(all([spaced] == [((merge(10*r + me, -1, i <= me), i=1, 2*ranks), r=last, 0, -1)]), &
                'alltoallv follows its offsets')
  end subroutine

  subroutine sections_touch_only_their_own_elements()
    type :: cell
      real(real64) :: mass
      integer(int16) :: level
    end type
    integer :: a(4, 5, 3), b(4, 5, 3), expected(4, 5, 3)
    type(cell) :: grid(3)
    a = reshape([(i, i=1, size(a))], shape(a))
    b = 0
    expected = 0
    expected(4:1:-2, 2:4, :) = ranks*a(2:3, 1:5:2, :)
    call cohort_allreduce(a(2:3, 1:5:2, :), b(4:1:-2, 2:4, :), COHORT_SUM, world)
    call expect(all(b == expected), 'strided and reversed sections keep their order')
    call cohort_allreduce(a(:, 3:2, :), b(2:1, :, 1), COHORT_SUM, world)
    call expect(all(b == expected), 'an empty section changes nothing')
    grid = cell(0.5, int(me, int16))
    call cohort_allreduce(grid%mass, grid%mass, COHORT_SUM, world)
    call expect(all(grid%mass == 0.5*ranks .and. grid%level == me), 'a component is reduced alone')
    call cohort_broadcast(grid(2:)%level, last, world)
    call expect(all(grid%level == [me, last, last]), 'a component is broadcast alone')
  end subroutine

  subroutine deferred_calls_keep_their_copies()
    integer, asynchronous :: b(2, 500), got(2, 3)
    integer, allocatable :: a(:)
    type(cohort_request) :: requests(2), never_used
    logical :: done
    allocate (a(500), source=me + 1)
    b = 0
    ! Each expression reuses the memory of the one before.
    do i = 1, 2
      call cohort_allreduce(i*a, b(i, :), COHORT_SUM, world, request=requests(i))
    end do
    call cohort_wait(requests(2))
    done = .false.
    do while (.not. done)
      call cohort_test(requests(1), done)
    end do
    call expect(all(b(1, :) == total .and. b(2, :) == 2*total), 'expressions and sections last')
    b = 0
    call cohort_wait(requests(1))
    call cohort_wait(never_used)
    call expect(all(b == 0), 'a finished request does nothing')

    got = -1
    call cohort_recv(got(2, :), left, world, request=requests(1))
    call cohort_send(me + [1, 2, 3], right, world)
    call cohort_wait(requests(1))
    call cohort_recv(got(1, :), COHORT_NO_PEER, world)
    call expect(all([got] == [(-1, left + i, i=1, 3)]), 'a message fills a section')
  end subroutine

  subroutine halos_are_exchanged_from_sections()
    real(real64), target, asynchronous :: u(0:3, 4)
    type(cohort_outgoing) :: sends(3) ! the last is never set
    type(cohort_incoming) :: recvs(2)
    type(cohort_request) :: request
    sends(1) = cohort_outgoing(u(1, :), left, tag=1)
    sends(2) = cohort_outgoing(u(2, :), right)
    recvs = [cohort_incoming(u(0, :), left), cohort_incoming(u(3, :), right, tag=1)]
    u = reshape([((100*me + 10*r + i, r=0, 3), i=1, 4)], shape(u))
    call cohort_exchange(sends, recvs, world, request=request)
    call cohort_wait(request)
    call expect(all(u(0, :) == 100*left + [21, 22, 23, 24]), 'the left halo arrives')
    call expect(all(u(3, :) == 100*right + [11, 12, 13, 14]), 'the right halo arrives')
    u = me
    call cohort_exchange(sends(2:2), [recvs(1), cohort_incoming(u(3, :), COHORT_NO_PEER)], world)
    call expect(all(u(0, :) == left .and. u(3, :) == me), 'messages can be used again, or skipped')
  end subroutine

  subroutine exact_sums_take_fields_from_the_last_dimensions()
    real(real64) :: fields(0:4, 2, 3), one, three(3), six(2, 3)
    fields = 0.5
    fields(1, :, :) = 1e300_real64
    fields(2, :, :) = reshape([(i, i=1, 6)], [2, 3])
    fields(3, :, :) = -1e300_real64
    call cohort_sum_exact(fields(1:3, :, :), one, world)
    call cohort_sum_exact(fields(1:3, :, :), three(3:1:-1), world)
    call cohort_sum_exact(fields, six, world)
    call expect(one == 21*ranks .and. all(three == [11, 7, 3]*ranks) .and. &
                all([six] == [(i + 1, i=1, 6)]*ranks), 'nothing is lost to cancellation')
    call cohort_sum_exact(fields(2:1 + min(me, 1), :, :), three, world)
    call expect(all(three == [3, 7, 11]*last), 'a rank may have no terms')
  end subroutine

end program
