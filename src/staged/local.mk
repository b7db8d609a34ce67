src_libcore_la_SOURCES += \
    src/staged/staging.c src/staged/staging.h src/staged/transfers.c
