EXTRA_DIST += tests/plans/device.test tests/plans/plans.test tests/plans/races.c
if HAVE_CUNIT
TESTS += tests/plans/device.test tests/plans/plans.test
GPU_TESTS += tests/plans/device.test

check_LTLIBRARIES += tests/plans/libbatch.la
tests_plans_libbatch_la_CPPFLAGS = $(TEST_CPPFLAGS)
tests_plans_libbatch_la_SOURCES = \
    tests/plans/batch.c tests/plans/batch.h tests/plans/line.c tests/plans/line.h

check_PROGRAMS += tests/plans/errors tests/plans/posts tests/plans/results
tests_plans_errors_CPPFLAGS = $(TEST_CPPFLAGS)
tests_plans_errors_LDADD = $(TRIAL_LIBS)
tests_plans_posts_CPPFLAGS = $(TEST_CPPFLAGS)
tests_plans_posts_LDADD = $(TRIAL_LIBS)
tests_plans_results_CPPFLAGS = $(TEST_CPPFLAGS)
tests_plans_results_LDADD = tests/plans/libbatch.la $(TRIAL_LIBS)

if HAVE_CUDA
check_PROGRAMS += tests/plans/device
tests_plans_device_CPPFLAGS = $(TEST_CPPFLAGS)
tests_plans_device_LDADD = tests/plans/libbatch.la $(TRIAL_LIBS)
endif
endif
