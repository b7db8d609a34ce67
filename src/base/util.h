#pragma once

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define COLD __attribute__((cold))
/* For a variable that quick calls use: it is then reached without the table of global offsets. */
#define HIDDEN __attribute__((visibility("hidden")))
#define ASSUME(condition) ((condition) ? (void)0 : __builtin_unreachable())
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* A build that need not be fast compiles far sooner with -DALWAYS_INLINE=inline. */
#ifndef ALWAYS_INLINE
#define ALWAYS_INLINE inline __attribute__((always_inline))
#endif

/* Returns from the caller with the first status that is not COHORT_OK. */
#define TRY(expression)                           \
    do {                                          \
        const cohort_status tried = (expression); \
        if (tried != COHORT_OK)                   \
            return tried;                         \
    } while (0)

static inline size_t min_size(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t max_size(size_t a, size_t b)
{
    return a > b ? a : b;
}

/* `n` is not 0. */
static inline int log2_floor(unsigned long long n)
{
    return 63 - __builtin_clzll(n);
}
