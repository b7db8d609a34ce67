# The test scripts that also run on real GPUs, under `make check-gpu`. Other folders add to this.
GPU_TESTS =

GPUSIM_CUDA_FILES = \
    tests/gpusim/cuda/capture.c \
    tests/gpusim/cuda/copies.c \
    tests/gpusim/cuda/device_api.c \
    tests/gpusim/cuda/faults.c \
    tests/gpusim/cuda/gpus.c tests/gpusim/cuda/gpus.h \
    tests/gpusim/cuda/ledger.c \
    tests/gpusim/cuda/memory.c tests/gpusim/cuda/memory.h \
    tests/gpusim/cuda/process.c tests/gpusim/cuda/process.h \
    tests/gpusim/cuda/queue.c tests/gpusim/cuda/queue.h \
    tests/gpusim/cuda/streams.c tests/gpusim/cuda/streams.h
GPUSIM_DRIVER_FILES = tests/gpusim/driver.c tests/gpusim/kernels.c
GPUSIM_NCCL_FILES = \
    tests/gpusim/nccl/resources.c tests/gpusim/nccl/segment.c tests/gpusim/nccl/teardown.c \
    tests/gpusim/nccl/buffers.c \
    tests/gpusim/nccl/calls.c tests/gpusim/nccl/calls.h \
    tests/gpusim/nccl/comm.c tests/gpusim/nccl/comm.h \
    tests/gpusim/nccl/errors.c \
    tests/gpusim/nccl/group.c \
    tests/gpusim/nccl/kernel.c \
    tests/gpusim/nccl/launch.c \
    tests/gpusim/nccl/reduce.c
EXTRA_DIST += $(GPUSIM_CUDA_FILES) $(GPUSIM_NCCL_FILES) $(GPUSIM_DRIVER_FILES) \
    tests/gpusim/gpusim.h tests/gpusim/gpusim.in tests/gpusim/link-stand-in \
    tests/gpusim/cuda_aware.c tests/gpusim/README.md tests/support/on-real-gpus

check_SCRIPTS += tests/gpusim/lone/libcuda.so.1
CLEANFILES += tests/gpusim/lone/libcuda.so.1
EXTRA_DIST += tests/gpusim/lone_driver.c
tests/gpusim/lone/libcuda.so.1: tests/gpusim/lone_driver.c
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(CC) $(AM_CFLAGS) $(CFLAGS) -fno-sanitize=all \
	    -fvisibility=default -Wl,--as-needed -shared -fPIC $(srcdir)/tests/gpusim/lone_driver.c -o $@

if HAVE_CUDA
GPUSIM_CUDART = tests/gpusim/lib/libcudart.so.$(CUDA_MAJOR)
GPUSIM_STAND_INS = $(GPUSIM_CUDART) tests/gpusim/lib/libnccl.so.2 tests/gpusim/lib/libcuda.so.1 \
    tests/gpusim/lib/libcuda_aware.so
check_SCRIPTS += tests/gpusim/gpusim
CLEANFILES += tests/gpusim/gpusim $(GPUSIM_STAND_INS)

# The stand-ins are preloaded into launchers and shells too, so they must not need a sanitizer.
GPUSIM_LINK = $(AM_V_CCLD)bash $(srcdir)/tests/gpusim/link-stand-in $@
GPUSIM_COMPILE = $(CC) $(DEFS) -I. $(TEST_CPPFLAGS) $(CPPFLAGS) $(AM_CFLAGS) $(CFLAGS) \
    -O3 -fno-sanitize=all -Wl,--as-needed $(filter %.c $(GPUSIM_CUDART),$^) -lm

$(GPUSIM_CUDART): $(GPUSIM_CUDA_FILES) tests/gpusim/link-stand-in
	$(GPUSIM_LINK) $(CUDA_LIBDIR)/$(@F) $(GPUSIM_COMPILE)
tests/gpusim/lib/libnccl.so.2: $(GPUSIM_NCCL_FILES) $(GPUSIM_CUDART)
	$(GPUSIM_LINK) $(NCCL_LIBDIR)/$(@F) $(GPUSIM_COMPILE)
tests/gpusim/lib/libcuda.so.1: $(GPUSIM_DRIVER_FILES) $(KERNEL_FILES) $(GPUSIM_CUDART)
	$(GPUSIM_LINK) /dev/null $(GPUSIM_COMPILE)
tests/gpusim/lib/libcuda_aware.so: tests/gpusim/cuda_aware.c $(GPUSIM_CUDART)
	$(AM_V_CCLD)$(GPUSIM_COMPILE) -shared -fPIC -o $@
tests/gpusim/gpusim: tests/gpusim/gpusim.in $(GPUSIM_STAND_INS)
	$(AM_V_GEN)sed 's/[@]CUDA_MAJOR@/$(CUDA_MAJOR)/' $(srcdir)/tests/gpusim/gpusim.in >$@ && chmod +x $@

# Linked to the real libraries with the strongest kind of rpath, which the wrapper must beat.
GPUSIM_RPATH = -Wl,--disable-new-dtags,-rpath,$(CUDA_LIBDIR),-rpath,$(NCCL_LIBDIR)
check_PROGRAMS += tests/gpusim/sum
tests_gpusim_sum_SOURCES = tests/gpusim/rules/sum.c
tests_gpusim_sum_CPPFLAGS = $(TEST_CPPFLAGS)
tests_gpusim_sum_LDADD = $(NCCL_LIBS) $(CUDA_LIBS)
tests_gpusim_sum_LDFLAGS = $(GPUSIM_RPATH)

if HAVE_CUNIT
check_PROGRAMS += tests/gpusim/scenarios
tests_gpusim_scenarios_SOURCES = \
    tests/gpusim/rules/buffers.c \
    tests/gpusim/rules/communicators.c \
    tests/gpusim/rules/data.c \
    tests/gpusim/rules/devices.c \
    tests/gpusim/rules/failures.c \
    tests/gpusim/rules/kernels.c \
    tests/gpusim/rules/memory.c \
    tests/gpusim/rules/scenario.c tests/gpusim/rules/scenario.h \
    tests/gpusim/rules/streams.c
tests_gpusim_scenarios_CPPFLAGS = $(TEST_CPPFLAGS)
tests_gpusim_scenarios_LDADD = $(TEST_LIBS) $(NCCL_LIBS) $(CUDA_LIBS)
tests_gpusim_scenarios_LDFLAGS = $(GPUSIM_RPATH)
endif
endif

TESTS += tests/gpusim/rules.test tests/gpusim/wrapper.test
GPU_TESTS += tests/gpusim/wrapper.test
EXTRA_DIST += tests/gpusim/rules.test tests/gpusim/wrapper.test

.PHONY: check-gpu
check-gpu:
	@test '$(have_cuda)' = yes || { echo 'check-gpu: this build has no CUDA and NCCL' >&2; exit 1; }
	@$(srcdir)/tests/support/on-real-gpus true
	REAL_GPUS=1 $(MAKE) $(AM_MAKEFLAGS) check TESTS='$(GPU_TESTS)'
