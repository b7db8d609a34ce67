EXTRA_DIST += tests/plans/plans.test tests/plans/races.c
if HAVE_CUNIT
TESTS += tests/plans/plans.test

check_PROGRAMS += tests/plans/errors tests/plans/posts tests/plans/results
tests_plans_errors_CPPFLAGS = $(TEST_CPPFLAGS)
tests_plans_errors_LDADD = $(TRIAL_LIBS)
tests_plans_posts_CPPFLAGS = $(TEST_CPPFLAGS)
tests_plans_posts_LDADD = $(TRIAL_LIBS)
tests_plans_results_SOURCES = tests/plans/results.c tests/plans/batch.c tests/plans/batch.h \
    tests/plans/line.c tests/plans/line.h
tests_plans_results_CPPFLAGS = $(TEST_CPPFLAGS)
tests_plans_results_LDADD = $(TRIAL_LIBS)
endif
