TESTS += tests/place/map.test tests/place/info.test tests/place/gpus.test
EXTRA_DIST += tests/place/map.test tests/place/info.test tests/place/gpus.test tests/place/common.sh
TESTS += tests/place/check.test
GPU_TESTS += tests/place/check-gpu.test
EXTRA_DIST += tests/place/check.test tests/place/check-gpu.test

# cohort-info on a library that gets things wrong.
check_PROGRAMS += tests/place/misled-info
tests_place_misled_info_SOURCES = tests/place/faults.c
tests_place_misled_info_LDADD = $(src_tools_info_cohort_info_OBJECTS) src/libcore.la
tests_place_misled_info_DEPENDENCIES = $(tests_place_misled_info_LDADD)
tests_place_misled_info_LDFLAGS = \
    -Wl,--wrap=cohort_allreduce,--wrap=cohort_broadcast,--wrap=cohort_alltoall \
    -Wl,--wrap=cohort_scatter,--wrap=cohort_halo_reduce,--wrap=MPI_Wtime

check_LTLIBRARIES += tests/place/libmachine.la
tests_place_libmachine_la_SOURCES = tests/place/machine.c tests/place/machine.h
tests_place_libmachine_la_CPPFLAGS = $(TEST_CPPFLAGS)
tests_place_libmachine_la_LIBADD = $(HWLOC_LIBS)

check_PROGRAMS += tests/place/make-machine
tests_place_make_machine_SOURCES = tests/place/make-machine.c
tests_place_make_machine_CPPFLAGS = $(TEST_CPPFLAGS)
tests_place_make_machine_LDADD = tests/place/libmachine.la

if HAVE_CUNIT
check_PROGRAMS += tests/place/assignment tests/place/patterns tests/place/selection
check_PROGRAMS += tests/place/advice
tests_place_advice_SOURCES = tests/place/advice.c src/tools/info/check/advice.c
tests_place_advice_CPPFLAGS = $(TEST_CPPFLAGS)
tests_place_advice_LDADD = src/libcore.la $(TEST_LIBS)
tests_place_assignment_CPPFLAGS = $(TEST_CPPFLAGS)
tests_place_assignment_LDADD = src/libcore.la $(TEST_LIBS)
tests_place_patterns_SOURCES = tests/place/patterns.c src/tools/info/map_together.c
tests_place_patterns_CPPFLAGS = $(TEST_CPPFLAGS)
tests_place_patterns_LDADD = tests/place/libmachine.la src/libcore.la $(TEST_LIBS)
tests_place_selection_CPPFLAGS = $(TEST_CPPFLAGS)
tests_place_selection_LDADD = src/libcore.la $(TEST_LIBS)
endif

if HAVE_CUDA
check_PROGRAMS += tests/place/probe
tests_place_probe_CPPFLAGS = $(TEST_CPPFLAGS)
tests_place_probe_LDADD = src/libcohort.la $(CUDA_LIBS)
endif
