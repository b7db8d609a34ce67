src_libcore_la_SOURCES += \
    src/monitor/calls.c src/monitor/calls.h src/monitor/check/cross_check.c \
    src/monitor/check/cross_check.h src/monitor/check/record.c src/monitor/check/record.h \
    src/monitor/check/presence.c src/monitor/check/presence.h \
    src/monitor/report/chain.c src/monitor/report/chain.h src/monitor/report/peers.c \
    src/monitor/check/recorder.c src/monitor/check/recorder.h src/monitor/check/straggler_query.c \
    src/monitor/check/straggler_query.h src/monitor/monitor.c src/monitor/monitor.h \
    src/monitor/profile/stats.c src/monitor/profile/stats.h src/monitor/report/init.c \
    src/monitor/report/mismatch.c src/monitor/report/processes.c src/monitor/report/processes.h \
    src/monitor/report/report.c src/monitor/report/report.h src/monitor/report/wait.c \
    src/monitor/watchdog/deadline.c src/monitor/watchdog/fatal.c src/monitor/watchdog/fatal.h \
    src/monitor/watchdog/stream_watch.c src/monitor/watchdog/stream_watch.h \
    src/monitor/watchdog/watchdog.c src/monitor/watchdog/watchdog.h
