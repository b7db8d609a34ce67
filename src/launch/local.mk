src_libcore_la_SOURCES += \
    src/launch/framework.c src/launch/framework.h src/launch/launcher.c src/launch/launcher.h \
    src/launch/network.c src/launch/network.h
