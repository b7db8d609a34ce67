# A library of its own, so that only this folder sees the CUDA and NCCL headers.
noinst_LTLIBRARIES += src/device/libdevice.la
src_libcore_la_LIBADD += src/device/libdevice.la
src_device_libdevice_la_CPPFLAGS = $(DEVICE_CPPFLAGS)
src_device_libdevice_la_SOURCES = src/device/gpus.h src/device/gpus_select.c

if HAVE_CUDA
src_device_libdevice_la_SOURCES += \
    src/device/cudart.c src/device/cudart.h \
    src/device/gpus.c \
    src/device/library.c src/device/library.h
else
src_device_libdevice_la_SOURCES += src/device/gpus_absent.c
endif
