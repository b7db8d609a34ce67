!> What the Fortran tests share: a world, and assertions that count their failures.
module checks
  use, intrinsic :: iso_fortran_env, only: error_unit
  use cohort
  implicit none

  type(cohort_group) :: world
  integer :: me, ranks, last, left, right
  integer, private :: failures = 0

contains

  subroutine learn_my_place()
    me = cohort_rank(world)
    ranks = cohort_size(world)
    last = ranks - 1
    left = modulo(me - 1, ranks)
    right = modulo(me + 1, ranks)
  end subroutine

  subroutine expect(holds, what)
    logical, intent(in) :: holds
    character(len=*), intent(in) :: what
    if (holds) return
    failures = failures + 1
    write (error_unit, '(a, i0, 2a)') 'rank ', me, ' expected that ', what
  end subroutine

  subroutine expect_refusal(stat, words)
    integer, intent(in) :: stat
    character(len=*), intent(in) :: words
    call expect(stat == COHORT_ERR_ARGUMENT, 'this is an error of arguments: '//words)
    call expect(index(cohort_last_error(), words) > 0, '"'//cohort_last_error()//'" says '//words)
  end subroutine

  subroutine finish()
    call cohort_finalize(world)
    if (failures > 0) error stop
  end subroutine

end module
