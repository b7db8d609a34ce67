#include "host/contest.h"
#include "support/suite.h"

/* How many of `calls` went to MPI. */
static int play(struct contest *contest, int calls, double shm_cost, double mpi_cost)
{
    int by_mpi = 0;
    for (int call = 0; call < calls; call++) {
        const bool is_timed = contest_is_on(contest);
        const bool uses_mpi = contest_picks_mpi(contest);
        by_mpi += uses_mpi;
        if (is_timed)
            contest_note(contest, uses_mpi ? mpi_cost : shm_cost);
    }
    return by_mpi;
}

static void the_faster_route_gets_nearly_all_calls_even_after_a_change(void)
{
    struct contest contest = {0};
    CU_ASSERT(play(&contest, 10000, 1, 1.1) < 100);
    play(&contest, 1100, 1.1, 1);
    CU_ASSERT(play(&contest, 10000, 1.1, 1) > 9900);
    play(&contest, 1100, 1, 1.1);
    CU_ASSERT(play(&contest, 10000, 1, 1.1) < 100);
}

static void one_slow_call_decides_nothing(void)
{
    for (int slow = 0; slow < CONTEST_LAPS; slow++) {
        struct contest contest = {0};
        for (int call = 0; call < 2 * CONTEST_LAPS; call++)
            play(&contest, 1, call == slow ? 100 : 1, 2);
        CU_ASSERT_FALSE(contest_picks_mpi(&contest));
    }
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {
        TEST(the_faster_route_gets_nearly_all_calls_even_after_a_change),
        TEST(one_slow_call_decides_nothing)};
    return SUITE_RUN(tests, argc, argv);
}
