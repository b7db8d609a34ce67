AM_FCFLAGS = $(WARNING_FCFLAGS)
FORTRAN_INCLUDES = src/fortran/address_arguments.inc src/fortran/array_arguments.inc \
    src/fortran/c_functions.inc src/fortran/collectives.inc src/fortran/halos.inc \
    src/fortran/making_arguments.inc src/fortran/messages.inc src/fortran/plan_arguments.inc \
    src/fortran/planned_address_arguments.inc src/fortran/planned_array_arguments.inc \
    src/fortran/planned_collectives.inc src/fortran/plans.inc src/fortran/procedures.inc \
    src/fortran/shared_arguments.inc src/fortran/types.inc src/fortran/when_arguments.inc
EXTRA_DIST += $(FORTRAN_INCLUDES)

if HAVE_FORTRAN
FORTRAN_CALLS = src/fortran/collectives.c src/fortran/halo_calls.c src/fortran/messages.c
noinst_LTLIBRARIES += src/fortran/libbinding.la src/fortran/libplanned.la
src_fortran_libbinding_la_SOURCES = src/fortran/cohort.f90 $(FORTRAN_CALLS) \
    src/fortran/binding.c src/fortran/binding.h src/fortran/halo.c src/fortran/halo.h \
    src/fortran/message.c src/fortran/message.h src/fortran/queries.c src/fortran/section.c \
    src/fortran/section.h
src_fortran_libplanned_la_SOURCES = $(FORTRAN_CALLS)
src_fortran_libplanned_la_CPPFLAGS = $(AM_CPPFLAGS) -DPLANNED
src/fortran/cohort.lo: $(FORTRAN_INCLUDES)

# The module's own procedures have "cohort" in their names however a compiler decorates them.
lib_LTLIBRARIES += src/libcohort_fortran.la
src_libcohort_fortran_la_SOURCES =
nodist_EXTRA_src_libcohort_fortran_la_SOURCES = link_as_fortran.f90
src_libcohort_fortran_la_LIBADD = src/fortran/libbinding.la src/fortran/libplanned.la \
    src/libcohort.la
src_libcohort_fortran_la_LDFLAGS = -version-info 0:0:0 -export-symbols-regex cohort

FORTRAN_LIBS = src/libcohort_fortran.la src/libcohort.la

# Compiling cohort.f90 writes the module file; an object that uses it must depend on cohort.mod. It
# has a folder of its own because pkg-config drops -I/usr/include, where gfortran does not look.
nodist_pkginclude_HEADERS = cohort.mod
cohort.mod: src/fortran/cohort.lo
	@if test -f $@; then touch $@; else rm $< && $(MAKE) $(AM_MAKEFLAGS) $<; fi
CLEANFILES += cohort.mod
endif
