TESTS += tests/exact/exact.test
GPU_TESTS += tests/exact/exact.test
EXTRA_DIST += tests/exact/exact.test

check_PROGRAMS += tests/exact/bench_exact
tests_exact_bench_exact_CPPFLAGS = $(TEST_CPPFLAGS)
tests_exact_bench_exact_LDADD = src/libcohort.la

if HAVE_CUNIT
if HAVE_MPFR
check_LTLIBRARIES += tests/exact/liboracle.la
tests_exact_liboracle_la_SOURCES = tests/exact/oracle.c tests/exact/oracle.h \
    tests/exact/job.c tests/exact/job.h
tests_exact_liboracle_la_CPPFLAGS = $(TEST_CPPFLAGS) $(MPFR_CFLAGS)
tests_exact_liboracle_la_LIBADD = $(MPFR_LIBS)
EXACT_TEST_LIBS = tests/exact/liboracle.la tests/kernels/libmodes.la $(TEST_LIBS)

check_PROGRAMS += tests/exact/test_accumulator tests/exact/test_sum_exact
tests_exact_test_accumulator_CPPFLAGS = $(TEST_CPPFLAGS)
tests_exact_test_accumulator_LDADD = src/libcore.la $(EXACT_TEST_LIBS)
tests_exact_test_sum_exact_CPPFLAGS = $(TEST_CPPFLAGS)
tests_exact_test_sum_exact_LDADD = $(EXACT_TEST_LIBS) src/libcohort.la

if HAVE_CUDA
check_PROGRAMS += tests/exact/test_device
tests_exact_test_device_CPPFLAGS = $(TEST_CPPFLAGS)
tests_exact_test_device_LDADD = $(EXACT_TEST_LIBS) src/libcohort.la $(CUDA_LIBS)
endif
endif
endif
