# A fused multiply-add would make complex products differ between processors. The loops are
# unrolled by hand; more of it only slows short buffers.
noinst_LTLIBRARIES += src/host/libkernels.la
src_libcore_la_LIBADD += src/host/libkernels.la
src_host_libkernels_la_CFLAGS = $(AM_CFLAGS) -ffp-contract=off -fno-unroll-loops
src_host_libkernels_la_SOURCES = src/host/kernels.c src/host/kernels.h \
    src/host/kernels_avx2.c src/host/kernels_avx512.c src/host/kernels_portable.c \
    src/host/kernels_fenv.h src/host/kernels_loops.h src/host/kernels_steps.h \
    src/host/kernels_table.h src/host/kernels_variant.h src/host/kernels_vector.h

src_libcore_la_SOURCES += src/host/exact_accumulator.c src/host/exact_accumulator.h
