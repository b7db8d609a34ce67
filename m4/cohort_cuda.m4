# COHORT_CUDA: finds the CUDA and NCCL headers. The library loads both at run time, so CUDA_LIBS
# and NCCL_LIBS serve only the examples and tests.

# _COHORT_FIND(variable, header, prefixes): the first prefix that has include/header.
AC_DEFUN([_COHORT_FIND], [
AC_MSG_CHECKING([for $2])
$1=
for cohort_prefix in $3; do
    AS_IF([test -f "$cohort_prefix/include/$2"], [$1=$cohort_prefix; break])
done
AC_MSG_RESULT([${$1:-no}])
])

# _COHORT_FLAGS(NAME, prefix): sets NAME_CPPFLAGS and NAME_LIBDIR.
AC_DEFUN([_COHORT_FLAGS], [
AS_IF([test "$2" != /usr], [$1_CPPFLAGS="-isystem $2/include"])
AS_IF([test -d "$2/lib64"], [$1_LIBDIR=$2/lib64], [$1_LIBDIR=$2/lib])
AC_SUBST([$1_CPPFLAGS])
AC_SUBST([$1_LIBDIR])
AC_DEFINE_UNQUOTED([$1_LIBDIR], ["$$1_LIBDIR"], [Searched after the loader's own path.])
])

# _COHORT_NVCC: sets NVCC to a compiler that can build the kernels, or to "no".
AC_DEFUN([_COHORT_NVCC], [
AC_ARG_VAR([NVCC], [CUDA compiler; with NVCC=no the driver compiles the kernels from PTX])
AC_ARG_VAR([NVCCFLAGS], [its flags; -arch=all-major by default])
: "${NVCCFLAGS=-arch=all-major}"
cohort_given_nvcc=$NVCC
AS_IF([test "$have_cuda" = no], [NVCC=no], [test -n "$NVCC"], [],
    [NVCC=$(PATH=$cuda_home/bin:$PATH; command -v nvcc || echo no)])
AS_IF([test "$NVCC" != no], [
    AC_MSG_CHECKING([whether $NVCC works])
    echo '__global__ void kernel(const int n) {}' >conftest.cu
    AS_IF([$NVCC $NVCCFLAGS --ftz=false --fatbin --no-compress -o conftest.fatbin conftest.cu \
            >&AS_MESSAGE_LOG_FD 2>&1],
        [AC_MSG_RESULT([yes])],
        [test -n "$cohort_given_nvcc"], [AC_MSG_ERROR([$NVCC $NVCCFLAGS fails; see config.log])],
        [AC_MSG_RESULT([no]); NVCC=no])
    rm -f conftest.cu conftest.fatbin])
AS_CASE([$have_cuda:$NVCC], [no:*], [kernels_summary=no],
    [yes:no], [kernels_summary="PTX only, which the driver compiles"],
    [kernels_summary="$NVCC $NVCCFLAGS, and PTX"])
AM_CONDITIONAL([HAVE_NVCC], [test "$NVCC" != no])
])

AC_DEFUN([COHORT_CUDA], [
AC_ARG_WITH([cuda], [AS_HELP_STRING([--with-cuda@<:@=DIR@:>@],
    [the CUDA toolkit, 12 or later; --without-cuda builds host-only])], [], [with_cuda=auto])
AC_ARG_WITH([nccl], [AS_HELP_STRING([--with-nccl@<:@=DIR@:>@],
    [NCCL, 2.18 or later; --without-nccl builds host-only])], [], [with_nccl=auto])

cohort_nvcc=$(command -v nvcc)
AS_CASE([$with_cuda],
    [no], [cohort_prefixes=],
    [yes|auto], [cohort_prefixes="$CUDA_HOME $CUDA_PATH ${cohort_nvcc%/bin/nvcc} /usr/local/cuda /usr"],
    [cohort_prefixes=$with_cuda])
_COHORT_FIND([cuda_home], [cuda_runtime_api.h], [$cohort_prefixes])
AS_CASE([$with_nccl],
    [no], [cohort_prefixes=],
    [yes|auto], [cohort_prefixes="$NCCL_HOME $NCCL_ROOT $cuda_home /usr/local /usr"],
    [cohort_prefixes=$with_nccl])
_COHORT_FIND([nccl_home], [nccl.h], [$cohort_prefixes])

have_cuda=no
cohort_reason="--without-cuda or --without-nccl"
AS_IF([test "$with_cuda" = no || test "$with_nccl" = no], [],
    [test -z "$cuda_home"], [cohort_reason="no cuda_runtime_api.h (--with-cuda=$with_cuda)"],
    [test -z "$nccl_home"], [cohort_reason="no nccl.h (--with-nccl=$with_nccl)"],
    [_COHORT_FLAGS([CUDA], [$cuda_home])
     _COHORT_FLAGS([NCCL], [$nccl_home])
     cohort_cppflags=$CPPFLAGS
     CPPFLAGS="$CPPFLAGS $NCCL_CPPFLAGS $CUDA_CPPFLAGS"
     AC_COMPUTE_INT([cuda_version], [CUDART_VERSION], [#include <nccl.h>], [cuda_version=0])
     AC_COMPUTE_INT([nccl_version], [NCCL_VERSION_CODE], [#include <nccl.h>], [nccl_version=0])
     AC_CHECK_HEADERS([nvtx3/nvToolsExt.h])
     CPPFLAGS=$cohort_cppflags
     cohort_reason="need CUDA 12000 and NCCL 21800 or later, found $cuda_version and $nccl_version"
     AS_IF([test "$cuda_version" -ge 12000 && test "$nccl_version" -ge 21800], [have_cuda=yes])])

AS_IF([test "$have_cuda" = yes],
    [AC_DEFINE([HAVE_CUDA], [1], [Define to build the device routes.])
     CUDA_MAJOR=$((cuda_version / 1000))
     CUDA_LIBS="-L$CUDA_LIBDIR -Wl,-rpath,$CUDA_LIBDIR -l:libcudart.so.$CUDA_MAJOR"
     NCCL_LIBS="-L$NCCL_LIBDIR -Wl,-rpath,$NCCL_LIBDIR -l:libnccl.so.2"
     cuda_summary="$CUDA_MAJOR.$((cuda_version % 1000 / 10)) in $cuda_home"
     nccl_summary="2.$((nccl_version / 100 % 100)).$((nccl_version % 100)) in $nccl_home"],
    [AS_CASE([$with_cuda:$with_nccl], [no:*|*:no|auto:auto], [], [AC_MSG_ERROR([$cohort_reason])])
     cuda_summary="no, so this build is host-only: $cohort_reason"
     nccl_summary=no])
_COHORT_NVCC
AC_SUBST([have_cuda])
AC_SUBST([CUDA_MAJOR])
AC_SUBST([CUDA_LIBS])
AC_SUBST([NCCL_LIBS])
AM_CONDITIONAL([HAVE_CUDA], [test "$have_cuda" = yes])
AM_CONDITIONAL([HAVE_NVTX], [test "$have_cuda:$ac_cv_header_nvtx3_nvToolsExt_h" = yes:yes])
])
