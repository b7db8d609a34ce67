! The module's types and constants.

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

integer, parameter :: message_words = 40 ! see message.h
type, bind(C), public :: cohort_outgoing
  private
  integer(c_int64_t) :: opaque(message_words) = 0
end type
type, bind(C), public :: cohort_incoming
  private
  integer(c_int64_t) :: opaque(message_words) = 0
end type

!> One message that cohort_find_senders has found.
type, public :: cohort_sender
  integer(c_int) :: peer, tag
  integer(c_int64_t) :: count
end type

type, bind(C), public :: cohort_axis
  integer(c_int64_t) :: first = 0, count = 0, ghosts = 0, padding = 0
  logical(c_bool) :: periodic = .false.
end type

type, bind(C), public :: cohort_stencil
  integer(c_int) :: code
end type
type(cohort_stencil), parameter, public :: &
  COHORT_STAR = cohort_stencil(201), COHORT_BOX = cohort_stencil(202)

integer, parameter :: halo_words = 24 ! see halo.h
type, bind(C), public :: cohort_halo
  private
  integer(c_int64_t) :: opaque(halo_words) = 0
end type
type, bind(C), public :: cohort_field
  private
  integer(c_int64_t) :: opaque(halo_words) = 0
end type

type, bind(C), public :: cohort_plan
  private
  type(c_ptr) :: handle = c_null_ptr
end type

type, bind(C), public :: cohort_memory
  integer(c_int) :: code
end type
type(cohort_memory), parameter, public :: &
  COHORT_HOST_MEMORY = cohort_memory(301), COHORT_DEVICE_MEMORY = cohort_memory(302)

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
