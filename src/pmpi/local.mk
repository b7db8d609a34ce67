# It holds a copy of the library, so preloading it brings no cohort_* name into a program.
lib_LTLIBRARIES += src/pmpi/libcohort_pmpi.la
src_pmpi_libcohort_pmpi_la_SOURCES = \
    src/pmpi/comms.c src/pmpi/comms.h src/pmpi/datatypes.c src/pmpi/datatypes.h \
    src/pmpi/entry_c.c src/pmpi/entry_fortran.c src/pmpi/group_cache.c src/pmpi/group_cache.h \
    src/pmpi/host_copy.c src/pmpi/host_copy.h src/pmpi/intercept.c src/pmpi/intercept.h \
    src/pmpi/layer.c src/pmpi/layer.h src/pmpi/mpi_call.c src/pmpi/mpi_call.h \
    src/pmpi/new_comms.c src/pmpi/new_comms.h src/pmpi/pack.c src/pmpi/pack.h \
    src/pmpi/profilers.c src/pmpi/profilers.h src/pmpi/reasons.c src/pmpi/reasons.h \
    src/pmpi/translate.h
src_pmpi_libcohort_pmpi_la_LIBADD = src/libcore.la
# nodelete: the watchdog and MPI's attribute callbacks outlive a dlclose.
src_pmpi_libcohort_pmpi_la_LDFLAGS = -version-info 0:0:0 \
    -Wl,--version-script=$(srcdir)/src/pmpi/exports.map -Wl,-z,nodelete
EXTRA_src_pmpi_libcohort_pmpi_la_DEPENDENCIES = src/pmpi/exports.map
EXTRA_DIST += src/pmpi/exports.map
