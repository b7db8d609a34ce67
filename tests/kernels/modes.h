/* The floating-point modes that a program may have set when it calls cohort. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum mode {
    DEFAULT_MODE,
    FLUSHING, /* subnormal results and operands are zero, as after linking with -Ofast */
    UPWARD,
    TRAPPING, /* on all exceptions but inexact, which any reading of a clock raises */
    DOWNWARD,
    TOWARD_ZERO,
    FLAGS_RAISED,
    MODE_COUNT
};

static inline bool mode_rounds(enum mode mode)
{
    return mode == UPWARD || mode == DOWNWARD || mode == TOWARD_ZERO;
}

/* Both return the modes and the exception flags, as one number: the first once it has set `mode`,
 * and the second before it goes back to the default. */
uint64_t mode_enter(enum mode mode);
uint64_t mode_leave(void);

/* Raises the inexact flag, so that a later comparison ignores it, and returns the new number. */
uint64_t mode_allow_inexact(void);
