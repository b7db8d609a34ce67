# It holds a copy of the library, so preloading it brings no cohort_* name into a program.
lib_LTLIBRARIES += src/pmpi/libcohort_pmpi.la
src_pmpi_libcohort_pmpi_la_SOURCES = \
    src/pmpi/blocks.c src/pmpi/blocks.h src/pmpi/collectives.c src/pmpi/collectives.h \
    src/pmpi/comms.c src/pmpi/comms.h src/pmpi/completion.c src/pmpi/completion.h \
    src/pmpi/datatypes.c src/pmpi/datatypes.h src/pmpi/handle_cache.h src/pmpi/layer.c \
    src/pmpi/layer.h src/pmpi/messages.c src/pmpi/messages.h src/pmpi/mpi_call.c \
    src/pmpi/mpi_call.h src/pmpi/observed.c src/pmpi/observed.h src/pmpi/profilers.c \
    src/pmpi/profilers.h src/pmpi/requests.c src/pmpi/requests.h src/pmpi/timing.c src/pmpi/timing.h \
    src/pmpi/type_layout.c \
    src/pmpi/type_layout.h src/pmpi/typemap.c src/pmpi/typemap.h src/pmpi/device/copier.c \
    src/pmpi/device/copier.h src/pmpi/device/host_copy.c src/pmpi/device/host_copy.h \
    src/pmpi/device/staging.c \
    src/pmpi/device/staging.h src/pmpi/entry/arguments.h src/pmpi/entry/c.c \
    src/pmpi/entry/fortran.c src/pmpi/entry/fortran_values.c src/pmpi/entry/fortran_values.h \
    src/pmpi/entry/functions.h src/pmpi/route/decide.c src/pmpi/route/group_cache.c \
    src/pmpi/route/group_cache.h src/pmpi/route/new_comms.c src/pmpi/route/new_comms.h \
    src/pmpi/route/pack.c src/pmpi/route/pack.h src/pmpi/route/reasons.c src/pmpi/route/reasons.h \
    src/pmpi/route/route.c src/pmpi/route/route.h src/pmpi/route/translate.h \
    src/pmpi/route/uneven.c src/pmpi/route/uneven.h src/pmpi/route/wording.c \
    src/pmpi/route/wording.h src/pmpi/watch/activity.c src/pmpi/watch/activity.h \
    src/pmpi/watch/claims.c src/pmpi/watch/claims.h src/pmpi/watch/context.c \
    src/pmpi/watch/context.h src/pmpi/watch/operation.h \
    src/pmpi/watch/pending.c src/pmpi/watch/pending.h \
    src/pmpi/watch/progress_hook.c src/pmpi/watch/progress_hook.h src/pmpi/watch/query.c \
    src/pmpi/watch/query.h src/pmpi/watch/report.c src/pmpi/watch/report.h src/pmpi/watch/search.c \
    src/pmpi/watch/search.h src/pmpi/watch/standing.c src/pmpi/watch/standing.h \
    src/pmpi/watch/watcher.c src/pmpi/watch/watcher.h
src_pmpi_libcohort_pmpi_la_LIBADD = src/libcore.la
# nodelete: the watchdog and MPI's attribute callbacks outlive a dlclose.
src_pmpi_libcohort_pmpi_la_LDFLAGS = -version-info 0:0:0 \
    -Wl,--version-script=$(srcdir)/src/pmpi/exports.map -Wl,-z,nodelete
EXTRA_src_pmpi_libcohort_pmpi_la_DEPENDENCIES = src/pmpi/exports.map
EXTRA_DIST += src/pmpi/exports.map
