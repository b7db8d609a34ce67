!> Plans, waiting for several calls, and finding senders.
program test_plans
  use, intrinsic :: iso_c_binding, only: c_loc, c_null_ptr
  use mpi_f08, only: MPI_COMM_WORLD, MPI_UNDEFINED
  use checks
  implicit none
  integer :: stat

  call cohort_init(MPI_COMM_WORLD, world, 'errors=return')
  call learn_my_place()
  call a_plan_sees_new_values_in_each_run()
  call a_plan_refuses_a_copy()
  call waiting_for_all_fills_sections()
  call waiting_for_any_counts_from_one()
  call senders_are_found()
  call finish()

contains

  subroutine a_plan_sees_new_values_in_each_run()
    integer, target, asynchronous :: x, total, highest, news, passed, halves(2), gathered(ranks)
    type(cohort_plan) :: plan
    type(cohort_request) :: request
    integer :: round, r
    call cohort_allreduce(x, total, COHORT_SUM, world, plan=plan)
    call cohort_allreduce(c_loc(x), c_loc(highest), 1, COHORT_I32, COHORT_MAX, world, plan=plan)
    call cohort_broadcast(news, last, world, plan=plan)
    call cohort_allgatherv(x, gathered, [(1, r=0, last)], world, plan=plan, &
                           offsets=[(last - r, r=0, last)])
    call cohort_exchange([cohort_outgoing(x, right, tag=1)], &
                         [cohort_incoming(passed, left, tag=1)], world, plan=plan)
    call cohort_send(halves(1), left, world, plan=plan)
    call cohort_recv(halves(2), right, world, plan=plan)
    call cohort_plan_commit(plan)
    do round = 1, 2
      x = round*(me + 1)
      news = 10*round + me
      halves = [-x, 0]
      if (round == 1) call cohort_plan_run(plan)
      if (round == 2) call cohort_plan_run(plan, request=request)
      call cohort_wait(request)
      call expect(total == round*ranks*(ranks + 1)/2 .and. highest == round*ranks, 'it reduces')
      call expect(news == 10*round + last, 'it broadcasts')
      call expect(all(gathered == [(round*r, r=ranks, 1, -1)]), 'it gathers')
      call expect(passed == round*(left + 1) .and. halves(2) == -round*(right + 1), 'it sends')
    end do
    call cohort_plan_free(plan)
    call cohort_plan_run(plan, stat=stat)
    call expect_refusal(stat, 'plan is NULL')
  end subroutine

  subroutine a_plan_refuses_a_copy()
    type :: cell
      integer :: mass, charge
    end type
    type(cell), target :: cells(2)
    integer, target :: a(2, 2), b(2)
    type(cohort_plan) :: plan
    ! Adding is local, so a refusal on one rank leaves the ranks in step.
    if (me == 0) then
      call cohort_allreduce(a(1, :), b, COHORT_SUM, world, plan=plan, stat=stat)
      call expect_refusal(stat, 'send is not contiguous, but a plan needs')
    end if
    call cohort_allreduce(b, cells%mass, COHORT_SUM, world, plan=plan, stat=stat)
    call expect_refusal(stat, 'recv is not contiguous, but a plan needs')
    call cohort_exchange([cohort_outgoing(b, me)], [cohort_incoming(a(2, :), me)], world, &
                         plan=plan, stat=stat)
    call expect_refusal(stat, 'an array in recvs is not contiguous, but a plan needs')
    call cohort_plan_free(plan)
  end subroutine

  subroutine waiting_for_all_fills_sections()
    integer, asynchronous :: a(2, 2)
    type(cohort_request) :: requests(5)
    a = 0
    call cohort_recv(a(1, :), left, world, request=requests(1))
    call cohort_allreduce([1, 2], a(2, :), COHORT_SUM, world, request=requests(3))
    call cohort_send([me, -me], right, world, request=requests(5))
    call cohort_wait_all(requests(::2))
    call expect(all(a(1, :) == [left, -left]) .and. all(a(2, :) == [ranks, 2*ranks]), &
                'all are done')
    call cohort_wait_all(requests)
    call cohort_wait_all(requests(1:0))
  end subroutine

  !> The first request cannot finish until this rank has seen the third do so.
  subroutine waiting_for_any_counts_from_one()
    integer, asynchronous :: a(2, 2)
    type(cohort_request) :: requests(3)
    integer :: which
    a = 0
    call cohort_recv(a(1, :), me, world, request=requests(1))
    call cohort_allreduce([1, 2], a(2, :), COHORT_SUM, world, request=requests(3))
    call cohort_wait_any(requests, which)
    call expect(which == 3 .and. all(a(2, :) == [ranks, 2*ranks]), 'the third is done first')
    call cohort_send([7, 8], me, world)
    call cohort_wait_any(requests, which)
    call expect(which == 1 .and. all(a(1, :) == [7, 8]), 'the first is done next')
    call cohort_wait_any(requests, which)
    call expect(which == MPI_UNDEFINED, 'none is left')
  end subroutine

  !> Each rank sends `me + 1` numbers, under its own tag, to every higher rank.
  subroutine senders_are_found()
    integer, target :: numbers(2, me + 1), got(ranks, 0:last)
    type(cohort_outgoing) :: sends(last - me)
    type(cohort_sender), allocatable :: senders(:)
    integer :: r
    numbers = 100 + me
    sends = [(cohort_outgoing(numbers(1, :), r, tag=5*me), r=me + 1, last)]
    call cohort_find_senders(sends, senders, world)
    call expect(size(senders) == me, 'the lower ranks are found')
    call expect(all(senders%peer == [(r, r=0, me - 1)]) .and. all(senders%tag == 5*senders%peer) &
                .and. all(senders%count == senders%peer + 1), 'with their tags and counts')
    call cohort_exchange(sends, [(cohort_incoming(got(1:senders(r)%count, r - 1), senders(r)%peer, &
                                                  senders(r)%tag), r=1, size(senders))], world)
    call expect(all([(got(r + 1, r) == 100 + r, r=0, me - 1)]), 'their messages fit')

    call cohort_find_senders([cohort_outgoing(c_null_ptr, merge(-1, 1, me == 0), COHORT_I32, 0)], &
                             senders, world, stat)
    call expect_refusal(stat, 'sends(1) has a count that is negative')
    call expect(size(senders) == 0, 'a failed search finds nobody')
  end subroutine

end program
