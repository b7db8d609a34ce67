src_libcore_la_SOURCES += \
    src/core/directory.c src/core/failure.c src/core/failure.h src/core/group.c src/core/group.h \
    src/core/instance.c src/core/instance.h src/core/leave.c src/core/leave.h src/core/routes.c \
    src/core/memory.c src/core/memory.h src/core/nccl_start.c src/core/nccl_start.h \
    src/core/routes.h src/core/startup.c src/core/subgroups.c
