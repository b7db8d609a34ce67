#include "exact/oracle.h"

#include "support/random.h"

#include <math.h>
#include <mpfr.h>
#include <stdio.h>
#include <string.h>

void make_terms(double *terms, size_t count, enum spread spread, uint64_t seed)
{
    static const struct {
        int lowest, count;
    } exponents[SPREAD_COUNT] = {
        [ONE_BINADE] = {0, 1},     [NARROW] = {-4, 8},          [WIDE] = {-1074, 2080},
        [SUBNORMAL] = {-1080, 60}, [NEAR_OVERFLOW] = {1016, 8}, [CANCELLING] = {-1074, 2098}};
    for (size_t i = 0; i < count; i++) {
        const int exponent = exponents[spread].lowest +
                             (int)(random_next(&seed) % (uint64_t)exponents[spread].count);
        const double sign = spread != ONE_BINADE && random_next(&seed) % 2 ? -1 : 1;
        terms[i] = sign * ldexp(1 + random_unit(&seed), exponent);
    }
    for (size_t i = 0; spread == CANCELLING && i < count / 2; i++)
        terms[count - 1 - i] = fabs(terms[i]) > 0x1p-1000 ? -terms[i] : terms[i];
}

double oracle_sum(const double *terms, size_t count)
{
    enum { ENOUGH_BITS_NEVER_TO_ROUND = 2200 };
    MPFR_DECL_INIT(sum, ENOUGH_BITS_NEVER_TO_ROUND);
    mpfr_set_d(sum, count ? terms[0] : 0, MPFR_RNDN);
    for (size_t i = 1; i < count; i++)
        mpfr_add_d(sum, sum, terms[i], MPFR_RNDN);
    return mpfr_nan_p(sum) ? NAN : mpfr_get_d(sum, MPFR_RNDN);
}

bool same_bits(double actual, double expected)
{
    uint64_t bits[2];
    memcpy(bits, (double[]){actual, expected}, sizeof bits);
    if (bits[0] != bits[1])
        fprintf(stderr, "got %a, expected %a\n", actual, expected);
    return bits[0] == bits[1];
}
