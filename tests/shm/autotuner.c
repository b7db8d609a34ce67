#include "host/autotuner.h"
#include "support/suite.h"

/* How many of `calls` went to MPI. */
static int simulate(struct autotuner *autotuner, int calls, double shm_cost, double mpi_cost)
{
    int by_mpi = 0;
    for (int call = 0; call < calls; call++) {
        const bool is_timed = autotuner_wants_timing(autotuner);
        const bool uses_mpi = autotuner_pick(autotuner, 2) == 1;
        by_mpi += uses_mpi;
        if (is_timed)
            autotuner_note(autotuner, 2, uses_mpi ? mpi_cost : shm_cost);
    }
    return by_mpi;
}

static void the_faster_route_gets_nearly_all_calls_even_after_a_change(void)
{
    struct autotuner autotuner = {0};
    CU_ASSERT(simulate(&autotuner, 10000, 1, 1.1) < 100);
    simulate(&autotuner, 1100, 1.1, 1);
    CU_ASSERT(simulate(&autotuner, 10000, 1.1, 1) > 9900);
    simulate(&autotuner, 1100, 1, 1.1);
    CU_ASSERT(simulate(&autotuner, 10000, 1, 1.1) < 100);
}

static void one_slow_call_decides_nothing(void)
{
    for (int slow = 0; slow < TIMED_CALLS; slow++) {
        struct autotuner autotuner = {0};
        for (int call = 0; call < 2 * TIMED_CALLS; call++)
            simulate(&autotuner, 1, call == slow ? 100 : 1, 2);
        CU_ASSERT_EQUAL(autotuner_pick(&autotuner, 2), 0);
    }
}

static void the_fastest_of_three_ways_wins(void)
{
    struct autotuner autotuner = {0};
    for (unsigned fastest = 3; fastest-- > 0;) {
        int wins = 0;
        for (int call = 0; call < 10000; call++) {
            const bool is_timed = autotuner_wants_timing(&autotuner);
            const unsigned way = autotuner_pick(&autotuner, 3);
            wins += way == fastest;
            if (is_timed)
                autotuner_note(&autotuner, 3, way == fastest ? 1 : 2 + way);
        }
        CU_ASSERT(wins > 8800);
    }
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {
        TEST(the_faster_route_gets_nearly_all_calls_even_after_a_change),
        TEST(one_slow_call_decides_nothing), TEST(the_fastest_of_three_ways_wins)};
    return SUITE_RUN(tests, argc, argv);
}
