/* Ends the job: report, hook, abort NCCL, exit. Each step takes a bounded time. */
#pragma once

#include "monitor/monitor.h"

/* Call it once MPI runs. It looks through the loaded libraries, and during exit that would run
 * their constructors again. */
void fatal_prepare(void);

/* Of the ranks on a node that end at once, one prints its report. `instance` may be NULL. */
_Noreturn void fatal_end(struct instance_monitor *instance, cohort_status status,
                         const char *report);

/* The same, with an exit code other than the status. */
_Noreturn void fatal_end_with(struct instance_monitor *instance, cohort_status status,
                              int exit_code, const char *report);

/* For a rank that knows that another is about to report the same error. */
_Noreturn void fatal_end_quietly(cohort_status status);

/* Names a rank that exits without finalizing. The launcher then ends the job, often before a peer
 * could tell who it was. */
void fatal_note_exit(const struct monitor *world, bool is_open, int status);

void fatal_set_hook(struct instance_monitor *instance, cohort_fatal_hook *hook, void *context);
