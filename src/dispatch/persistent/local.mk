src_libcore_la_SOURCES += \
    src/dispatch/persistent/add.c src/dispatch/persistent/commit.c \
    src/dispatch/persistent/fusion.c src/dispatch/persistent/fusion.h \
    src/dispatch/persistent/independence.c src/dispatch/persistent/match.c \
    src/dispatch/persistent/persistent.h src/dispatch/persistent/run.c \
    src/dispatch/persistent/schedule.c src/dispatch/persistent/state.h
