/* Ends the job: report, hook, abort NCCL, exit. Each step takes a bounded time. */
#ifndef RUNTIME_FATAL_H
#define RUNTIME_FATAL_H

#include "runtime/group.h"

/* Of the ranks on a node that end at once, one prints its report. `instance` may be NULL. */
_Noreturn void fatal_end(struct instance *instance, cohort_status status, const char *report);

/* For a rank that knows that another is about to report the same error. */
_Noreturn void fatal_end_quietly(cohort_status status);

#endif
