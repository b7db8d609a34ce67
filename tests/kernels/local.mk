EXTRA_DIST += tests/kernels/kernels.test tests/support/random.h
if HAVE_CUNIT
TESTS += tests/kernels/kernels.test
check_PROGRAMS += tests/kernels/test_kernels
tests_kernels_test_kernels_SOURCES = tests/kernels/test_kernels.c \
    tests/kernels/reference.c tests/kernels/reference.h tests/kernels/wide.c
tests_kernels_test_kernels_CPPFLAGS = $(TEST_CPPFLAGS)
tests_kernels_test_kernels_CFLAGS = $(AM_CFLAGS) -ffp-contract=off -Wno-psabi
tests_kernels_test_kernels_LDADD = src/libcore.la $(TEST_LIBS)
endif
