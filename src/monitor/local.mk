src_libcore_la_SOURCES += \
    src/monitor/calls.c src/monitor/calls.h src/monitor/check/cross_check.c \
    src/monitor/check/cross_check.h src/monitor/check/record.c src/monitor/check/record.h \
    src/monitor/check/presence.c src/monitor/check/presence.h \
    src/monitor/report/chain.c src/monitor/report/chain.h src/monitor/report/peers.c \
    src/monitor/check/recorder.c src/monitor/check/recorder.h src/monitor/check/straggler_query.c \
    src/monitor/check/straggler_query.h src/monitor/monitor.c src/monitor/monitor.h \
    src/monitor/counting.c src/monitor/counting.h src/monitor/report/init.c \
    src/monitor/report/mismatch.c src/monitor/report/processes.c src/monitor/report/processes.h \
    src/monitor/report/report.c src/monitor/report/report.h src/monitor/report/wait.c \
    src/monitor/watchdog/deadline.c src/monitor/watchdog/fatal.c src/monitor/watchdog/fatal.h \
    src/monitor/watchdog/stream_watch.c src/monitor/watchdog/stream_watch.h \
    src/monitor/watchdog/watchdog.c src/monitor/watchdog/watchdog.h
src_libcore_la_SOURCES += \
    src/monitor/profile/advice.c src/monitor/profile/figures.h src/monitor/profile/file.c \
    src/monitor/profile/file.h src/monitor/profile/gather.c src/monitor/profile/gpu_times.c \
    src/monitor/profile/gpu_times.h src/monitor/profile/json.c src/monitor/profile/lateness.c \
    src/monitor/profile/lifetime.c src/monitor/profile/lifetime.h src/monitor/profile/profile.c \
    src/monitor/profile/profile.h src/monitor/profile/rows.c src/monitor/profile/rows.h \
    src/monitor/profile/screen.c src/monitor/profile/table.c src/monitor/profile/table.h \
    src/monitor/profile/totals.c src/monitor/profile/waiting.c src/monitor/profile/findings.c

# The page, its style, and its scripts in the order in which they run.
PAGE_PARTS = src/monitor/profile/page/page.html src/monitor/profile/page/page.css \
    src/monitor/profile/page/common.js src/monitor/profile/page/charts.js \
    src/monitor/profile/page/page.js
EXTRA_DIST += $(PAGE_PARTS)
nodist_src_libcore_la_SOURCES = src/monitor/profile/page_parts.c
CLEANFILES += src/monitor/profile/page_parts.c
src/monitor/profile/page_parts.c: $(PAGE_PARTS)
	$(call embed,page_parts)
