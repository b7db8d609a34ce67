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
  public :: cohort_status_name, cohort_last_error, cohort_last_route, cohort_version
  public :: cohort_fatal_hook, cohort_set_fatal_hook

  type, bind(C), public :: cohort_group
    type(c_ptr) :: handle = c_null_ptr !< the cohort_group * of C
  end type

  type, bind(C), public :: cohort_request
    private
    type(c_ptr) :: handle = c_null_ptr, temporaries = c_null_ptr
  end type

  type, bind(C), public :: cohort_indexed
    real(c_double) :: value
    integer(c_int64_t) :: index
  end type

  integer, parameter :: message_words = 40 ! see messages.c
  type, bind(C), public :: cohort_outgoing
    private
    integer(c_int64_t) :: opaque(message_words) = 0
  end type
  type, bind(C), public :: cohort_incoming
    private
    integer(c_int64_t) :: opaque(message_words) = 0
  end type

  type, bind(C), public :: cohort_type
    integer(c_int32_t) :: code
  end type
  type(cohort_type), parameter, public :: &
    COHORT_I8 = cohort_type(1), COHORT_I16 = cohort_type(2), &
    COHORT_I32 = cohort_type(3), COHORT_I64 = cohort_type(4), &
    COHORT_U8 = cohort_type(5), COHORT_U16 = cohort_type(6), &
    COHORT_U32 = cohort_type(7), COHORT_U64 = cohort_type(8), &
    COHORT_F16 = cohort_type(9), COHORT_BF16 = cohort_type(10), &
    COHORT_F32 = cohort_type(11), COHORT_F64 = cohort_type(12), &
    COHORT_COMPLEX_F32 = cohort_type(13), COHORT_COMPLEX_F64 = cohort_type(14), &
    COHORT_F64_INDEXED = cohort_type(15)

  type, bind(C), public :: cohort_op
    integer(c_int) :: code
  end type
  type(cohort_op), parameter, public :: &
    COHORT_SUM = cohort_op(101), COHORT_PROD = cohort_op(102), &
    COHORT_MIN = cohort_op(103), COHORT_MAX = cohort_op(104), COHORT_AVG = cohort_op(105), &
    COHORT_LAND = cohort_op(106), COHORT_LOR = cohort_op(107), &
    COHORT_BAND = cohort_op(108), COHORT_BOR = cohort_op(109), COHORT_BXOR = cohort_op(110)

  integer(c_int), parameter, public :: &
    COHORT_OK = 0, COHORT_ERR_ARGUMENT = 1, COHORT_ERR_SETTING = 2, COHORT_ERR_LAUNCH = 3, &
    COHORT_ERR_MISMATCH = 4, COHORT_ERR_TIMEOUT = 5, COHORT_ERR_MEMORY = 6, COHORT_ERR_MPI = 7, &
    COHORT_ERR_DEVICE = 8, COHORT_ERR_UNSUPPORTED = 9

  integer(c_int), parameter, public :: COHORT_NO_COLOR = MPI_UNDEFINED
  integer(c_int), parameter, public :: COHORT_NO_PEER = MPI_PROC_NULL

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
    integer :: i
    characters = [c_null_char]
    if (present(text)) characters = [(text(i:i), i = 1, len_trim(text)), c_null_char]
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
