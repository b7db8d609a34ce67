TESTS += tests/kernels/modes.test
EXTRA_DIST += tests/kernels/kernels.test tests/kernels/modes.test tests/support/random.h

check_PROGRAMS += tests/kernels/fast_math
# libtool passes no -ffast-math to the linker unless it comes this way.
tests_kernels_fast_math_LDFLAGS = -Wc,-ffast-math

if HAVE_CUNIT
TESTS += tests/kernels/kernels.test
check_LTLIBRARIES += tests/kernels/libmodes.la tests/kernels/libfixtures.la
tests_kernels_libmodes_la_SOURCES = tests/kernels/modes.c tests/kernels/modes.h
tests_kernels_libmodes_la_CPPFLAGS = $(TEST_CPPFLAGS)
tests_kernels_libfixtures_la_SOURCES = tests/kernels/inputs.c tests/kernels/inputs.h \
    tests/kernels/reference.c tests/kernels/reference.h
tests_kernels_libfixtures_la_CPPFLAGS = $(TEST_CPPFLAGS)
tests_kernels_libfixtures_la_CFLAGS = $(AM_CFLAGS) -ffp-contract=off
KERNEL_TEST_LIBS = tests/kernels/libfixtures.la tests/kernels/libmodes.la src/libcore.la $(TEST_LIBS)

check_PROGRAMS += tests/kernels/test_kernels tests/kernels/test_modes
tests_kernels_test_kernels_SOURCES = tests/kernels/test_kernels.c tests/kernels/wide.c
tests_kernels_test_kernels_CPPFLAGS = $(TEST_CPPFLAGS)
tests_kernels_test_kernels_CFLAGS = $(AM_CFLAGS) -ffp-contract=off -Wno-psabi
tests_kernels_test_kernels_LDADD = $(KERNEL_TEST_LIBS)
tests_kernels_test_modes_CPPFLAGS = $(TEST_CPPFLAGS)
tests_kernels_test_modes_LDADD = $(KERNEL_TEST_LIBS)
endif
