# A test is a script, tests/AREA/NAME.test, that prints TAP through tests/support/tap.sh.
TEST_EXTENSIONS = .test
TEST_LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/build-aux/tap-driver.sh
TEST_LOG_COMPILER = bash
AM_TESTS_ENVIRONMENT = export srcdir='$(abs_top_srcdir)' builddir='$(abs_top_builddir)' \
    have_cuda='$(have_cuda)';
EXTRA_DIST += tests/testbed tests/support/tap.sh tests/support/suite.h tests/support/interpose.h

TEST_CPPFLAGS = $(DEVICE_CPPFLAGS) -I$(top_srcdir)/tests $(CUNIT_CFLAGS)
TEST_LIBS = tests/support/libsuite.la $(CUNIT_LIBS)
if HAVE_CUNIT
check_LTLIBRARIES += tests/support/libsuite.la
tests_support_libsuite_la_SOURCES = tests/support/suite.c
tests_support_libsuite_la_CPPFLAGS = $(TEST_CPPFLAGS)
endif

include tests/gpusim/local.mk
include tests/base/local.mk
include tests/kernels/local.mk
include tests/shm/local.mk
include tests/scale/local.mk
include tests/collectives/local.mk
include tests/messages/local.mk
include tests/halo/local.mk
include tests/plans/local.mk
include tests/nccl/local.mk
include tests/exact/local.mk
include tests/place/local.mk
include tests/run/local.mk
include tests/failure/local.mk
include tests/pmpi/local.mk
include tests/profile/local.mk
include tests/nodes/local.mk
include tests/races/local.mk
include tests/fortran/local.mk
include tests/examples/local.mk
include tests/package/local.mk
