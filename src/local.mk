# libcore is the whole library with its inner names visible, for the tools and the unit tests.
noinst_LTLIBRARIES += src/libcore.la
src_libcore_la_SOURCES =
src_libcore_la_LIBADD = $(HWLOC_LIBS)

# $(call embed,NAME) makes a C file, in which the array NAME has the prerequisites' contents.
embed = $(AM_V_GEN)$(MKDIR_P) $(@D) && bash $(srcdir)/src/embed $(1) $^ >$@.new && mv $@.new $@
EXTRA_DIST += src/embed

include src/base/local.mk
include src/launch/local.mk
include src/place/local.mk
include src/device/local.mk
include src/host/local.mk
include src/staged/local.mk
include src/monitor/local.mk
include src/core/local.mk
include src/dispatch/local.mk
include src/api/local.mk

lib_LTLIBRARIES += src/libcohort.la
src_libcohort_la_SOURCES =
src_libcohort_la_LIBADD = src/libcore.la
# nodelete: an exit handler and MPI's callbacks outlive a dlclose.
src_libcohort_la_LDFLAGS = -version-info 0:0:0 -Wl,--version-script=$(srcdir)/src/cohort.map \
    -Wl,-z,nodelete
EXTRA_src_libcohort_la_DEPENDENCIES = src/cohort.map
EXTRA_DIST += src/cohort.map

include src/package/local.mk
include src/fortran/local.mk
include src/pmpi/local.mk
include src/tools/local.mk
