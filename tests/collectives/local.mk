COLLECTIVES_TESTS = \
    tests/collectives/allocations.test \
    tests/collectives/host.test \
    tests/collectives/device.test \
    tests/collectives/process.test \
    tests/collectives/simulated.test \
    tests/collectives/waits.test \
    tests/collectives/nodes.test \
    tests/collectives/resources.test
EXTRA_DIST += $(COLLECTIVES_TESTS) tests/collectives/common.sh tests/collectives/soak.test

check_PROGRAMS += tests/collectives/group_cost
tests_collectives_group_cost_CPPFLAGS = $(TEST_CPPFLAGS)
tests_collectives_group_cost_LDADD = src/libcohort.la

if HAVE_CUNIT
TESTS += $(COLLECTIVES_TESTS)
GPU_TESTS += tests/collectives/device.test

check_LTLIBRARIES += tests/collectives/libtrial.la
tests_collectives_libtrial_la_CPPFLAGS = $(TEST_CPPFLAGS)
tests_collectives_libtrial_la_SOURCES = \
    tests/collectives/buffer.c tests/collectives/buffer.h \
    tests/collectives/formula.c tests/collectives/formula.h \
    tests/collectives/harness.c tests/collectives/harness.h \
    tests/collectives/memory.h \
    tests/collectives/plan.c tests/collectives/plan.h \
    tests/collectives/trial.c tests/collectives/trial.h
TRIAL_LIBS = tests/collectives/libtrial.la src/libcohort.la $(TEST_LIBS) $(CUDA_LIBS)

if HAVE_CUDA
tests_collectives_libtrial_la_SOURCES += tests/collectives/memory_cuda.c
check_PROGRAMS += tests/collectives/flushing tests/collectives/kinds tests/collectives/large_device \
    tests/collectives/streams tests/collectives/deferred tests/collectives/wait_stream
tests_collectives_deferred_CPPFLAGS = $(TEST_CPPFLAGS)
tests_collectives_deferred_LDADD = $(TRIAL_LIBS)
tests_collectives_wait_stream_CPPFLAGS = $(TEST_CPPFLAGS)
tests_collectives_wait_stream_LDADD = $(TRIAL_LIBS)
tests_collectives_kinds_CPPFLAGS = $(TEST_CPPFLAGS)
tests_collectives_kinds_LDADD = $(TRIAL_LIBS)
tests_collectives_flushing_CPPFLAGS = $(TEST_CPPFLAGS)
tests_collectives_flushing_LDADD = $(TRIAL_LIBS)
tests_collectives_large_device_CPPFLAGS = $(TEST_CPPFLAGS)
tests_collectives_large_device_LDADD = $(TRIAL_LIBS)
tests_collectives_streams_CPPFLAGS = $(TEST_CPPFLAGS)
tests_collectives_streams_LDADD = $(TRIAL_LIBS)
else
tests_collectives_libtrial_la_SOURCES += tests/collectives/memory_host.c
endif

check_PROGRAMS += \
    tests/collectives/allocations \
    tests/collectives/arguments \
    tests/collectives/embedding \
    tests/collectives/endings \
    tests/collectives/group_memory \
    tests/collectives/groups \
    tests/collectives/large \
    tests/collectives/limits \
    tests/collectives/yielding \
    tests/collectives/messages \
    tests/collectives/resources \
    tests/collectives/results \
    tests/collectives/sequences \
    tests/collectives/single_copy \
    tests/collectives/slices \
    tests/collectives/startup \
    tests/collectives/table \
    tests/collectives/oversubscription \
    tests/collectives/overdue \
    tests/collectives/wait_many \
    tests/collectives/waiting
tests_collectives_overdue_CPPFLAGS = $(TEST_CPPFLAGS)
tests_collectives_overdue_LDADD = $(TRIAL_LIBS)
tests_collectives_wait_many_CPPFLAGS = $(TEST_CPPFLAGS)
tests_collectives_wait_many_LDADD = $(TRIAL_LIBS)
tests_collectives_allocations_CPPFLAGS = $(TEST_CPPFLAGS)
tests_collectives_allocations_LDADD = $(TRIAL_LIBS)
tests_collectives_arguments_CPPFLAGS = $(TEST_CPPFLAGS)
tests_collectives_arguments_LDADD = $(TRIAL_LIBS)
tests_collectives_embedding_CPPFLAGS = $(TEST_CPPFLAGS)
tests_collectives_embedding_LDADD = $(TRIAL_LIBS)
tests_collectives_endings_CPPFLAGS = $(TEST_CPPFLAGS)
tests_collectives_endings_LDADD = $(TRIAL_LIBS)
tests_collectives_limits_CPPFLAGS = $(TEST_CPPFLAGS)
tests_collectives_limits_LDADD = $(TRIAL_LIBS)
tests_collectives_yielding_CPPFLAGS = $(TEST_CPPFLAGS)
tests_collectives_yielding_LDADD = $(TRIAL_LIBS)
tests_collectives_group_memory_CPPFLAGS = $(TEST_CPPFLAGS)
tests_collectives_group_memory_LDADD = $(TRIAL_LIBS)
tests_collectives_groups_CPPFLAGS = $(TEST_CPPFLAGS)
tests_collectives_groups_LDADD = $(TRIAL_LIBS)
tests_collectives_large_CPPFLAGS = $(TEST_CPPFLAGS)
tests_collectives_large_LDADD = $(TRIAL_LIBS)
tests_collectives_messages_CPPFLAGS = $(TEST_CPPFLAGS)
tests_collectives_messages_LDADD = $(TRIAL_LIBS)
tests_collectives_resources_CPPFLAGS = $(TEST_CPPFLAGS)
tests_collectives_resources_LDADD = $(TRIAL_LIBS)
tests_collectives_results_CPPFLAGS = $(TEST_CPPFLAGS)
tests_collectives_results_LDADD = $(TRIAL_LIBS)
tests_collectives_sequences_CPPFLAGS = $(TEST_CPPFLAGS)
tests_collectives_sequences_LDADD = $(TRIAL_LIBS)
tests_collectives_single_copy_CPPFLAGS = $(TEST_CPPFLAGS)
tests_collectives_single_copy_LDADD = $(TRIAL_LIBS)
tests_collectives_slices_CPPFLAGS = $(TEST_CPPFLAGS)
tests_collectives_slices_LDADD = $(TRIAL_LIBS)
tests_collectives_startup_CPPFLAGS = $(TEST_CPPFLAGS)
tests_collectives_startup_LDADD = $(TRIAL_LIBS)
tests_collectives_table_CPPFLAGS = $(TEST_CPPFLAGS)
tests_collectives_table_LDADD = $(TRIAL_LIBS)
tests_collectives_oversubscription_CPPFLAGS = $(TEST_CPPFLAGS)
tests_collectives_oversubscription_LDADD = $(TRIAL_LIBS)
tests_collectives_waiting_CPPFLAGS = $(TEST_CPPFLAGS)
tests_collectives_waiting_LDADD = $(TRIAL_LIBS)
endif

# A million random calls; too long for `make check`. SEED=n takes another sequence.
.PHONY: soak
soak:
	$(MAKE) $(AM_MAKEFLAGS) check TESTS=tests/collectives/soak.test
