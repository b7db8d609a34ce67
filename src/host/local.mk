src_libcore_la_SOURCES += \
    src/host/channel.c src/host/channel.h \
    src/host/contest.c src/host/contest.h \
    src/host/copy.c src/host/copy.h \
    src/host/hierarchy.c src/host/hierarchy.h \
    src/host/host.c src/host/host.h \
    src/host/mpi_ops.c src/host/mpi_ops.h \
    src/host/mpi_route.c src/host/mpi_route.h \
    src/host/pending.c src/host/pending.h \
    src/host/shm.c src/host/shm.h \
    src/host/shm_blocks.c \
    src/host/shm_scan.c \
    src/host/shm_slices.c \
    src/host/shm_tree.c \
    src/host/tree.c src/host/tree.h \
    src/host/window.c src/host/window.h
