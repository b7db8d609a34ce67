src_libcore_la_SOURCES += \
    src/host/autotuner.c src/host/autotuner.h src/host/hierarchy.c src/host/hierarchy.h \
    src/host/exchange.c src/host/exchange.h src/host/shm/link.c \
    src/host/shm/link.h src/host/shm/links.c src/host/shm/links.h \
    src/host/posts.c src/host/posts.h src/host/shm/outbox.h \
    src/host/host.c src/host/host.h src/host/mpi/collectives.c src/host/mpi/collectives.h \
    src/host/mpi/ops.c src/host/mpi/pending.c src/host/mpi/pending.h src/host/plan.c \
    src/host/plan.h src/host/reduce/exact_accumulator.c src/host/reduce/exact_accumulator.h \
    src/host/reduce/reduction.h src/host/run.c src/host/run.h src/host/sliced_allreduce.c \
    src/host/shm/allocations.h src/host/shm/kinds.c src/host/shm/kinds.h src/host/shm/offer.h \
    src/host/large.c src/host/shm/alltoall.c src/host/shm/direct.c src/host/shm/peer_buffers.c \
    src/host/shm/peer_buffers.h \
    src/host/shm/blocks.c \
    src/host/shm/channel.c src/host/shm/channel.h src/host/shm/copy.c src/host/shm/copy.h \
    src/host/shm/reduce_by_slices.c src/host/shm/reduce_by_tree.c src/host/shm/scan.c \
    src/host/shm/shm.c src/host/shm/shm.h src/host/shm/tree.c src/host/shm/tree.h

# A fused multiply-add would make complex products differ between processors. The loops are
# unrolled by hand; more of it only slows short buffers.
noinst_LTLIBRARIES += src/host/libkernels.la
src_libcore_la_LIBADD += src/host/libkernels.la
src_host_libkernels_la_CFLAGS = $(AM_CFLAGS) -ffp-contract=off -fno-unroll-loops
src_host_libkernels_la_SOURCES = \
    src/host/reduce/kernels.c src/host/reduce/kernels.h src/host/reduce/kernels_avx2.c \
    src/host/reduce/kernels_avx512.c src/host/reduce/kernels_fenv.h \
    src/host/reduce/kernels_loops.h src/host/reduce/kernels_portable.c \
    src/host/reduce/kernels_steps.h src/host/reduce/kernels_table.h \
    src/host/reduce/kernels_variant.h src/host/reduce/kernels_vector.h
