!> Halos on grids and meshes, and the checks of their fields.
program test_halos
  use, intrinsic :: iso_c_binding, only: c_loc
  use, intrinsic :: iso_fortran_env, only: int64, real64
  use mpi_f08, only: MPI_COMM_WORLD
  use checks
  implicit none
  integer, parameter :: nx = 4, ny = 3
  integer :: stat

  call cohort_init(MPI_COMM_WORLD, world, 'errors=return')
  call learn_my_place()
  call fields_get_their_ghosts()
  call a_point_may_have_dimensions()
  call a_mesh_goes_both_ways()
  call a_field_may_be_empty()
  call fields_that_do_not_fit_are_refused()
  call a_bad_description_fails_on_all_ranks()
  call finish()

contains

  !> The ranks lie side by side along y, and both axes wrap. A row has 2 points of padding.
  function make_grid(count) result(halo)
    integer, intent(in) :: count
    type(cohort_halo) :: halo
    call cohort_halo_grid([cohort_axis(count=nx, ghosts=1, padding=2, periodic=.true.), &
                           cohort_axis(first=me*ny, count=ny, ghosts=1, periodic=.true.)], &
                          COHORT_BOX, count, COHORT_F64, world, halo)
  end function

  !> A field whose points hold their place in the whole grid. The rest is -1.
  function numbered(has_ghosts) result(field)
    logical, intent(in) :: has_ghosts
    real(real64) :: field(0:nx + 3, 0:ny + 1)
    integer :: i, j, reach
    field = -1
    reach = merge(1, 0, has_ghosts)
    do concurrent(i=1 - reach:nx + reach, j=1 - reach:ny + reach)
      field(i, j) = modulo(i - 1, nx) + 100*modulo(me*ny + j - 1, ranks*ny)
    end do
  end function

  logical function same(a, b)
    real(real64), intent(in) :: a(:, :), b(:, :)
    same = all(nint(a) == nint(b))
  end function

  subroutine fields_get_their_ghosts()
    real(real64), target, asynchronous :: u(0:nx + 3, 0:ny + 1, 2), v(0:nx + 3, 0:ny + 1)
    real(real64) :: flat(size(v))
    type(cohort_halo) :: halo
    type(cohort_request) :: request
    type(cohort_plan) :: plan
    halo = make_grid(1)
    v = numbered(.false.)
    call cohort_halo_update(v, halo)
    call expect(same(v, numbered(.true.)), 'one field gets its ghosts')

    u(:, :, 2) = 2*numbered(.false.)
    v = numbered(.false.)
    call cohort_halo_update([cohort_field(u(:, :, 2)), cohort_field(v)], 2, halo, request=request)
    call cohort_wait(request)
    call expect(same(u(:, :, 2), 2*numbered(.true.)) .and. same(v, numbered(.true.)), &
                'two deferred fields get theirs')

    v = numbered(.false.)
    call cohort_halo_update([c_loc(v)], 1, halo)
    call expect(same(v, numbered(.true.)), 'an address gets its ghosts')

    flat = reshape(numbered(.false.), shape(flat))
    call cohort_halo_update(flat, halo)
    call expect(same(reshape(flat, shape(v)), numbered(.true.)), 'a flat field gets its ghosts')

    call cohort_halo_update(v, halo, plan=plan)
    call cohort_halo_update([cohort_field(u(:, :, 2))], 1, halo, plan=plan)
    call cohort_plan_commit(plan)
    v = 3*numbered(.false.)
    u(:, :, 2) = numbered(.false.)
    call cohort_plan_run(plan)
    call expect(same(v, 3*numbered(.true.)) .and. same(u(:, :, 2), numbered(.true.)), &
                'planned fields get theirs')
    call cohort_plan_free(plan)

    call cohort_halo_free(halo)
    call cohort_halo_update(v, halo, stat=stat)
    call expect_refusal(stat, 'halo is NULL')
    call cohort_halo_free(halo)
  end subroutine

  subroutine a_point_may_have_dimensions()
    real(real64) :: stress(2, 3, 0:nx + 3, 0:ny + 1), by_component(0:nx + 3, 0:ny + 1, 6)
    type(cohort_halo) :: halo
    halo = make_grid(6)
    stress = 0
    stress(2, 3, :, :) = numbered(.false.)
    call cohort_halo_update(stress, halo)
    call expect(same(stress(2, 3, :, :), numbered(.true.)), 'all of a point moves')
    call cohort_halo_update(by_component, halo, stat=stat)
    call expect_refusal(stat, "field has the shape (8, 5, 6), but the halo's fields have (6, 8, 5)")
  end subroutine

  !> Rank r owns the ids 10 r and 10 r + 1, and its ghost is the second id of the rank on its right.
  subroutine a_mesh_goes_both_ways()
    integer, target :: x(3), y(3)
    integer :: ids(4)
    type(cohort_halo) :: halo
    ids = 10*me + [0, 5, 1, 5]
    call cohort_halo_mesh(ids(::2), [10_int64*right + 1], 1, COHORT_I32, world, halo)
    x = [me, 50 + me, -1]
    call cohort_halo_update(x, halo)
    call expect(all(x == [me, 50 + me, 50 + right]), 'a ghost of a mesh gets its value')
    x = [1, 2, 1000 + me]
    call cohort_halo_reduce(x, COHORT_SUM, halo)
    call expect(all(x == [1, 1002 + left, 1000 + me]), 'a ghost is added to its owner')
    x = [1, 2, 7 + me]
    y = [1, 2, 0]
    call cohort_halo_reduce([cohort_field(x), cohort_field(y)], 2, COHORT_MAX, halo)
    call expect(x(2) == 7 + left .and. y(2) == 2, 'a list is reduced')
    call cohort_halo_reduce([c_loc(y)], 1, COHORT_MIN, halo)
    call expect(y(2) == 0, 'an address is reduced')
  end subroutine

  subroutine a_field_may_be_empty()
    integer :: x(merge(2, 0, me == 0))
    type(cohort_halo) :: halo
    call cohort_halo_mesh(pack([9], me == 0), pack([9], me == 0), 1, COHORT_I32, world, halo)
    if (me == 0) x = [5, 0]
    call cohort_halo_update(x, halo)
    call expect(all(x == 5), 'the only owner fills its own ghost')
  end subroutine

  subroutine fields_that_do_not_fit_are_refused()
    real(real64), target :: good(8, 5), turned(5, 8), small(6, 5), wide(9, 5), deep(8, 5, 2)
    real :: single(8, 5)
    type(cohort_field) :: fields(2)
    type(cohort_halo) :: halo
    halo = make_grid(1)
    call cohort_halo_update(turned, halo, stat=stat)
    call expect_refusal(stat, "field has the shape (5, 8), but the halo's fields have (8, 5)")
    call cohort_halo_update(deep, halo, stat=stat)
    call expect_refusal(stat, 'field has the shape (8, 5, 2)')
    call cohort_halo_update(good(:, 1:0), halo, stat=stat)
    call expect_refusal(stat, 'field has the shape (8, 0)')
    call cohort_halo_reduce([cohort_field(good), cohort_field(small)], 2, COHORT_SUM, halo, &
                            stat=stat)
    call expect_refusal(stat, 'fields(2) has the shape (6, 5)')
    call cohort_halo_update(wide(1:8, :), halo, stat=stat)
    call expect_refusal(stat, 'field is not contiguous')
    call cohort_halo_update(single, halo, stat=stat)
    call expect_refusal(stat, "field has elements of COHORT_F32, but the halo's are COHORT_F64")
    fields(1) = cohort_field(good)
    call cohort_halo_update(fields, 2, halo, stat=stat)
    call expect_refusal(stat, 'fields(2) has not been set')
    call cohort_halo_update(fields, 3, halo, stat=stat)
    call expect_refusal(stat, 'field_count is 3, but size(fields) is 2')
    good = numbered(.false.)
    call cohort_halo_update(fields, 1, halo)
    call expect(same(good, numbered(.true.)), 'the halo still works')
  end subroutine

  subroutine a_bad_description_fails_on_all_ranks()
    type(cohort_halo) :: halo
    call cohort_halo_grid([cohort_axis(first=merge(-4, me, me == last), count=1)], COHORT_STAR, 1, &
                          COHORT_F64, world, halo, stat)
    call expect_refusal(stat, 'axes(1)%first is -4; it cannot be negative')
    call cohort_halo_mesh([1.5], [me], 1, COHORT_F64, world, halo, stat)
    call expect_refusal(stat, 'owned is not an integer array')
    call cohort_halo_mesh([me], [me], -2, COHORT_F64, world, halo, stat)
    call expect_refusal(stat, 'count is -2')
  end subroutine

end program
