# A library of its own, so that only this folder sees the CUDA and NCCL headers.
noinst_LTLIBRARIES += src/device/libdevice.la
src_libcore_la_LIBADD += src/device/libdevice.la
src_device_libdevice_la_CPPFLAGS = $(DEVICE_CPPFLAGS)
src_device_libdevice_la_SOURCES = \
    src/device/driver.c src/device/driver.h \
    src/device/device.h src/device/gpus.h src/device/gpus_select.c src/device/nccl.h \
    src/device/kernels.h src/device/memory.h src/device/pointers.h src/device/timer.h

if HAVE_CUDA
src_device_libdevice_la_SOURCES += \
    src/device/cuda/cudart.c src/device/cuda/cudart.h src/device/cuda/device.c \
    src/device/cuda/gpus.c src/device/cuda/module.c src/device/cuda/module.h \
    src/device/cuda/pointers.c src/device/cuda/stream.c src/device/cuda/stream.h \
    src/device/cuda/timer.c src/device/cuda/wheels.c src/device/cuda/wheels.h \
    src/device/cuda/workspace.c
src_device_libdevice_la_SOURCES += \
    src/device/nccl/enqueue.c src/device/nccl/launch.c src/device/nccl/library.c \
    src/device/nccl/library.h src/device/nccl/memory.c src/device/nccl/modes.c \
    src/device/nccl/progress.c src/device/nccl/queue.c src/device/nccl/split.c \
    src/device/nccl/start.c src/device/nccl/start.h src/device/nccl/state.h \
    src/device/nccl/teardown.c src/device/nccl/tickets.c src/device/nccl/tracking.c
else
src_device_libdevice_la_SOURCES += src/device/none/absent.c
endif

include src/device/kernels/local.mk
