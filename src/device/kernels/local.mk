KERNEL_FILES = src/device/kernels/kernels.cu src/device/kernels/bodies.h src/device/kernels/job.h
EXTRA_DIST += $(KERNEL_FILES) src/device/kernels/kernels.ptx src/device/kernels/portable-ptx

if HAVE_CUDA
if HAVE_NVCC
KERNEL_MACHINE_CODE = src/device/kernels/kernels.fatbin
endif
nodist_src_device_libdevice_la_SOURCES = src/device/kernels/images.c
CLEANFILES += src/device/kernels/images.c $(KERNEL_MACHINE_CODE)

# Not compressed, so that the simulator can read the kernels' names and parameters in it.
# Flushing subnormal numbers to zero would give other bits than the host.
src/device/kernels/kernels.fatbin: $(KERNEL_FILES)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(NVCC) $(NVCCFLAGS) --ftz=false --fatbin --no-compress -o $@ $<
src/device/kernels/images.c: $(KERNEL_MACHINE_CODE) src/device/kernels/kernels.ptx
	$(call embed,kernel_images)
endif

.PHONY: update-ptx
update-ptx:
	cd $(srcdir)/src/device/kernels && bash portable-ptx $(NVCC) >new.ptx && mv new.ptx kernels.ptx
