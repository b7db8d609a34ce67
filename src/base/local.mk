src_libcore_la_SOURCES += \
    src/base/error.c src/base/error.h \
    src/base/log.c src/base/log.h \
    src/base/settings.c src/base/settings.h \
    src/base/text.c src/base/text.h \
    src/base/types.c src/base/types.h \
    src/base/util.h
