TESTS += tests/fortran/fortran.test
GPU_TESTS += tests/fortran/fortran.test
EXTRA_DIST += tests/fortran/fortran.test
AM_TESTS_ENVIRONMENT += export mpifort='$(FC)';

if HAVE_FORTRAN
FORTRAN_TEST_LIBS = tests/fortran/libchecks.la $(FORTRAN_LIBS)
check_LTLIBRARIES += tests/fortran/libchecks.la
tests_fortran_libchecks_la_SOURCES = tests/fortran/checks.f90
CLEANFILES += checks.mod last_words.mod

check_PROGRAMS += tests/fortran/fail tests/fortran/test_arrays tests/fortran/test_groups \
    tests/fortran/test_halos tests/fortran/test_memory tests/fortran/test_plans
tests_fortran_fail_SOURCES = tests/fortran/fail.f90
tests_fortran_fail_LDADD = $(FORTRAN_LIBS)
tests_fortran_test_arrays_SOURCES = tests/fortran/test_arrays.f90
tests_fortran_test_arrays_LDADD = $(FORTRAN_TEST_LIBS)
tests_fortran_test_groups_SOURCES = tests/fortran/test_groups.f90
tests_fortran_test_groups_LDADD = $(FORTRAN_TEST_LIBS)
tests_fortran_test_halos_SOURCES = tests/fortran/test_halos.f90
tests_fortran_test_halos_LDADD = $(FORTRAN_TEST_LIBS)
tests_fortran_test_memory_SOURCES = tests/fortran/test_memory.f90
tests_fortran_test_memory_LDADD = $(FORTRAN_TEST_LIBS)
tests_fortran_test_plans_SOURCES = tests/fortran/test_plans.f90
tests_fortran_test_plans_LDADD = $(FORTRAN_TEST_LIBS)

if HAVE_CUDA
check_PROGRAMS += tests/fortran/test_addresses
tests_fortran_test_addresses_SOURCES = tests/fortran/test_addresses.f90
tests_fortran_test_addresses_LDADD = $(FORTRAN_TEST_LIBS) $(CUDA_LIBS)
endif

tests/fortran/checks.lo tests/fortran/fail.$(OBJEXT): cohort.mod
tests/fortran/test_addresses.$(OBJEXT) tests/fortran/test_arrays.$(OBJEXT) \
    tests/fortran/test_groups.$(OBJEXT) tests/fortran/test_halos.$(OBJEXT) \
    tests/fortran/test_memory.$(OBJEXT) tests/fortran/test_plans.$(OBJEXT): tests/fortran/checks.lo
endif
