/* What each op does to two vectors. */
#pragma once

#include "host/reduce/kernels_vector.h"

typedef vector step_function(vector x, vector y);

/* Defines a step from an expression in `a` and `b`, which have lanes of `type`. */
#define STEP(name, type, expression)                                 \
    INLINE vector name(vector x, vector y)                           \
    {                                                                \
        const type##_lanes a = (type##_lanes)x, b = (type##_lanes)y; \
        return (vector)(expression);                                 \
    }

/* Signed integers share the unsigned steps, which wrap, for all but MIN and MAX. */
#define INTEGER_STEPS(signed_type, type)                                \
    STEP(sum_##type, type, (a + b))                                     \
    STEP(prod_##type, type, (a * b))                                    \
    STEP(land_##type, type, ((a == 0) | (b == 0)) + 1)                  \
    STEP(lor_##type, type, ((a | b) == 0) + 1)                          \
    STEP(min_##type, type, choose((vector)(a < b), x, y))               \
    STEP(max_##type, type, choose((vector)(a > b), x, y))               \
    STEP(min_##signed_type, signed_type, choose((vector)(a < b), x, y)) \
    STEP(max_##signed_type, signed_type, choose((vector)(a > b), x, y))

INTEGER_STEPS(i8, u8)
INTEGER_STEPS(i16, u16)
INTEGER_STEPS(i32, u32)
INTEGER_STEPS(i64, u64)
STEP(band, u32, (a & b))
STEP(bor, u32, (a | b))
STEP(bxor, u32, (a ^ b))

/* Equal values differ at most in the sign of zero, which OR makes negative and AND positive. */
#define REAL_STEPS(type)                                                            \
    INLINE vector is_nan_##type(vector x)                                           \
    {                                                                               \
        const type##_lanes a = (type##_lanes)x, same = a;                           \
        return (vector)(a != same);                                                 \
    }                                                                               \
    STEP(sum_##type, type, (a + b))                                                 \
    STEP(prod_##type, type, (a * b))                                                \
    STEP(min_##type, type,                                                          \
         choose((vector)(a < b) | is_nan_##type(y), x, y) | ((vector)(a == b) & x)) \
    STEP(max_##type, type,                                                          \
         choose((vector)(a > b) | is_nan_##type(y), x, y) & ((vector)(a != b) | x))

REAL_STEPS(f32)
REAL_STEPS(f64)

/* ---- Elements that span two lanes ---- */

#define FIRST_OF_PAIRS_32(n) ~0U, 0, ~0U, 0
#define FIRST_OF_PAIRS_64(n) ~0U, ~0U, 0, 0
#define SWAPPED_32(n) a[4 * (n) + 1], a[4 * (n) + 0], a[4 * (n) + 3], a[4 * (n) + 2]
#define SWAPPED_64(n) a[2 * (n) + 1], a[2 * (n) + 0]

#define PAIR_STEPS(bits)                                                       \
    INLINE vector first_of_pairs_##bits(void)                                  \
    {                                                                          \
        return (vector){EACH_16_BYTES(FIRST_OF_PAIRS_##bits)};                 \
    }                                                                          \
    INLINE f##bits##_lanes swap_##bits(f##bits##_lanes a)                      \
    {                                                                          \
        return (f##bits##_lanes){EACH_16_BYTES(SWAPPED_##bits)};               \
    }                                                                          \
    STEP(prod_complex_f##bits, f##bits,                                        \
         choose(first_of_pairs_##bits(), (vector)(a * b - swap_##bits(a * b)), \
                (vector)(a * swap_##bits(b) + swap_##bits(a) * b)))

PAIR_STEPS(32)
PAIR_STEPS(64)

/* Turns each (value, index) into two integers that sort the preferred element first. */
INLINE i64_lanes sort_key(vector x, bool largest_first)
{
    const vector last = all_64(INT64_MAX);
    const vector ascending = x ^ ((vector)((i64_lanes)x < 0) & last);
    const vector key = choose(is_nan_f64(x), last, largest_first ? ~ascending : ascending);
    return (i64_lanes)choose(first_of_pairs_64(), key, x);
}

INLINE vector prefer_indexed(vector x, vector y, bool largest_first)
{
    const i64_lanes a = sort_key(x, largest_first), b = sort_key(y, largest_first);
    const vector before = (vector)(a < b), tied = (vector)(a == b);
    const vector index_before = (vector)swap_64((f64_lanes)before);
    const vector wins = (before | (tied & index_before)) & first_of_pairs_64();
    return choose(wins | (vector)swap_64((f64_lanes)wins), x, y);
}

INLINE vector min_indexed(vector x, vector y)
{
    return prefer_indexed(x, y, false);
}

INLINE vector max_indexed(vector x, vector y)
{
    return prefer_indexed(x, y, true);
}
