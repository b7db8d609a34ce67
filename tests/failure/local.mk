# The scripts named slow-* mostly sleep, until a deadline.
FAILURE_TESTS = tests/failure/mismatch.test tests/failure/nccl.test tests/failure/observe.test \
    tests/failure/slow-deadlines.test tests/failure/slow-innocents.test
TESTS += $(FAILURE_TESTS)
EXTRA_DIST += $(FAILURE_TESTS) tests/failure/common.sh

check_PROGRAMS += tests/failure/stage/stage
tests_failure_stage_stage_SOURCES = \
    tests/failure/stage/absences.c \
    tests/failure/stage/innocents.c \
    tests/failure/stage/main.c \
    tests/failure/stage/mismatches.c \
    tests/failure/stage/stage.h
tests_failure_stage_stage_CPPFLAGS = $(TEST_CPPFLAGS)
tests_failure_stage_stage_LDADD = src/libcohort.la
tests_failure_stage_stage_LDFLAGS = -no-install

if HAVE_CUDA
tests_failure_stage_stage_SOURCES += tests/failure/stage/devices.c
tests_failure_stage_stage_LDADD += $(CUDA_LIBS)
tests_failure_stage_stage_LDFLAGS += $(GPUSIM_RPATH)
else
tests_failure_stage_stage_SOURCES += tests/failure/stage/no_devices.c
endif

if HAVE_NVTX
check_LTLIBRARIES += tests/failure/profiler.la
tests_failure_profiler_la_CPPFLAGS = $(TEST_CPPFLAGS)
tests_failure_profiler_la_LDFLAGS = -module -avoid-version -rpath /nowhere
endif

if HAVE_CUNIT
check_PROGRAMS += tests/failure/reports
tests_failure_reports_CPPFLAGS = $(TEST_CPPFLAGS)
tests_failure_reports_LDADD = src/libcore.la $(TEST_LIBS)
endif
