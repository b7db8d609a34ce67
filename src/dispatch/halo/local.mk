src_libcore_la_SOURCES += \
    src/dispatch/halo/halo.c src/dispatch/halo/halo.h src/dispatch/halo/on_device.c \
    src/dispatch/halo/on_host.c src/dispatch/halo/pack.c src/dispatch/halo/pack.h \
    src/dispatch/halo/pattern.c src/dispatch/halo/pattern.h src/dispatch/halo/run.c \
    src/dispatch/halo/run.h

src_libcore_la_SOURCES += \
    src/dispatch/halo/grid.c src/dispatch/halo/grid.h src/dispatch/halo/grid_boxes.c \
    src/dispatch/halo/grid_search.c src/dispatch/halo/mesh.c

src_libcore_la_SOURCES += \
    src/dispatch/halo/device_jobs.c src/dispatch/halo/device_lists.c \
    src/dispatch/halo/on_device.h src/dispatch/halo/staged.c
