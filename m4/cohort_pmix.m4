# Under mpirun, cohort-run asks PMIx where the other ranks are. The library never uses it.
AC_DEFUN([COHORT_PMIX], [
AC_ARG_WITH([pmix], [AS_HELP_STRING([--without-pmix],
    [build cohort-run without PMIx, with which it finds rank 0's host under mpirun])])
have_pmix=no
AS_IF([test "$with_pmix" != no], [PKG_CHECK_MODULES([PMIX], [pmix], [have_pmix=yes], [:])])
AS_IF([test "$have_pmix" = yes], [
    AC_DEFINE([HAVE_PMIX], [1], [Define to 1 if cohort-run can use PMIx.])
], [test "$with_pmix" = yes], [
    AC_MSG_ERROR([--with-pmix, but pkg-config does not find pmix. Set PKG_CONFIG_PATH.])
])
COHORT_SYSTEM_INCLUDES([PMIX_CPPFLAGS], [$PMIX_CFLAGS])
])
