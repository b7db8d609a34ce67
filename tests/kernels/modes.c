#include "kernels/modes.h"

#include <fenv.h>

/* C has no names for flushing, nor for x86's exception on a subnormal operand. */
#if defined(__x86_64__)
#define READ_CONTROL __builtin_ia32_stmxcsr
#define WRITE_CONTROL __builtin_ia32_ldmxcsr
enum { FLUSH_BITS = 0x8040, SUBNORMAL_MASK = 0x100 };
#elif defined(__aarch64__) && !defined(__clang__)
#define READ_CONTROL __builtin_aarch64_get_fpcr
#define WRITE_CONTROL __builtin_aarch64_set_fpcr
enum { FLUSH_BITS = 1 << 24, SUBNORMAL_MASK = 0 };
#else
#define READ_CONTROL() 0U
#define WRITE_CONTROL (void)
enum { FLUSH_BITS = 0, SUBNORMAL_MASK = 0 };
#endif

static uint64_t state(void)
{
    const int standard = fetestexcept(FE_ALL_EXCEPT) | fegetround();
    return (uint64_t)standard << 32 | READ_CONTROL();
}

uint64_t mode_enter(enum mode mode)
{
    static const struct {
        int rounding, traps, flags;
        unsigned set, cleared;
    } modes[MODE_COUNT] = {
        [DEFAULT_MODE] = {.rounding = FE_TONEAREST},
        [FLUSHING] = {.rounding = FE_TONEAREST, .set = FLUSH_BITS},
        [UPWARD] = {.rounding = FE_UPWARD},
        [TRAPPING] = {.rounding = FE_TONEAREST,
                      .traps = FE_ALL_EXCEPT & ~FE_INEXACT,
                      .cleared = SUBNORMAL_MASK},
        [DOWNWARD] = {.rounding = FE_DOWNWARD},
        [TOWARD_ZERO] = {.rounding = FE_TOWARDZERO},
        [FLAGS_RAISED] = {.rounding = FE_TONEAREST, .flags = FE_ALL_EXCEPT},
    };
    fesetenv(FE_DFL_ENV);
    fesetround(modes[mode].rounding);
    feraiseexcept(modes[mode].flags);
    feenableexcept(modes[mode].traps);
    WRITE_CONTROL((READ_CONTROL() | modes[mode].set) & ~modes[mode].cleared);
    return state();
}

uint64_t mode_allow_inexact(void)
{
    /* feraiseexcept may raise it in another unit than arithmetic does. */
    volatile double third = 1;
    third = third / 3;
    return state();
}

uint64_t mode_leave(void)
{
    const uint64_t left = state();
    fesetenv(FE_DFL_ENV);
    return left;
}
