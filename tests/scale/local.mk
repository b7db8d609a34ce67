EXTRA_DIST += tests/scale/scale.test
if HAVE_CUNIT
TESTS += tests/scale/scale.test

# A second copy of the sources whose steps are counted.
check_LTLIBRARIES += tests/scale/libcounted.la
tests_scale_libcounted_la_SOURCES = src/api/messages.c src/base/call.c src/base/layout.c \
    src/base/transfers.c src/core/directory.c src/core/group.c src/dispatch/exchange.c \
    src/dispatch/validate.c src/host/hierarchy.c src/host/mpi/pending.c src/staged/collectives.c \
    src/staged/staging.c src/staged/transfers.c src/api/find_senders.c \
    src/dispatch/senders.c src/dispatch/halo/grid.c src/dispatch/halo/grid_boxes.c \
    src/dispatch/halo/grid_search.c src/dispatch/halo/mesh.c src/dispatch/halo/pattern.c
tests_scale_libcounted_la_CFLAGS = $(AM_CFLAGS) -fsanitize-coverage=trace-pc

# Objects, not archives: the linker must have these before libcore asks for what they define.
scale_counts = tests/scale/counts.c tests/scale/counts.h tests/scale/simulate.h
scale_job = $(scale_counts) tests/scale/job.c tests/scale/job.h tests/scale/job_collectives.c \
    tests/scale/job_messages.c
scale_libs = $(tests_scale_libcounted_la_OBJECTS) src/libcore.la $(TEST_LIBS)

check_PROGRAMS += tests/scale/cross_check tests/scale/memory tests/scale/overlap \
    tests/scale/patterns tests/scale/senders tests/scale/staging tests/scale/stragglers \
    tests/scale/tags

tests_scale_cross_check_SOURCES = tests/scale/cross_check.c $(scale_job)
tests_scale_cross_check_CPPFLAGS = $(TEST_CPPFLAGS)
tests_scale_cross_check_LDADD = $(scale_libs)

tests_scale_memory_SOURCES = tests/scale/memory.c tests/scale/footprint.c \
    tests/scale/footprint.h $(scale_job)
tests_scale_memory_CPPFLAGS = $(TEST_CPPFLAGS)
tests_scale_memory_LDFLAGS = -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=free,--wrap=mmap
tests_scale_memory_LDADD = $(scale_libs)

tests_scale_overlap_SOURCES = tests/scale/overlap.c $(scale_job)
tests_scale_overlap_CPPFLAGS = $(TEST_CPPFLAGS)
tests_scale_overlap_LDADD = $(scale_libs)

tests_scale_patterns_SOURCES = tests/scale/patterns.c tests/scale/turns.c tests/scale/turns.h \
    tests/halo/decomposition.c $(scale_counts)
tests_scale_patterns_CPPFLAGS = $(TEST_CPPFLAGS)
tests_scale_patterns_LDFLAGS = -Wl,--wrap=waiter_pause_in_mpi,--wrap=monitor_compare
tests_scale_patterns_LDADD = $(scale_libs)

tests_scale_senders_SOURCES = tests/scale/senders.c $(scale_job)
tests_scale_senders_CPPFLAGS = $(TEST_CPPFLAGS)
tests_scale_senders_LDADD = $(scale_libs)

tests_scale_staging_SOURCES = tests/scale/staging.c $(scale_job)
tests_scale_staging_CPPFLAGS = $(TEST_CPPFLAGS)
tests_scale_staging_LDADD = $(scale_libs)

tests_scale_stragglers_SOURCES = tests/scale/stragglers.c tests/scale/waiting_ranks.c \
    tests/scale/waiting_ranks.h $(scale_counts)
tests_scale_stragglers_CPPFLAGS = $(TEST_CPPFLAGS)
tests_scale_stragglers_LDFLAGS = -Wl,--wrap=clock_seconds
tests_scale_stragglers_LDADD = src/libcore.la $(TEST_LIBS)

tests_scale_tags_SOURCES = tests/scale/tags.c $(scale_job)
tests_scale_tags_CPPFLAGS = $(TEST_CPPFLAGS)
tests_scale_tags_LDADD = $(scale_libs)
endif
