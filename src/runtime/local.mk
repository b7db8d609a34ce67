src_libcore_la_SOURCES += \
    src/runtime/adopt.c src/runtime/adopt.h \
    src/runtime/audit.c src/runtime/audit.h \
    src/runtime/board.c src/runtime/board.h \
    src/runtime/bracket.c src/runtime/bracket.h \
    src/runtime/deadline.c src/runtime/deadline.h \
    src/runtime/environment.c src/runtime/environment.h \
    src/runtime/exact_sum.c src/runtime/exact_sum.h \
    src/runtime/express.h \
    src/runtime/fatal.c src/runtime/fatal.h \
    src/runtime/group.c src/runtime/group.h \
    src/runtime/instance.c src/runtime/instance.h \
    src/runtime/locate.c src/runtime/locate.h \
    src/runtime/members.c src/runtime/members.h \
    src/runtime/placement.c src/runtime/placement.h \
    src/runtime/processes.c src/runtime/processes.h \
    src/runtime/record.c src/runtime/record.h \
    src/runtime/report.c src/runtime/report.h \
    src/runtime/report_init.c \
    src/runtime/report_mismatch.c \
    src/runtime/report_wait.c \
    src/runtime/requests.c src/runtime/requests.h \
    src/runtime/roll_call.c \
    src/runtime/router.c src/runtime/router.h \
    src/runtime/staging.c src/runtime/staging.h \
    src/runtime/staging_transfers.c \
    src/runtime/stats.c src/runtime/stats.h \
    src/runtime/stream_watch.c src/runtime/stream_watch.h \
    src/runtime/subgroups.c src/runtime/subgroups.h \
    src/runtime/watchdog.c src/runtime/watchdog.h
