EXTRA_DIST += tests/halo/host.test

if HAVE_CUNIT
TESTS += tests/halo/host.test

check_LTLIBRARIES += tests/halo/libfields.la
tests_halo_libfields_la_CPPFLAGS = $(TEST_CPPFLAGS)
tests_halo_libfields_la_SOURCES = tests/halo/decomposition.c tests/halo/decomposition.h \
    tests/halo/fields.c tests/halo/fields.h
HALO_LIBS = tests/halo/libfields.la $(TRIAL_LIBS)

check_PROGRAMS += tests/halo/errors tests/halo/results tests/halo/senders tests/halo/timing
tests_halo_errors_CPPFLAGS = $(TEST_CPPFLAGS)
tests_halo_errors_LDADD = $(HALO_LIBS)
tests_halo_results_CPPFLAGS = $(TEST_CPPFLAGS)
tests_halo_results_LDADD = $(HALO_LIBS)
tests_halo_senders_CPPFLAGS = $(TEST_CPPFLAGS)
tests_halo_senders_LDADD = $(TRIAL_LIBS)
tests_halo_timing_CPPFLAGS = $(TEST_CPPFLAGS)
tests_halo_timing_LDADD = $(HALO_LIBS)
endif

EXTRA_DIST += tests/halo/device.test tests/halo/kernels.test tests/halo/streams.h
if HAVE_CUNIT
TESTS += tests/halo/device.test tests/halo/kernels.test
GPU_TESTS += tests/halo/device.test
if HAVE_CUDA
check_PROGRAMS += tests/halo/counts tests/halo/device_errors tests/halo/lifetimes \
    tests/halo/streams tests/halo/twins
tests_halo_counts_CPPFLAGS = $(TEST_CPPFLAGS)
tests_halo_counts_LDADD = $(HALO_LIBS)
tests_halo_device_errors_CPPFLAGS = $(TEST_CPPFLAGS)
tests_halo_device_errors_LDADD = $(HALO_LIBS)
tests_halo_lifetimes_CPPFLAGS = $(TEST_CPPFLAGS)
tests_halo_lifetimes_LDADD = $(HALO_LIBS)
tests_halo_streams_CPPFLAGS = $(TEST_CPPFLAGS)
tests_halo_streams_LDADD = $(HALO_LIBS)
tests_halo_twins_CPPFLAGS = $(TEST_CPPFLAGS)
tests_halo_twins_LDADD = $(HALO_LIBS)
endif
endif
