src_libcore_la_SOURCES += src/place/launcher.c src/place/launcher.h src/place/number.h
