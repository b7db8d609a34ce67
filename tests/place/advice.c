/* The warnings of cohort-info --check, from made-up figures. */
#include "tools/info/check/advice.h"

#include "support/suite.h"

#include <string.h>

static const struct core_share roomy[] = {{2, 1}, {2, 1}, {8, 4}};

/* For a job of three ranks. A time of 0 stands for a route that was skipped. */
static const struct results *advised(int nodes, double staged, double nccl,
                                     const struct core_share *shares)
{
    static struct results results;
    results = (struct results){.rank_count = 3, .node_count = nodes, .count = 2};
    results.at[0] =
        (struct result){"allreduce", "staged", staged > 0 ? PASSED : SKIPPED, .seconds = staged};
    results.at[1] =
        (struct result){"allreduce", "nccl", nccl > 0 ? PASSED : SKIPPED, .seconds = nccl};
    advise(&results, shares);
    return &results;
}

static void nccl_that_is_faster_or_about_as_fast_gets_no_warning(void)
{
    CU_ASSERT_EQUAL(advised(2, 1e-3, 1e-4, roomy)->warning_count, 0);
    CU_ASSERT_EQUAL(advised(2, 1e-3, 1.1e-3, roomy)->warning_count, 0);
    CU_ASSERT_EQUAL(advised(2, 0, 1e-3, roomy)->warning_count, 0);
}

static void slow_nccl_gets_the_remedy_for_its_number_of_nodes(void)
{
    const char *warning = advised(2, 1e-3, 4e-3, roomy)->warnings[0];
    CU_ASSERT(strstr(warning, "4.0 times") && strstr(warning, "TCP"));
    warning = advised(1, 1e-3, 4e-3, roomy)->warnings[0];
    CU_ASSERT(strstr(warning, "--gpu-bind=none") && !strstr(warning, "TCP"));
}

static void ranks_with_under_two_cores_each_are_named_only_if_nccl_runs(void)
{
    static const struct core_share cramped[] = {{1, 1}, {0, 0}, {4, 3}};
    const char *warning = advised(1, 1e-3, 1e-4, cramped)->warnings[0];
    CU_ASSERT(strstr(warning, "on ranks 0,2,") && strstr(warning, "--cpus-per-task"));
    CU_ASSERT_EQUAL(advised(1, 1e-3, 0, cramped)->warning_count, 0);
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {
        TEST(nccl_that_is_faster_or_about_as_fast_gets_no_warning),
        TEST(slow_nccl_gets_the_remedy_for_its_number_of_nodes),
        TEST(ranks_with_under_two_cores_each_are_named_only_if_nccl_runs),
    };
    return SUITE_RUN(tests, argc, argv);
}
