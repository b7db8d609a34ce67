bin_PROGRAMS += src/tools/info/cohort-info
dist_man_MANS += src/tools/info/cohort-info.1
src_tools_info_cohort_info_CPPFLAGS = $(DEVICE_CPPFLAGS)
src_tools_info_cohort_info_LDADD = src/libcore.la
src_tools_info_cohort_info_SOURCES = \
    src/tools/info/job.c src/tools/info/main.c src/tools/info/map_together.c \
    src/tools/info/map_together.h src/tools/info/plan.c src/tools/info/print.c \
    src/tools/info/print.h src/tools/info/report.c src/tools/info/report.h
src_tools_info_cohort_info_SOURCES += \
    src/tools/info/check/advice.c src/tools/info/check/advice.h \
    src/tools/info/check/check.c src/tools/info/check/check.h \
    src/tools/info/check/collectives.c src/tools/info/check/halos.c \
    src/tools/info/check/fail.c src/tools/info/check/fail.h \
    src/tools/info/check/output.c src/tools/info/check/output.h \
    src/tools/info/check/patterns.h src/tools/info/check/results.h \
    src/tools/info/check/rounds.c src/tools/info/check/rounds.h \
    src/tools/info/check/sharing.c src/tools/info/check/sharing.h src/tools/common/gpu.h
if HAVE_CUDA
src_tools_info_cohort_info_SOURCES += src/tools/common/gpu.c
endif
