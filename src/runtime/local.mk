src_libcore_la_SOURCES += src/runtime/placement.c src/runtime/placement.h
