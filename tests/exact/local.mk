TESTS += tests/exact/exact.test
EXTRA_DIST += tests/exact/exact.test

if HAVE_CUNIT
if HAVE_MPFR
check_LTLIBRARIES += tests/exact/liboracle.la
tests_exact_liboracle_la_SOURCES = tests/exact/oracle.c tests/exact/oracle.h
tests_exact_liboracle_la_CPPFLAGS = $(TEST_CPPFLAGS) $(MPFR_CFLAGS)
tests_exact_liboracle_la_LIBADD = $(MPFR_LIBS)

check_PROGRAMS += tests/exact/test_accumulator
tests_exact_test_accumulator_CPPFLAGS = $(TEST_CPPFLAGS)
tests_exact_test_accumulator_LDADD = src/libcore.la tests/exact/liboracle.la $(TEST_LIBS)
endif
endif
