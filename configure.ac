AC_PREREQ([2.69])
# include/cohort.h has the version too; tests/package/version.test compares them.
AC_INIT([cohort], [0.1.0])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([m4])
AC_CONFIG_SRCDIR([include/cohort.h])
AC_CONFIG_HEADERS([config.h])
AC_REQUIRE_AUX_FILE([tap-driver.sh])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC([mpicc])
AC_USE_SYSTEM_EXTENSIONS
COHORT_FORTRAN
AM_PROG_AR
LT_INIT
AC_CHECK_TOOL([OBJCOPY], [objcopy])
AM_CONDITIONAL([BUILD_STATIC], [test "$enable_static" = yes])

COHORT_MPI
AC_SEARCH_LIBS([dlopen], [dl])
AC_SEARCH_LIBS([sqrt], [m])
PKG_CHECK_MODULES([HWLOC], [hwloc >= 2.0])
COHORT_SYSTEM_INCLUDES([HWLOC_CPPFLAGS], [$HWLOC_CFLAGS])
PKG_CHECK_MODULES([CUNIT], [cunit], [have_cunit=yes], [have_cunit=no])
AM_CONDITIONAL([HAVE_CUNIT], [test "$have_cunit" = yes])
PKG_CHECK_MODULES([MPFR], [mpfr], [have_mpfr=yes], [have_mpfr=no])
AM_CONDITIONAL([HAVE_MPFR], [test "$have_mpfr" = yes])

COHORT_CUDA
COHORT_PMIX
COHORT_WARNINGS

AC_CONFIG_FILES([Makefile])
AC_OUTPUT

cat <<SUMMARY

cohort $PACKAGE_VERSION
  compiler   $CC $CFLAGS
  Fortran    $fortran_summary
  CUDA       $cuda_summary
  NCCL       $nccl_summary
  kernels    $kernels_summary
  PMIx       $have_pmix
  CUnit      $have_cunit
  prefix     $prefix
SUMMARY
