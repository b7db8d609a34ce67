bin_PROGRAMS += src/tools/run/cohort-run
src_tools_run_cohort_run_SOURCES = \
    src/tools/run/address.c src/tools/run/address.h src/tools/run/allocation.c \
    src/tools/run/allocation.h src/tools/run/ask_pmix.c src/tools/run/ask_pmix.h \
    src/tools/run/channel.c src/tools/run/channel.h src/tools/run/command.c \
    src/tools/run/command.h src/tools/run/environment.c src/tools/run/environment.h \
    src/tools/run/failure.c src/tools/run/failure.h src/tools/run/gpu.c src/tools/run/gpu.h \
    src/tools/run/hostfile.c src/tools/run/hosts.c src/tools/run/hosts.h src/tools/run/identity.c \
    src/tools/run/identity.h src/tools/run/listener.c src/tools/run/listener.h \
    src/tools/run/main.c src/tools/run/mpirun.c src/tools/run/mpirun.h src/tools/run/node_map.c \
    src/tools/run/node_map.h src/tools/run/nodelist.c src/tools/run/options.c \
    src/tools/run/options.h src/tools/run/output.c src/tools/run/output.h src/tools/run/plan.c \
    src/tools/run/plan.h src/tools/run/process_tree.c src/tools/run/process_tree.h \
    src/tools/run/roster.c src/tools/run/roster.h src/tools/run/shepherd.c \
    src/tools/run/shepherd.h src/tools/run/supervisor.c src/tools/run/supervisor.h \
    src/tools/run/support.c src/tools/run/support.h
src_tools_run_cohort_run_CPPFLAGS = $(AM_CPPFLAGS) $(PMIX_CPPFLAGS) \
    -DBINDIR='"$(bindir)"' -DLIBDIR='"$(libdir)"'
src_tools_run_cohort_run_LDADD = src/libcore.la $(PMIX_LIBS)
dist_man_MANS += src/tools/run/cohort-run.1
