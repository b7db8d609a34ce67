/* 16-byte vectors, which the compiler maps to NEON, SSE2, VSX or plain registers. */
#ifndef VECTOR_BYTES
#define VECTOR_BYTES 16
#endif
#define TARGET
#include "host/reduce/kernels_table.h"

enum {
    DROPPED_BITS = 13,                  /* of F32's fraction, in F16 */
    BIAS_GAP = (127 - 15) << 23,        /* between the two exponent fields */
    SMALLEST_NORMAL = (127 - 14) << 23, /* F16's, as F32 bits */
    TOO_LARGE = (127 + 16) << 23,
    F32_INFINITY = 0xff << 23
};

INLINE vector widen_u16(half_lanes x)
{
    return __builtin_convertvector(x, vector);
}

INLINE half_lanes narrow_u16(vector x)
{
    return __builtin_convertvector(x, half_lanes);
}

INLINE vector is_below(vector magnitude, int32_t limit)
{
    return (vector)((i32_lanes)magnitude < limit);
}

/* No F32 subnormal takes part, so it is quick. */
INLINE vector widen_f16(half_lanes x)
{
    const vector bits = widen_u16(x), magnitude = bits & 0x7fff;
    const vector normal = (magnitude << DROPPED_BITS) + BIAS_GAP;
    const f32_lanes subnormal = __builtin_convertvector((i32_lanes)magnitude, f32_lanes) * 0x1p-24F;
    const vector value = choose(is_below(normal, SMALLEST_NORMAL), (vector)subnormal, normal);
    return value | (~is_below(normal, TOO_LARGE) & F32_INFINITY) | (bits ^ magnitude) << 16;
}

INLINE half_lanes narrow_f16(vector x)
{
    const vector magnitude = x & INT32_MAX;
    const vector is_odd = magnitude >> DROPPED_BITS & 1;
    const vector normal = (magnitude - BIAS_GAP + 0xfff + is_odd) >> DROPPED_BITS;
    /* The last place of 0.5 is F16's smallest subnormal, so the addition does the rounding. */
    const vector subnormal = (vector)((f32_lanes)magnitude + 0.5F) & 0x7ff;
    const vector finite = choose(is_below(magnitude, SMALLEST_NORMAL), subnormal, normal);
    const vector infinite_or_nan = 0x7c00 | (is_nan_f32(x) & 0x200);
    return narrow_u16(choose(is_below(magnitude, TOO_LARGE), finite, infinite_or_nan) |
                      (x ^ magnitude) >> 16);
}

static bool runs_here(void)
{
    return true;
}

const struct kernel_variant kernels_portable = {"portable", runs_here, ALL_KERNELS};
