src_libcore_la_SOURCES += \
    src/place/map.c src/place/map.h src/place/map_alone.c src/place/placement.c \
    src/place/placement.h src/place/topology.c src/place/topology.h
