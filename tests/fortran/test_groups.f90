!> Groups, questions and refusals, inside a program that runs MPI itself with integer handles.
program test_groups
  use, intrinsic :: iso_c_binding
  use mpi
  use checks
  implicit none
  integer :: i, r, stat, ierror

  call expect(.not. cohort_initialized(), 'no instance lives yet')
  call MPI_Init(ierror)
  call cohort_init(MPI_COMM_WORLD, world, settings='errors=return gpus=none   ', stat=stat)
  call expect(stat == COHORT_OK, 'init stores its status')
  call learn_my_place()

  call questions_agree_with_mpi()
  call sub_groups_are_made_found_and_freed()
  call statuses_have_the_names_of_c()
  call arrays_that_do_not_fit_are_refused()
  call counts_that_do_not_fit_are_refused()
  call bad_messages_and_sums_are_refused()
  call a_refusal_on_one_rank_is_not_paired_with_a_later_call()
  call finish()
  call MPI_Finalize(ierror)

contains

  subroutine questions_agree_with_mpi()
    integer :: rank, size, relation
    character(len=16) :: text
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
    call MPI_Comm_size(MPI_COMM_WORLD, size, ierror)
    call expect(all([me, cohort_local_rank(world), ranks, cohort_local_size(world), &
                     cohort_node_index(world), cohort_node_count(world), cohort_device(world)] &
                    == [rank, rank, size, size, 0, 1, -1]), 'the place is that of MPI')
    associate (comm => cohort_comm(world))
      call MPI_Comm_compare(comm%MPI_VAL, MPI_COMM_WORLD, relation, ierror)
    end associate
    call expect(relation == MPI_CONGRUENT, 'cohort_comm is a copy of the communicator')
    call expect(cohort_initialized(), 'an instance lives')
    call expect(cohort_backend_available('mpi  '), 'MPI is available')
    call expect(verify(cohort_version(), '0123456789.') == 0, 'the version is a number')
    call expect(len(cohort_last_route(world)) == 0, 'there is no route before a call')
    call cohort_export_env(world)
    call get_environment_variable('RANK', text)
    call expect(text == achar(48 + me), 'RANK is exported')
    call cohort_set(world, 'timeout=10m')
    call cohort_set(world, 'timeout=soon', stat)
    call expect(stat == COHORT_ERR_SETTING, 'a bad setting is refused')
  end subroutine

  subroutine sub_groups_are_made_found_and_freed()
    type(cohort_group) :: others, ends, found
    call cohort_group_split(world, merge(COHORT_NO_COLOR, 0, me == 0), -me, others)
    call expect(cohort_rank(others) == merge(-1, last - me, me == 0), 'split follows color and key')
    associate (comm => cohort_comm(others))
      call expect((comm%MPI_VAL == MPI_COMM_NULL) .eqv. (me == 0), 'no group has no communicator')
    end associate
    call cohort_group_select(world, [last, 0], ends, settings='name=ends shm=off')
    found = cohort_group_find(world, 'ends    ')
    call expect(cohort_size(found) == merge(2, -1, me == 0 .or. me == last), 'a name finds it')
    if (c_associated(ends%handle)) then
      call expect(cohort_group_translate(ends, 0, world) == last, 'select keeps the order')
      call cohort_barrier(ends)
      call expect(cohort_last_route(ends) == 'mpi', 'the settings reach the sub-group')
    end if
    call cohort_group_free(ends)
    call cohort_group_free(others)
    call cohort_allgather(me, r, ends, stat=stat)
    call expect_refusal(stat, 'group')
  end subroutine

  subroutine statuses_have_the_names_of_c()
    character(len=*), parameter :: names(10) = [character(len=15) :: 'OK', 'ERR_ARGUMENT', &
      'ERR_SETTING', 'ERR_LAUNCH', 'ERR_MISMATCH', 'ERR_TIMEOUT', 'ERR_MEMORY', 'ERR_MPI', &
      'ERR_DEVICE', 'ERR_UNSUPPORTED']
    integer, parameter :: statuses(10) = [COHORT_OK, COHORT_ERR_ARGUMENT, COHORT_ERR_SETTING, &
      COHORT_ERR_LAUNCH, COHORT_ERR_MISMATCH, COHORT_ERR_TIMEOUT, COHORT_ERR_MEMORY, &
      COHORT_ERR_MPI, COHORT_ERR_DEVICE, COHORT_ERR_UNSUPPORTED]
    do i = 1, size(names)
      call expect(cohort_status_name(statuses(i)) == 'COHORT_'//names(i), names(i)//' has its name')
    end do
  end subroutine

  subroutine arrays_that_do_not_fit_are_refused()
    real, target :: a(6), b(6)
    real, allocatable :: unallocated(:)
    logical :: flag
    type(cohort_request) :: request
    allocate (unallocated(6))
    deallocate (unallocated)
    a = 1
    b = 2
    call cohort_allreduce(a(:4), b(1:6:2), COHORT_SUM, world, stat=stat)
    call expect_refusal(stat, 'size(recv) is 3, but must be 4')
    call expect(index(cohort_last_error(), 'allreduce') > 0, 'the report names the call')
    call cohort_allreduce(a, unallocated, COHORT_SUM, world, request=request, stat=stat)
    call expect_refusal(stat, 'size(recv) is 0, but must be 6')
    call cohort_wait(request)
    call cohort_allgather(a(1), b, world, stat=stat)
    call expect_refusal(stat, 'size(recv) is 6, but must be 3')
    call cohort_alltoall(a(:4), b(:4), world, stat=stat)
    call expect_refusal(stat, 'size(send) is 4')
    call cohort_reduce_scatter(a, b(1), COHORT_SUM, world, stat=stat)
    call expect_refusal(stat, 'size(send) is 6, but must be 3')
    call cohort_allreduce(1, b(1), COHORT_SUM, world, stat=stat)
    call expect_refusal(stat, 'differ in type')
    call cohort_allreduce(.true., flag, COHORT_SUM, world, stat=stat)
    call expect_refusal(stat, 'send is logical')
    call cohort_allreduce(a, b, COHORT_BXOR, world, stat=stat)
    call expect_refusal(stat, 'COHORT_BXOR')
    call cohort_broadcast(b(1:6:2), ranks, world, stat=stat)
    call expect_refusal(stat, 'root is 3')
    call cohort_allreduce(c_loc(a), b, COHORT_SUM, world, stat=stat)
    call expect_refusal(stat, 'send is a type(c_ptr)')
    call cohort_broadcast(b(1:6:2), 0, world, stream=c_null_ptr, stat=stat)
    call expect_refusal(stat, 'data is not contiguous')
    call cohort_barrier(world, request=request, stream=c_null_ptr, stat=stat)
    call expect_refusal(stat, 'both request and stream')
    call broadcast_assumed_size(b)
    call expect_refusal(stat, 'data is an assumed-size array')
    call expect(all(b == 2), 'refused calls change nothing')
  end subroutine

  subroutine broadcast_assumed_size(data)
    real, intent(inout) :: data(2, *)
    call cohort_broadcast(data, 0, world, stat=stat)
  end subroutine

  subroutine counts_that_do_not_fit_are_refused()
    integer, target :: a(3)
    call cohort_allgatherv(me, a, [1, 1], world, stat=stat)
    call expect_refusal(stat, 'size(counts) is 2, but the group has 3 ranks')
    call cohort_allgatherv(me, a, 1, world, stat=stat)
    call expect_refusal(stat, 'counts is not a one-dimensional array')
    call cohort_allgatherv(me, a, [1., 1., 1.], world, stat=stat)
    call expect_refusal(stat, 'counts is not an integer array')
    call cohort_allgatherv(me, a, [1, 1, 1], world, offsets=[1, 2, 3], stat=stat)
    call expect_refusal(stat, 'size(recv) is 3, but rank 2 has a count of 1 at offset 3')
    call cohort_alltoallv([1, 2, 3], [1, 1, 1], a, [1, -1, 1], world, stat=stat)
    call expect_refusal(stat, 'recv_counts has -1 for rank 1')
    call cohort_alltoallv([1, 2], [1, 1, 1], a, [1, 1, 1], world, stat=stat)
    call expect_refusal(stat, 'size(send) is 2')
    call cohort_broadcast(c_loc(a), -3, COHORT_I32, 0, world, stat=stat)
    call expect_refusal(stat, 'count is -3')
    call cohort_broadcast(c_loc(a), 3., COHORT_I32, 0, world, stat=stat)
    call expect_refusal(stat, 'count is not an integer')
  end subroutine

  subroutine bad_messages_and_sums_are_refused()
    real(c_double), target :: terms(4, 3), sums(2)
    terms = 0
    call cohort_exchange([cohort_outgoing(r, right)], [cohort_incoming(sums, left)], world, &
                         stat=stat)
    call expect_refusal(stat, 'recvs(1) differs in type')
    call cohort_exchange([cohort_outgoing(c_loc(terms), -1, COHORT_F64, right)], &
                         [cohort_incoming(sums, left)], world, stat=stat)
    call expect_refusal(stat, 'sends(1) has a count that is negative')
    call cohort_sum_exact(terms, sums, world, stat=stat)
    call expect_refusal(stat, 'size(terms, 2) is 3, but size(sums, 1) is 2')
    call cohort_sum_exact(sums, terms, world, stat=stat)
    call expect_refusal(stat, 'sums has 2 dimensions')
  end subroutine

  subroutine a_refusal_on_one_rank_is_not_paired_with_a_later_call()
    type(cohort_group) :: group
    integer :: totals(2)
    call cohort_group_split(world, 0, me, group)
    if (me == 0) call cohort_allreduce(1, totals, COHORT_SUM, group, stat=stat)
    call cohort_allreduce(1, totals(1), COHORT_SUM, group, stat=stat)
    call expect(stat == COHORT_ERR_MISMATCH, 'the calls are seen not to match')
    call cohort_group_free(group, stat)
  end subroutine

end program
