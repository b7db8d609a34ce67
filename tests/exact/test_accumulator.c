#include "base/util.h"
#include "exact/oracle.h"
#include "host/reduce/exact_accumulator.h"
#include "kernels/modes.h"
#include "support/suite.h"

#include <float.h>
#include <limits.h>
#include <math.h>
#include <string.h>

enum { MANY = 10001, MOST = 50000 }; /* both enough for the path that long sums take */
static double terms[MOST];

/* Adds `times` copies of `part`, as an allreduce over that many ranks would. */
static void merge(struct exact_sum *total, const struct exact_sum *part, int64_t times)
{
    int64_t words[2][EXACT_WORDS];
    memcpy(words[0], total, sizeof *total);
    memcpy(words[1], part, sizeof *part);
    for (size_t i = 0; i < EXACT_WORDS; i++)
        words[0][i] += times * words[1][i];
    memcpy(total, words[0], sizeof *total);
}

static double sum_over_ranks(const double *values, size_t count, size_t ranks)
{
    struct exact_sum total = {0};
    for (size_t rank = 0; rank < ranks; rank++) {
        const size_t first = count * rank / ranks, end = count * (rank + 1) / ranks;
        struct exact_sum part = {0};
        exact_add(&part, values + first, end - first);
        merge(&total, &part, 1);
    }
    return exact_round(&total);
}

/* As they are, one to a rank, and scattered among many terms of -0, which change no sum. */
static void check_few(const double *values, size_t count, double expected)
{
    CU_ASSERT(same_bits(sum_over_ranks(values, count, 1), expected));
    CU_ASSERT(same_bits(sum_over_ranks(values, count, count + 1), expected));
    for (size_t i = 0; i < MANY; i++)
        terms[i] = -0.0;
    for (size_t i = 0; i < count; i++)
        terms[MANY - 1 - 3 * i] = values[i];
    CU_ASSERT(same_bits(sum_over_ranks(terms, MANY, 1), expected));
}
#define SUM_IS(expected, ...) \
    check_few((double[]){__VA_ARGS__}, COUNT_OF(((double[]){__VA_ARGS__})), expected)

static void any_split_of_random_terms_matches_mpfr(void)
{
    static const size_t counts[] = {1, 2, 3, 9, 100, 1024, 1025, 3071, 3072, 3073, MOST};
    for (enum spread spread = 0; spread < SPREAD_COUNT; spread++)
        for (size_t c = 0; c < COUNT_OF(counts); c++)
            for (uint64_t seed = 0; seed < (counts[c] <= 100 ? 200 : 2); seed++) {
                make_terms(terms, counts[c], spread, seed);
                const double expected = oracle_sum(terms, counts[c]);
                for (size_t ranks = 1; ranks < 50; ranks *= 7)
                    CU_ASSERT(same_bits(sum_over_ranks(terms, counts[c], ranks), expected));
            }
}

static void ties_go_to_even_unless_the_smallest_bit_breaks_them(void)
{
    for (int exponent = -1019; exponent <= 1023; exponent++) {
        const double even = ldexp(exponent / 32 % 2 ? -1 : 1, exponent);
        const double half = ldexp(even, -53), odd = even + 2 * half;
        const double tiny = copysign(DBL_TRUE_MIN, even);
        SUM_IS(even, even, half);
        SUM_IS(odd, even, half, tiny);
        SUM_IS(even + 4 * half, odd, half);
        SUM_IS(odd, odd, half, -tiny);
        SUM_IS(even, even, -half / 2);
    }
}

static void only_the_exact_sum_overflows(void)
{
    SUM_IS(DBL_MAX, DBL_MAX, DBL_MAX, -DBL_MAX);
    SUM_IS(DBL_TRUE_MIN, DBL_MAX, DBL_MAX, DBL_TRUE_MIN, -DBL_MAX, -DBL_MAX);
    SUM_IS(DBL_MAX, DBL_MAX, 0x1p970, -DBL_TRUE_MIN);
    SUM_IS(INFINITY, DBL_MAX, 0x1p970);
    SUM_IS(-INFINITY, -DBL_MAX, -DBL_MAX);
}

static void infinities_and_nan_follow_ieee(void)
{
    SUM_IS(INFINITY, 1, INFINITY, INFINITY);
    SUM_IS(-INFINITY, DBL_MAX, DBL_MAX, -INFINITY);
    SUM_IS(NAN, INFINITY, 1, -INFINITY);
    SUM_IS(NAN, 1, -NAN);
    SUM_IS(NAN, NAN, INFINITY);

    enum { WRAPS_BOTH_TOTALS_TO_ZERO = 8192 };
    for (size_t i = 0; i < WRAPS_BOTH_TOTALS_TO_ZERO; i++)
        terms[i] = INFINITY;
    CU_ASSERT(same_bits(sum_over_ranks(terms, WRAPS_BOTH_TOTALS_TO_ZERO, 1), INFINITY));
}

static void zero_is_negative_only_if_every_term_is(void)
{
    SUM_IS(-0.0, -0.0, -0.0);
    SUM_IS(0.0, -0.0, 0.0, -0.0);
    SUM_IS(0.0, -1, 1, -0.0);
    CU_ASSERT(same_bits(sum_over_ranks(terms, 0, 3), 0.0));
}

static void terms_may_be_added_in_instalments(void)
{
    make_terms(terms, MOST, CANCELLING, 1);
    struct exact_sum sum = {0};
    for (size_t first = 0, count = 1; first < MOST; first += count, count *= 3)
        exact_add(&sum, terms + first, min_size(count, MOST - first));
    CU_ASSERT(same_bits(exact_round(&sum), oracle_sum(terms, MOST)));
}

static void the_most_ranks_that_mpi_allows_can_merge(void)
{
    static const double values[] = {0x1.fffffffffffffp0, -1, -DBL_TRUE_MIN, DBL_MAX};
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        struct exact_sum part = {0}, total = {0};
        exact_add(&part, &values[i], 1);
        merge(&total, &part, INT_MAX);
        CU_ASSERT(same_bits(exact_round(&total), values[i] * INT_MAX));
    }
}

static void check_in_every_mode(const double *values, size_t count)
{
    const double expected = oracle_sum(values, count);
    for (enum mode mode = 0; mode < MODE_COUNT; mode++) {
        const uint64_t state = mode_enter(mode);
        const double sum = sum_over_ranks(values, count, 2);
        CU_ASSERT_EQUAL(mode_leave(), state);
        CU_ASSERT(same_bits(sum, expected));
    }
}

static void no_floating_point_mode_has_an_effect_and_nothing_traps(void)
{
    static const size_t counts[] = {9, MANY};
    for (enum spread spread = 0; spread < SPREAD_COUNT; spread++)
        for (size_t c = 0; c < COUNT_OF(counts); c++) {
            make_terms(terms, counts[c], spread, 1);
            check_in_every_mode(terms, counts[c]);
        }
    check_in_every_mode((const double[]){1, NAN}, 2);
    check_in_every_mode((const double[]){INFINITY, -INFINITY}, 2);
    check_in_every_mode((const double[]){1, -1}, 2);
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {
        TEST(any_split_of_random_terms_matches_mpfr),
        TEST(ties_go_to_even_unless_the_smallest_bit_breaks_them),
        TEST(only_the_exact_sum_overflows),
        TEST(infinities_and_nan_follow_ieee),
        TEST(zero_is_negative_only_if_every_term_is),
        TEST(terms_may_be_added_in_instalments),
        TEST(the_most_ranks_that_mpi_allows_can_merge),
        TEST(no_floating_point_mode_has_an_effect_and_nothing_traps),
    };
    return SUITE_RUN(tests, argc, argv);
}
