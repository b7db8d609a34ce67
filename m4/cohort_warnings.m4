# COHORT_WARNINGS: sets WARNING_CFLAGS; --enable-werror makes the warnings errors.
AC_DEFUN([COHORT_WARNINGS], [
AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
WARNING_CFLAGS="-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes"
WARNING_CFLAGS="$WARNING_CFLAGS -Wmissing-prototypes -Wwrite-strings -Wformat=2 -Wundef -Wvla"
AS_IF([test "$enable_werror" = yes], [WARNING_CFLAGS="$WARNING_CFLAGS -Werror"])
AC_SUBST([WARNING_CFLAGS])
])

# COHORT_SYSTEM_INCLUDES(variable, flags): the -I folders among the flags, as system folders, so that
# cohort's warnings do not apply to other projects' headers.
AC_DEFUN([COHORT_SYSTEM_INCLUDES], [
cohort_includes=
for cohort_flag in $2; do
    AS_CASE([$cohort_flag], [-I/usr/include], [],
        [-I?*], [cohort_includes="$cohort_includes -isystem ${cohort_flag@%:@-I}"])
done
AC_SUBST([$1], [$cohort_includes])
])
