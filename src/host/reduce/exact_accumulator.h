/* Sums doubles without rounding, in a fixed-point number that spans their whole range. Only integer
 * arithmetic is used, so rounding modes and flush-to-zero have no effect. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { EXACT_LIMBS = 68 }; /* 2098 bits of range, and room for 2^64 terms */

/* All zero is the empty sum. Adding the words of up to INT_MAX sums, as an I64 SUM allreduce does,
 * gives the sum of all their terms. */
struct exact_sum {
    int64_t limbs[EXACT_LIMBS]; /* limb i counts units of 2^(32 i - 1074) */
    /* Not zero once such a term has been added. */
    int64_t plus_infinity, minus_infinity; /* a NaN counts as both */
    int64_t minus_zero, other_than_minus_zero;
};
enum { EXACT_WORDS = sizeof(struct exact_sum) / sizeof(int64_t) };

void exact_add(struct exact_sum *sum, const double *terms, size_t count);

/* Rounds to nearest, ties to even. Zero is -0 only if there were terms and all of them were -0. */
double exact_round(const struct exact_sum *sum);
