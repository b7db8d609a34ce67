bin_PROGRAMS += src/tools/info/cohort-info
dist_man_MANS += src/tools/info/cohort-info.1
src_tools_info_cohort_info_LDADD = src/libcore.la
src_tools_info_cohort_info_SOURCES = \
    src/tools/info/job.c src/tools/info/main.c src/tools/info/map_together.c \
    src/tools/info/map_together.h src/tools/info/plan.c src/tools/info/print.c \
    src/tools/info/print.h src/tools/info/report.c src/tools/info/report.h
