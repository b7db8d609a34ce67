/* Carries a program's output to its log and to the launcher, and remembers the end of it. */
#pragma once

#include "cohort.h"
#include "tools/run/failure.h"

#define LOG_PATH "%s/workerlog.%d"

enum { STREAM_COUNT = 2 };

/* A descriptor that is not in use is -1. */
struct output {
    struct stream {
        int program_end, our_end, shown_on;
    } streams[STREAM_COUNT];
    int log, rank;
    double traceback_at; /* when Python last began to print one */
    size_t recent_length;
    char recent[LAST_LINES_CAPACITY];
};

/* `log_dir` may be NULL. */
cohort_status output_open(struct output *output, const char *log_dir, int rank);

/* After a fork: in the program, in the process that carries its output, and in any other. */
void output_become_programs(const struct output *output);
void output_leave_to_program(struct output *output);
void output_close(struct output *output);

/* Carries what has been written so far, without waiting for more. */
void output_carry(struct output *output);
