src_libcore_la_SOURCES += \
    src/dispatch/exact_sum.c src/dispatch/exact_sum.h src/dispatch/fast_path.h \
    src/dispatch/locate.c src/dispatch/locate.h src/dispatch/requests.c src/dispatch/requests.h \
    src/dispatch/router.c src/dispatch/router.h src/dispatch/validate.c src/dispatch/validate.h
