# A library of its own, so that only this folder sees the CUDA and NCCL headers.
noinst_LTLIBRARIES += src/device/libdevice.la
src_libcore_la_LIBADD += src/device/libdevice.la
src_device_libdevice_la_CPPFLAGS = $(DEVICE_CPPFLAGS)
src_device_libdevice_la_SOURCES = \
    src/device/device.h src/device/gpus.h src/device/gpus_select.c src/device/nccl_route.h \
    src/device/pointers.h

if HAVE_CUDA
src_device_libdevice_la_SOURCES += \
    src/device/cudart.c src/device/cudart.h \
    src/device/device.c \
    src/device/gpus.c \
    src/device/library.c src/device/library.h \
    src/device/nccl_enqueue.c src/device/nccl_launch.c src/device/nccl_lifetime.c \
    src/device/nccl_library.c src/device/nccl_library.h src/device/nccl_state.h \
    src/device/pointers.c \
    src/device/stream.c src/device/stream.h
else
src_device_libdevice_la_SOURCES += src/device/absent.c src/device/gpus_absent.c
endif
