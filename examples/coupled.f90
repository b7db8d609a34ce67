!> An atmosphere and an ocean on a ring of cells, each on its own half of the ranks. Heat spreads
!> within each and passes between them. The global sums are exact, so the output is the same, bit
!> for bit, on any number of ranks:
!>
!>     mpirun -np 4 ./coupled
program coupled
  use, intrinsic :: iso_fortran_env, only: real64
  use mpi_f08, only: MPI_COMM_WORLD
  use cohort
  implicit none

  integer, parameter :: cells = 360, steps = 200, atmosphere = 1, ocean = 2
  character(len=*), parameter :: names(2) = [character(len=10) :: 'atmosphere', 'ocean']
  real(real64), parameter :: heat_capacity(2) = [1, 4], diffusivity(2) = [0.3_real64, 0.05_real64]
  real(real64), parameter :: coupling = 0.02_real64

  type(cohort_group) :: world, component
  integer :: me, first_ocean_rank, first, last, step
  integer, allocatable :: cell_counts(:) ! of each rank in the world
  real(real64), allocatable, target :: temperature(:) ! this rank's cells, and a halo at each end

  call cohort_init(MPI_COMM_WORLD, world)
  if (cohort_size(world) < 2 .or. cohort_size(world) > 2*cells) then
    if (cohort_rank(world) == 0) print '(a, i0, a)', 'coupled needs 2 to ', 2*cells, ' ranks'
    call cohort_finalize(world)
    stop 1, quiet=.true.
  end if

  first_ocean_rank = cohort_size(world)/2
  me = merge(atmosphere, ocean, cohort_rank(world) < first_ocean_rank)
  call cohort_group_split(world, me, cohort_rank(world), component, settings='name='//names(me))

  call start()
  do step = 0, steps
    if (mod(step, 50) == 0) call report()
    call diffuse()
    call couple()
  end do
  call cohort_finalize(world)

contains

  subroutine start()
    integer :: i
    first = cells*cohort_rank(component)/cohort_size(component) + 1
    last = cells*(cohort_rank(component) + 1)/cohort_size(component)
    allocate (temperature(first - 1:last + 1), cell_counts(cohort_size(world)))
    call cohort_allgather(last - first + 1, cell_counts, world)
    temperature = 280
    if (me == ocean) return
    temperature(first:last) = [(270 + i*(cells - i)/700.0_real64, i=first, last)]
  end subroutine

  subroutine diffuse()
    integer, parameter :: westward = 0, eastward = 1
    integer :: west, east
    west = modulo(cohort_rank(component) - 1, cohort_size(component))
    east = modulo(cohort_rank(component) + 1, cohort_size(component))
    call cohort_exchange([cohort_outgoing(temperature(first), west, westward), &
                          cohort_outgoing(temperature(last), east, eastward)], &
                         [cohort_incoming(temperature(last + 1), east, westward), &
                          cohort_incoming(temperature(first - 1), west, eastward)], component)
    associate (t => temperature)
      t(first:last) = t(first:last) + &
        diffusivity(me)*(t(first - 1:last - 1) - 2*t(first:last) + t(first + 1:last + 1))
    end associate
  end subroutine

  subroutine couple()
    real(real64) :: surfaces(cells, 2) ! the atmosphere's ranks come first, and fill its column
    call cohort_allgatherv(temperature(first:last), surfaces, cell_counts, world)
    temperature(first:last) = temperature(first:last) + coupling/heat_capacity(me)* &
      (surfaces(first:last, atmosphere + ocean - me) - surfaces(first:last, me))
  end subroutine

  subroutine report()
    real(real64) :: totals(2), heat
    call cohort_sum_exact(temperature(first:last), totals(me), component)
    call cohort_broadcast(totals(ocean), first_ocean_rank, world)
    call cohort_sum_exact(heat_capacity(me)*temperature(first:last), heat, world)
    if (cohort_rank(world) /= 0) return
    print '(a, i3, 2(2x, a, f19.14, a), 2x, a, f18.10)', 'step ', step, &
      trim(names(atmosphere)), totals(atmosphere)/cells, ' K', &
      trim(names(ocean)), totals(ocean)/cells, ' K', 'heat', heat
  end subroutine

end program
