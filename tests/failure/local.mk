# The scripts named slow-* mostly sleep, until a deadline.
FAILURE_TESTS = tests/failure/abort.test tests/failure/mismatch.test tests/failure/nccl.test \
    tests/failure/observe.test tests/failure/slow-deadlines.test tests/failure/slow-healthy.test \
    tests/failure/slow-peers.test
TESTS += $(FAILURE_TESTS)
EXTRA_DIST += $(FAILURE_TESTS) tests/failure/common.sh

check_PROGRAMS += tests/failure/faults/faults
tests_failure_faults_faults_SOURCES = \
    tests/failure/faults/aborts.c \
    tests/failure/faults/absences.c \
    tests/failure/faults/healthy.c \
    tests/failure/faults/main.c \
    tests/failure/faults/mismatches.c \
    tests/failure/faults/neighbours.c \
    tests/failure/faults/rings.c \
    tests/failure/faults/faults.h
tests_failure_faults_faults_CPPFLAGS = $(TEST_CPPFLAGS)
tests_failure_faults_faults_LDADD = src/libcohort.la
tests_failure_faults_faults_LDFLAGS = -no-install

if HAVE_CUDA
tests_failure_faults_faults_SOURCES += tests/failure/faults/devices.c
tests_failure_faults_faults_LDADD += $(CUDA_LIBS)
tests_failure_faults_faults_LDFLAGS += $(GPUSIM_RPATH)
else
tests_failure_faults_faults_SOURCES += tests/failure/faults/no_devices.c
endif

check_LTLIBRARIES += tests/failure/plain_pmix.la tests/failure/renamed_pmix.la
tests_failure_plain_pmix_la_SOURCES = tests/failure/bundled_pmix.c
tests_failure_plain_pmix_la_LDFLAGS = -module -avoid-version -rpath /nowhere
tests_failure_renamed_pmix_la_SOURCES = $(tests_failure_plain_pmix_la_SOURCES)
tests_failure_renamed_pmix_la_CPPFLAGS = -DPREFIX=OPAL_MCA_PMIX3X_
tests_failure_renamed_pmix_la_LDFLAGS = $(tests_failure_plain_pmix_la_LDFLAGS)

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
