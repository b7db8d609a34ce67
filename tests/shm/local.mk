EXTRA_DIST += tests/shm/shm.test tests/shm/races.c
if HAVE_CUNIT
TESTS += tests/shm/shm.test

check_LTLIBRARIES += tests/shm/libcounted.la
tests_shm_libcounted_la_SOURCES = tests/shm/counting.h src/host/shm/channel.c src/host/shm/shm.c \
    src/host/shm/alltoall.c src/host/shm/blocks.c src/host/shm/scan.c src/host/shm/reduce_by_slices.c src/host/shm/reduce_by_tree.c
tests_shm_libcounted_la_CPPFLAGS = $(AM_CPPFLAGS) -include $(srcdir)/tests/shm/counting.h

check_PROGRAMS += tests/shm/autotuner tests/shm/copies tests/shm/short_steps tests/shm/traffic
tests_shm_autotuner_CPPFLAGS = $(TEST_CPPFLAGS)
tests_shm_autotuner_LDADD = src/libcore.la $(TEST_LIBS)
tests_shm_copies_CPPFLAGS = $(TEST_CPPFLAGS)
tests_shm_copies_LDADD = src/libcore.la $(TEST_LIBS)
tests_shm_short_steps_SOURCES = tests/shm/short_steps.c tests/shm/node.c tests/shm/node.h
tests_shm_short_steps_CPPFLAGS = $(TEST_CPPFLAGS)
tests_shm_short_steps_LDADD = src/libcore.la $(TEST_LIBS)
tests_shm_traffic_SOURCES = tests/shm/traffic.c tests/shm/node.c tests/shm/node.h
tests_shm_traffic_CPPFLAGS = $(TEST_CPPFLAGS)
tests_shm_traffic_LDADD = tests/shm/libcounted.la src/libcore.la $(TEST_LIBS)
endif
