/* Errors that only one rank may have met, which therefore end the job. */
#pragma once

#include "base/util.h"
#include "cohort.h"

/* Names the group after what it does next, for cohort's own reports and for `fail`. */
PRINTF_LIKE(2) void name_activity(cohort_group *group, const char *format, ...);

PRINTF_LIKE(1) _Noreturn void fail(const char *format, ...);

/* Zeroed. */
__attribute__((returns_nonnull)) void *allocate_or_fail(size_t bytes);
