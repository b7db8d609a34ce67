src_libcore_la_SOURCES += \
    src/staged/carrier.c src/staged/carrier.h src/staged/collectives.c src/staged/copied_call.c \
    src/staged/deferred.c src/staged/staging.c src/staged/staging.h \
    src/staged/transfers.c
