src_libcore_la_SOURCES += \
    src/staged/collectives.c src/staged/deferred.c src/staged/staging.c src/staged/staging.h \
    src/staged/transfers.c
