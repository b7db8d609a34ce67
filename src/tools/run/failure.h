/* How a rank failed, and the report of it. */
#pragma once

#include "launch/network.h"

enum { LAST_LINES_CAPACITY = 3072 };

struct failure {
    int rank;
    int wait_status;
    double age;   /* seconds since it began to fail */
    bool started; /* else `text` says why the program could not be */
    char host[HOST_CAPACITY];
    char text[LAST_LINES_CAPACITY]; /* the end of its output */
};

/* `log_dir` may be NULL. */
void failure_report(const struct failure *failure, const char *log_dir);

/* Such as "SIGSEGV". */
const char *signal_name(int signal);
