# COHORT_FORTRAN: finds an MPI Fortran compiler that can build the module. Call it before LT_INIT.

# Handles and constants pass between the two languages, so both must use the same MPI. Hence the
# wrapper beside $CC comes first.
AC_DEFUN([_COHORT_FORTRAN_COMPILER], [
cohort_mpi_bin=$(AS_DIRNAME(["$(set -- $CC; command -v "$[1]")"]))
AS_IF([test -z "$FC" && test -x "$cohort_mpi_bin/mpifort"], [FC=$cohort_mpi_bin/mpifort])
AC_PROG_FC([mpifort mpif90])
])

AC_DEFUN([_COHORT_FORTRAN_WORKS], [
AC_COMPUTE_INT([cohort_no_peer], [MPI_PROC_NULL], [#include <mpi.h>], [cohort_no_peer=0])
AC_LANG_PUSH([Fortran])
AC_FC_SRCEXT([f90], [], [:])
AC_MSG_CHECKING([whether $FC has Fortran 2018 descriptors and the MPI of $CC])
AC_LINK_IFELSE([[
program check
  use, intrinsic :: iso_c_binding
  use mpi_f08
  interface
    subroutine described(array, text) bind(C)
      import
      type(*), optional :: array(..)
      character(kind=c_char, len=*) :: text ! refused by gfortran 11, whose descriptors are wrong
    end subroutine
  end interface
  integer(merge(c_int, -1, MPI_PROC_NULL == ($cohort_no_peer))) :: same_mpi
  call MPI_Init()
end program]], [have_fortran=yes])
AC_MSG_RESULT([$have_fortran])
AC_LANG_POP([Fortran])
])

AC_DEFUN([COHORT_FORTRAN], [
AC_REQUIRE([_COHORT_FORTRAN_COMPILER])
AC_ARG_ENABLE([fortran], [AS_HELP_STRING([--disable-fortran],
    [leave out the Fortran module, which is built if there is a compiler for it])])

have_fortran=no
AS_IF([test "$enable_fortran" = no], [cohort_reason=--disable-fortran],
    [test -z "$FC"], [cohort_reason="no mpifort; pass FC=/path/to/mpifort"],
    [cohort_reason="$FC must wrap gfortran 12 or a like compiler, with mpi_f08 from the MPI of $CC"
     _COHORT_FORTRAN_WORKS])

AS_IF([test "$have_fortran" = yes],
    [fortran_summary="$FC $FCFLAGS"
     # Descriptors are laid out as the Fortran compiler's own header says, whatever compiles the C.
     cohort_header=$($FC -print-file-name=include/ISO_Fortran_binding.h 2>/dev/null)
     AS_IF([test -f "$cohort_header"], [], [cohort_header=ISO_Fortran_binding.h])
     AC_DEFINE_UNQUOTED([FORTRAN_BINDING_HEADER], ["$cohort_header"], [The Fortran compiler's.])
     AS_IF([test "$ac_cv_fc_compiler_gnu" = yes],
         [WARNING_FCFLAGS="-std=f2018 -Wall -Wextra -Wimplicit-interface -Wno-compare-reals"
          AS_IF([test "$enable_werror" = yes], [WARNING_FCFLAGS="$WARNING_FCFLAGS -Werror"])])],
    [AS_IF([test "$enable_fortran" = yes], [AC_MSG_ERROR([--enable-fortran: $cohort_reason])])
     fortran_summary="no: $cohort_reason"
     FC=no])
AC_SUBST([WARNING_FCFLAGS])
AC_SUBST([MPIFORT], [$(set -- $FC; command -v "$[1]")])
AM_CONDITIONAL([HAVE_FORTRAN], [test "$have_fortran" = yes])
])
