src_libcore_la_SOURCES += src/place/launcher.c src/place/launcher.h src/place/number.h
src_libcore_la_SOURCES += \
    src/place/map.c src/place/map.h src/place/map_alone.c src/place/map_together.c \
    src/place/topology.c src/place/topology.h
src_libcore_la_SOURCES += src/place/framework.c src/place/framework.h \
    src/place/hostfile.c src/place/hosts.c src/place/hosts.h src/place/nodelist.c \
    src/place/network.c src/place/network.h
