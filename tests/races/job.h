/* A job whose last rank is late until rank 0's watchdog has warned of it. So the watchdog has gone
 * through its whole report, however slow the machine is. Only rank 0 may have a short warn_after,
 * since another rank's warning would silence it. */
#pragma once

#include <stdbool.h>

extern struct job {
    int rank, size, late_rank;
} job;

/* Starts MPI for several threads, and sends standard error to the file `log`. */
void job_start(void);

/* The late rank stays here until the log has a warning about that call on that group. */
void be_late_for(const char *call, const char *group_name);

/* Runs `body` on `count` threads, which get the numbers from 0, and waits for them. */
void run_threads(int count, void (*body)(int number));

void nap(double seconds);

/* Ends the process unless it holds. CUnit's counters would be a race of their own. */
#define EXPECT(condition) expect(condition, #condition, __FILE__, __LINE__)
void expect(bool holds, const char *condition, const char *file, int line);
