#pragma once

#include "base/util.h"
#include "cohort.h"

enum { EXIT_WRONG = 1, EXIT_TROUBLE = 2 };

/* Reports an error that other ranks may not share, and ends the job. */
PRINTF_LIKE(1) _Noreturn void fatal(const char *format, ...);

static inline void require(cohort_status status)
{
    if (status != COHORT_OK)
        fatal("%s", cohort_last_error());
}

/* Zeroed, and aligned to a page so that timings do not depend on where it lands. Never NULL. */
__attribute__((returns_nonnull)) void *allocate(size_t bytes);
