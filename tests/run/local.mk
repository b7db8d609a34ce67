TESTS += tests/run/wrap.test tests/run/start.test tests/run/cluster.test tests/run/library.test
EXTRA_DIST += tests/run/wrap.test tests/run/start.test tests/run/cluster.test \
    tests/run/library.test tests/run/hosts.test \
    tests/run/common.sh tests/run/show tests/run/stubborn tests/run/allreduce.py

check_PROGRAMS += tests/run/last-words tests/run/exporter
tests_run_exporter_LDADD = src/libcohort.la

if HAVE_CUNIT
TESTS += tests/run/hosts.test
check_PROGRAMS += tests/run/hosts
tests_run_hosts_SOURCES = tests/run/hosts.c src/tools/run/hostfile.c src/tools/run/hosts.c \
    src/tools/run/nodelist.c src/tools/run/support.c
tests_run_hosts_CPPFLAGS = $(TEST_CPPFLAGS)
tests_run_hosts_LDADD = src/libcore.la $(TEST_LIBS)
endif
