/* Terms that are hard to sum, and their sum according to MPFR. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum spread {
    ONE_BINADE, /* all positive, so totals overflow soonest */
    NARROW,
    WIDE,
    SUBNORMAL,
    NEAR_OVERFLOW,
    CANCELLING, /* all but a few tiny terms cancel */
    SPREAD_COUNT
};

/* The same seed gives the same terms. */
void make_terms(double *terms, size_t count, enum spread spread, uint64_t seed);

double oracle_sum(const double *terms, size_t count);

/* Prints both when their bits differ. */
bool same_bits(double actual, double expected);
