src_libcore_la_SOURCES += \
    src/core/adopt.c src/core/adopt.h src/core/bracket.c src/core/bracket.h \
    src/core/comm_topology.c src/core/comm_topology.h src/core/environment.c \
    src/core/environment.h src/core/group.c src/core/group.h src/core/instance.c \
    src/core/instance.h src/core/peers.c src/core/peers.h src/core/subgroups.c \
    src/core/subgroups.h
