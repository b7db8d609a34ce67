# One Makefile for the whole tree; each folder adds to these lists in its own local.mk.
ACLOCAL_AMFLAGS = -I m4
AM_CPPFLAGS = -include config.h -I$(top_srcdir)/include -I$(top_srcdir)/src \
    $(MPI_CPPFLAGS) $(HWLOC_CPPFLAGS)
AM_CFLAGS = -std=c11 -pthread -fno-semantic-interposition $(WARNING_CFLAGS)
# The static library is made in src/package.
AM_LIBTOOLFLAGS = --tag=disable-static
DEVICE_CPPFLAGS = $(AM_CPPFLAGS) $(NCCL_CPPFLAGS) $(CUDA_CPPFLAGS)

include_HEADERS = include/cohort.h
lib_LTLIBRARIES =
noinst_LTLIBRARIES =
check_LTLIBRARIES =
bin_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
check_SCRIPTS =
noinst_DATA =
dist_man_MANS =
TESTS =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = docs quickstart

include src/local.mk
include examples/local.mk
include benchmarks/local.mk
include tests/local.mk
