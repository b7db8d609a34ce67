!> cohort for Fortran. Each name means what it does in cohort.h; docs/fortran.md has the rest.
module cohort
  use, intrinsic :: iso_c_binding
  use mpi_f08, only: MPI_Comm, MPI_COMM_NULL, MPI_PROC_NULL, MPI_UNDEFINED
  implicit none
  private

  public :: cohort_init, cohort_finalize, cohort_set, cohort_initialized, cohort_backend_available
  public :: cohort_rank, cohort_size, cohort_local_rank, cohort_local_size, cohort_node_index
  public :: cohort_node_count, cohort_device, cohort_comm, cohort_export_env
  public :: cohort_group_split, cohort_group_select, cohort_group_free, cohort_group_find
  public :: cohort_group_translate, cohort_wait, cohort_test, cohort_bytes
  public :: cohort_barrier, cohort_broadcast, cohort_allreduce, cohort_reduce, cohort_reduce_scatter
  public :: cohort_scan, cohort_exscan, cohort_allgather, cohort_alltoall, cohort_gather
  public :: cohort_scatter, cohort_allgatherv, cohort_gatherv, cohort_scatterv, cohort_alltoallv
  public :: cohort_exchange, cohort_send, cohort_recv, cohort_sum_exact
  public :: cohort_wait_all, cohort_wait_any, cohort_wait_stream, cohort_find_senders, cohort_abort
  public :: cohort_halo_grid, cohort_halo_mesh, cohort_halo_update, cohort_halo_reduce
  public :: cohort_halo_free, cohort_plan_commit, cohort_plan_run, cohort_plan_free
  public :: cohort_alloc, cohort_free
  public :: cohort_status_name, cohort_last_error, cohort_last_route, cohort_version
  public :: cohort_fatal_hook, cohort_set_fatal_hook

  include 'types.inc'

  abstract interface
    subroutine cohort_fatal_hook(status, report)
      import
      implicit none
      integer(c_int), intent(in) :: status
      character(len=*), intent(in) :: report
    end subroutine
    pure integer(c_int) function group_query(group) bind(C)
      import
      implicit none
      type(cohort_group), intent(in) :: group
    end function
  end interface

  procedure(group_query), bind(C, name='cohort_fortran_rank') :: cohort_rank
  procedure(group_query), bind(C, name='cohort_fortran_size') :: cohort_size
  procedure(group_query), bind(C, name='cohort_fortran_local_rank') :: cohort_local_rank
  procedure(group_query), bind(C, name='cohort_fortran_local_size') :: cohort_local_size
  procedure(group_query), bind(C, name='cohort_fortran_node_index') :: cohort_node_index
  procedure(group_query), bind(C, name='cohort_fortran_node_count') :: cohort_node_count
  procedure(group_query), bind(C, name='cohort_fortran_device') :: cohort_device

  interface cohort_init
    module procedure init_from_type, init_from_integer
  end interface

  interface cohort_alloc
    module procedure alloc_int32, alloc_int64
  end interface

  interface cohort_wait_all
    subroutine cohort_fortran_wait_all(requests, stat) bind(C)
      import
      implicit none
      type(cohort_request), intent(inout) :: requests(:)
      integer(c_int), intent(out), optional :: stat
    end subroutine
  end interface

  !> As in MPI_Waitany, `index` counts from 1, and is MPI_UNDEFINED if no request is pending.
  interface cohort_wait_any
    subroutine cohort_fortran_wait_any(requests, index, stat) bind(C)
      import
      implicit none
      type(cohort_request), intent(inout) :: requests(:)
      integer(c_int), intent(out) :: index
      integer(c_int), intent(out), optional :: stat
    end subroutine
  end interface

  interface cohort_wait
    subroutine cohort_fortran_wait(request, stat) bind(C)
      import
      implicit none
      type(cohort_request), intent(inout) :: request
      integer(c_int), intent(out), optional :: stat
    end subroutine
  end interface

  include 'collectives.inc'
  include 'messages.inc'
  include 'halos.inc'
  include 'planned_collectives.inc'
  include 'plans.inc'
  include 'c_functions.inc'

contains

  elemental type(cohort_type) function cohort_bytes(n)
    integer(c_int), intent(in) :: n
    cohort_bytes = cohort_type(int(z'10000') + n)
  end function

  subroutine cohort_test(request, done, stat)
    type(cohort_request), intent(inout) :: request
    logical, intent(out) :: done
    integer(c_int), intent(out), optional :: stat
    done = c_test(request, stat) /= 0
  end subroutine

  include 'procedures.inc'

  ! ---- Start and stop ----

  subroutine init_from_integer(comm, world, settings, stat)
    integer, intent(in) :: comm
    type(cohort_group), intent(out) :: world
    character(len=*), intent(in), optional :: settings
    integer(c_int), intent(out), optional :: stat
    call settle(c_init(int(comm, c_int), to_c(settings), world%handle), stat)
  end subroutine

  subroutine init_from_type(comm, world, settings, stat)
    type(MPI_Comm), intent(in) :: comm
    type(cohort_group), intent(out) :: world
    character(len=*), intent(in), optional :: settings
    integer(c_int), intent(out), optional :: stat
    call init_from_integer(comm%MPI_VAL, world, settings, stat)
  end subroutine

  subroutine cohort_finalize(world, stat)
    type(cohort_group), intent(inout) :: world
    integer(c_int), intent(out), optional :: stat
    call settle(c_finalize(world%handle), stat)
  end subroutine

  subroutine cohort_abort(code, message, group)
    integer(c_int), intent(in) :: code
    character(len=*), intent(in), optional :: message
    type(cohort_group), intent(in), optional :: group
    if (present(group)) call c_abort(code, to_c(message), group%handle)
    call c_abort(code, to_c(message), c_null_ptr)
  end subroutine

  subroutine cohort_set(group, settings, stat)
    type(cohort_group), intent(in) :: group
    character(len=*), intent(in) :: settings
    integer(c_int), intent(out), optional :: stat
    call settle(c_set(group%handle, to_c(settings)), stat)
  end subroutine

  logical function cohort_initialized()
    cohort_initialized = c_initialized() /= 0
  end function

  logical function cohort_backend_available(backend)
    character(len=*), intent(in) :: backend
    cohort_backend_available = c_backend_available(to_c(backend)) /= 0
  end function

  type(MPI_Comm) function cohort_comm(group)
    type(cohort_group), intent(in) :: group
    cohort_comm = MPI_COMM_NULL
    if (c_associated(group%handle)) cohort_comm%MPI_VAL = c_comm(group)
  end function

  subroutine cohort_export_env(group, stat)
    type(cohort_group), intent(in) :: group
    integer(c_int), intent(out), optional :: stat
    call settle(c_export_env(group%handle), stat)
  end subroutine

  ! ---- Sub-groups ----

  subroutine cohort_group_split(parent, color, key, group, settings, stat)
    type(cohort_group), intent(in) :: parent
    integer(c_int), intent(in) :: color, key
    type(cohort_group), intent(out) :: group
    character(len=*), intent(in), optional :: settings
    integer(c_int), intent(out), optional :: stat
    call settle(c_group_split(parent%handle, color, key, to_c(settings), group%handle), stat)
  end subroutine

  subroutine cohort_group_select(parent, ranks, group, settings, stat)
    type(cohort_group), intent(in) :: parent
    integer(c_int), intent(in) :: ranks(:)
    type(cohort_group), intent(out) :: group
    character(len=*), intent(in), optional :: settings
    integer(c_int), intent(out), optional :: stat
    call settle(c_group_select(parent%handle, ranks, size(ranks, kind=c_int), to_c(settings), &
                               group%handle), stat)
  end subroutine

  subroutine cohort_group_free(group, stat)
    type(cohort_group), intent(inout) :: group
    integer(c_int), intent(out), optional :: stat
    call settle(c_group_free(group%handle), stat)
  end subroutine

  type(cohort_group) function cohort_group_find(world, name)
    type(cohort_group), intent(in) :: world
    character(len=*), intent(in) :: name
    cohort_group_find%handle = c_group_find(world%handle, to_c(name))
  end function

  integer(c_int) function cohort_group_translate(from, rank, to)
    type(cohort_group), intent(in) :: from, to
    integer(c_int), intent(in) :: rank
    cohort_group_translate = c_group_translate(from%handle, rank, to%handle)
  end function

  ! ---- Failure and introspection ----

  function cohort_status_name(status) result(text)
    integer(c_int), intent(in) :: status
    character(len=:), allocatable :: text
    call from_c(c_status_name(status), text)
  end function

  function cohort_last_error() result(text)
    character(len=:), allocatable :: text
    call from_c(c_last_error(), text)
  end function

  function cohort_last_route(group) result(text)
    type(cohort_group), intent(in) :: group
    character(len=:), allocatable :: text
    call from_c(c_last_route(group%handle), text)
  end function

  function cohort_version() result(text)
    character(len=:), allocatable :: text
    call from_c(c_version(), text)
  end function

  subroutine cohort_set_fatal_hook(world, hook, stat)
    type(cohort_group), intent(in) :: world
    procedure(cohort_fatal_hook), optional :: hook
    integer(c_int), intent(out), optional :: stat
    if (present(hook)) then
      call settle(c_set_fatal_hook(world%handle, c_funloc(run_hook), c_funloc(hook)), stat)
    else
      call settle(c_set_fatal_hook(world%handle, c_null_funptr, c_null_funptr), stat)
    end if
  end subroutine

  !> The hook that C calls. Its context is the program's own hook.
  subroutine run_hook(status, report, context) bind(C, name='cohort_fortran_run_hook')
    integer(c_int), intent(in), value :: status
    type(c_ptr), intent(in), value :: report
    type(c_funptr), intent(in), value :: context
    procedure(cohort_fatal_hook), pointer :: hook
    character(len=:), allocatable :: text
    call c_f_procpointer(context, hook)
    call from_c(report, text)
    call hook(status, text)
  end subroutine

  ! ---- Strings. gfortran keeps the length of a function's string in static storage, where threads
  ! would share it, so neither of these returns one. ----

  pure function to_c(text) result(characters)
    character(len=*), intent(in), optional :: text
    character(kind=c_char), allocatable :: characters(:)
    characters = [c_null_char]
    if (present(text)) characters = transfer(trim(text)//c_null_char, [c_null_char])
  end function

  subroutine from_c(pointer, text)
    type(c_ptr), intent(in) :: pointer
    character(len=:), allocatable, intent(out) :: text
    character(kind=c_char), pointer :: characters(:)
    call c_f_pointer(pointer, characters, [c_strlen(pointer)])
    allocate (character(len=size(characters)) :: text)
    if (len(text) > 0) text = transfer(characters, text)
  end subroutine

end module
