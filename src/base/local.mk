src_libcore_la_SOURCES += \
    src/base/buffer.h src/base/call.c src/base/call.h src/base/call_site.h \
    src/base/client.h src/base/code_address.c src/base/code_address.h src/base/debug_info.c \
    src/base/debug_info.h src/base/json.c src/base/json.h src/base/clock.c \
    src/base/clock.h src/base/comm_topology.c src/base/error.c src/base/error.h src/base/hash.h \
    src/base/helper_thread.c src/base/helper_thread.h src/base/host_memory.c \
    src/base/host_memory.h src/base/layout.c src/base/layout.h \
    src/base/library.c src/base/library.h src/base/log.c src/base/log.h src/base/mpi_library.c \
    src/base/mpi_library.h src/base/number.h src/base/own_comm.c src/base/own_comm.h \
    src/base/pool.c src/base/pool.h \
    src/base/refusal.h src/base/settings.c src/base/settings.h src/base/shapes.h src/base/text.c \
    src/base/text.h src/base/thresholds.c src/base/thresholds.h \
    src/base/transfers.c src/base/transfers.h src/base/types.c src/base/types.h \
    src/base/util.h src/base/wait.c src/base/wait.h src/base/window.c src/base/window.h
