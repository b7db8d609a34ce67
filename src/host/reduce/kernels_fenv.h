/* Runs a stretch of code with subnormals kept and no traps, whatever the program has set. Otherwise
 * a comparison would see a subnormal as zero or trap on a NaN. The rounding direction stays the
 * program's, as it does in MPI, since interval arithmetic relies on that.
 *
 * The compiler may move arithmetic on registers across these calls, but no access to memory. So the
 * stretch must load its operands and store its results. */
#pragma once

#include "base/util.h"

#ifdef __SSE2_MATH__

/* <fenv.h> also saves the x87 unit, which takes longer than a small collective. */
typedef unsigned saved_fenv;
enum {
    MXCSR_FLAGS = 0x3f,
    MXCSR_ROUNDING = 0x6000,
    MXCSR_KEPT = MXCSR_FLAGS | MXCSR_ROUNDING,
    MXCSR_DEFAULT_MODES = 0x1f80
};

static ALWAYS_INLINE unsigned mxcsr_read(void)
{
    unsigned value;
    __asm__ volatile("stmxcsr %0" : "=m"(value) : : "memory");
    return value;
}

static ALWAYS_INLINE void mxcsr_write(unsigned value)
{
    __asm__ volatile("ldmxcsr %0" : : "m"(value) : "memory");
}

static ALWAYS_INLINE saved_fenv fenv_use_default(void)
{
    const unsigned saved = mxcsr_read();
    if (__builtin_expect((saved & ~(unsigned)MXCSR_KEPT) != MXCSR_DEFAULT_MODES, 0))
        mxcsr_write(MXCSR_DEFAULT_MODES | (saved & MXCSR_KEPT));
    return saved;
}

/* Puts back the exception flags as well as the modes. It does not look first whether they changed:
 * reading a flag that has just been raised stalls an Intel core for as long as a small collective.
 */
static ALWAYS_INLINE void fenv_restore(saved_fenv saved)
{
    mxcsr_write(saved);
}

#else

#include <fenv.h>

typedef fenv_t saved_fenv;

static ALWAYS_INLINE saved_fenv fenv_use_default(void)
{
    fenv_t saved;
    fegetenv(&saved);
    const int rounding = fegetround();
    fesetenv(FE_DFL_ENV);
    fesetround(rounding);
    return saved;
}

static ALWAYS_INLINE void fenv_restore(saved_fenv saved)
{
    fesetenv(&saved);
}

#endif
