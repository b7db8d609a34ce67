#include "base/util.h"
#include "exact/job.h"
#include "exact/oracle.h"
#include "kernels/modes.h"

#include <float.h>
#include <math.h>
#include <string.h>

static cohort_status sum_now(const double *terms, size_t count, size_t stride, size_t fields,
                             double *sums)
{
    return cohort_sum_exact(terms, count, stride, fields, sums, world, cohort_now());
}

static bool is_last(void)
{
    return cohort_rank(world) == cohort_size(world) - 1;
}

static void any_number_of_terms_and_fields_matches_mpfr(void)
{
    static const struct {
        size_t total, fields;
    } shapes[] = {{0, 2}, {1, 1}, {3, 63}, {10, 64}, {100, 65}, {7, 3000}, {40001, 6}};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        struct share s = share_make(shapes[i].total, shapes[i].fields);
        CU_ASSERT_EQUAL(sum_now(s.count ? s.terms : NULL, s.count, s.stride, s.fields, s.sums),
                        COHORT_OK);
        CU_ASSERT(share_is_summed(&s));
    }
    CU_ASSERT_EQUAL(sum_now(NULL, 5, 5, 0, NULL), COHORT_OK);
}

static void ranks_may_have_any_floating_point_modes(void)
{
    for (int first = 0; first < MODE_COUNT; first++) {
        struct share s = share_make(100, SPREAD_COUNT);
        mode_enter((enum mode)((first + cohort_rank(world)) % MODE_COUNT));
        const uint64_t state = mode_allow_inexact();
        CU_ASSERT_EQUAL(sum_now(s.terms, s.count, s.stride, s.fields, s.sums), COHORT_OK);
        CU_ASSERT_EQUAL(mode_leave(), state);
        CU_ASSERT(share_is_summed(&s));
    }
}

static void special_values_meet_across_ranks(void)
{
    enum { FIELDS = 5 };
    static const double of_first[FIELDS] = {INFINITY, -INFINITY, -0.0, -0.0, DBL_MAX};
    static const double of_last[FIELDS] = {-INFINITY, DBL_MAX, -0.0, 0.0, DBL_MAX};
    static const double expected[FIELDS] = {NAN, -INFINITY, -0.0, 0.0, INFINITY};
    const bool is_first = cohort_rank(world) == 0;
    double terms[FIELDS][2], sums[FIELDS];
    for (size_t field = 0; field < FIELDS; field++) {
        terms[field][0] = of_first[field];
        terms[field][1] = of_last[field];
    }
    const double *const mine = (const double *)terms + !is_first;
    CU_ASSERT_EQUAL(sum_now(mine, (size_t)is_first + is_last(), 2, FIELDS, sums), COHORT_OK);
    for (size_t field = 0; field < FIELDS; field++)
        CU_ASSERT(same_bits(sums[field], expected[field]));
}

static void fields_may_overlap_and_sums_may_lie_between_them(void)
{
    const double size = cohort_size(world);
    double data[] = {1, 2, 0, 0, 4, 8}, sums[2];
    CU_ASSERT_EQUAL(sum_now(data, 2, 1, 2, sums), COHORT_OK);
    CU_ASSERT(sums[0] == 3 * size && sums[1] == 2 * size);
    CU_ASSERT_EQUAL(sum_now(data, 2, 4, 2, data + 2), COHORT_OK);
    CU_ASSERT(data[2] == 3 * size && data[3] == 12 * size);
}

static bool says(const char *words)
{
    return strstr(cohort_last_error(), "cohort_sum_exact") && strstr(cohort_last_error(), words);
}
#define REFUSED(call, words) CU_ASSERT((call) == COHORT_ERR_ARGUMENT && says(words))

static void bad_arguments_are_named_and_the_group_lives_on(void)
{
    double terms[4] = {1, 1, 1, 1}, sums[2] = {-1, -1};
    REFUSED(sum_now(NULL, 2, 2, 2, sums), "terms is NULL");
    REFUSED(sum_now(terms, 2, 2, 2, NULL), "sums is NULL");
    REFUSED(sum_now(MPI_IN_PLACE, 2, 2, 2, sums), "terms is MPI_IN_PLACE");
    REFUSED(sum_now(terms, 2, 2, 2, terms + 2), "overlaps the terms of field 1");
    REFUSED(sum_now(terms, SIZE_MAX, 1, 2, sums), "count is 18446744073709551615");
    REFUSED(sum_now(terms, 2, SIZE_MAX, 2, sums), "stride is 18446744073709551615");
    REFUSED(sum_now(terms, 0, 0, SIZE_MAX / 8, sums), "fields is 2305843009213693951");
    REFUSED(cohort_sum_exact(terms, 2, 2, 2, sums, NULL, cohort_now()), "group is NULL");
    REFUSED(cohort_sum_exact(terms, 2, 2, 2, sums, world, cohort_on_stream(NULL)),
            "is host memory");

    cohort_request *request = (cohort_request *)(void *)terms;
    CU_ASSERT_EQUAL(cohort_sum_exact(terms, 2, 2, 2, sums, world, cohort_later(&request)),
                    COHORT_ERR_UNSUPPORTED);
    CU_ASSERT(says("cannot be deferred") && !request && sums[0] == -1);
    CU_ASSERT_EQUAL(sum_now(terms, 4, SIZE_MAX, 1, sums), COHORT_OK);
    CU_ASSERT(sums[0] == 4 * cohort_size(world));
}

static void ranks_that_differ_in_fields_are_reported(void)
{
    if (cohort_size(world) == 1)
        return;
    cohort_group *group = NULL;
    double sums[101];
    cohort_group_split(world, 0, 0, "check=all", &group);
    CU_ASSERT_EQUAL(cohort_sum_exact(NULL, 0, 0, 100U + is_last(), sums, group, cohort_now()),
                    COHORT_ERR_MISMATCH);
    CU_ASSERT_PTR_NOT_NULL(strstr(cohort_last_error(), "sum_exact #1 (fields=100"));
    CU_ASSERT_PTR_NOT_NULL(strstr(cohort_last_error(), "sum_exact #1 (fields=101"));
    cohort_group_free(&group);
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {
        TEST(any_number_of_terms_and_fields_matches_mpfr),
        TEST(ranks_may_have_any_floating_point_modes),
        TEST(special_values_meet_across_ranks),
        TEST(fields_may_overlap_and_sums_may_lie_between_them),
        TEST(bad_arguments_are_named_and_the_group_lives_on),
        TEST(ranks_that_differ_in_fields_are_reported),
    };
    return job_run(tests, COUNT_OF(tests), argc, argv);
}
