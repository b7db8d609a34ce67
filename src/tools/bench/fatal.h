#pragma once

#include "base/util.h"

enum { EXIT_WRONG = 1, EXIT_TROUBLE = 2 };

/* Reports an error that other ranks may not share, and ends the job. */
PRINTF_LIKE(1) _Noreturn void fatal(const char *format, ...);

/* Zeroed, and aligned to a page so that timings do not depend on where it lands. Never NULL. */
__attribute__((returns_nonnull)) void *allocate(size_t bytes);
