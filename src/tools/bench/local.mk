# It links the public library, as a user's program would, and shares a few helpers as source.
bin_PROGRAMS += src/tools/bench/cohort-bench
dist_man_MANS += src/tools/bench/cohort-bench.1
src_tools_bench_cohort_bench_CPPFLAGS = $(DEVICE_CPPFLAGS)
src_tools_bench_cohort_bench_LDADD = src/libcohort.la
src_tools_bench_cohort_bench_SOURCES = \
    src/base/clock.c src/base/text.c src/base/types.c src/tools/bench/collectives.c \
    src/tools/bench/collectives.h src/tools/bench/cube.c src/tools/bench/cube.h \
    src/tools/bench/fatal.c src/tools/bench/fatal.h \
    src/tools/bench/main.c src/tools/bench/measure.c \
    src/tools/bench/measure.h src/tools/bench/options.c src/tools/bench/options.h \
    src/tools/bench/report.c src/tools/bench/report.h src/tools/bench/values.c \
    src/tools/bench/values.h src/tools/bench/with_cohort.c src/tools/bench/with_mpi.c \
    src/tools/bench/with_nccl.h src/tools/common/gpu.h
if HAVE_CUDA
src_tools_bench_cohort_bench_SOURCES += \
    src/base/library.c src/tools/bench/with_nccl.c src/tools/common/gpu.c
endif
