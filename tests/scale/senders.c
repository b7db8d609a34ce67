/* cohort_find_senders with six neighbours, who send back what they get. */
#include "counts.h"
#include "job.h"
#include "support/suite.h"

enum { NEIGHBOURS = 6 };

static void find_senders_costs_what_the_neighbours_cost(void)
{
    uint64_t first_steps = 0;
    for (int ranks = FEWEST_RANKS; ranks <= MAX_RANKS; ranks *= 10) {
        cohort_outgoing sends[NEIGHBOURS];
        for (int i = 0; i < NEIGHBOURS; i++)
            sends[i] = (cohort_outgoing){NULL, 1 + (size_t)i, ranks - 1 - i * (ranks / 7), i};
        cohort_group *world = job_start(ranks, FULL_NODE, "");
        cohort_incoming *recvs = NULL;
        int count = 0;
        steps = job.bytes = 0;
        CU_ASSERT_FALSE(cohort_find_senders(sends, NEIGHBOURS, &recvs, &count, world));
        note("find_senders with 6 neighbours, steps", ranks, (double)steps);
        note("find_senders, bytes in collectives", ranks, (double)job.bytes);
        first_steps = first_steps ? first_steps : steps;
        /* The sort by rank takes one more pass for each 6 bits of a rank. */
        CU_ASSERT(steps > 0 && steps <= first_steps * 3 / 2);
        CU_ASSERT_EQUAL(job.bytes, sizeof(int));
        CU_ASSERT_EQUAL_FATAL(count, NEIGHBOURS);
        for (int i = 0; i < NEIGHBOURS; i++) {
            const cohort_outgoing *sent = &sends[NEIGHBOURS - 1 - i];
            CU_ASSERT(recvs[i].peer == sent->peer && recvs[i].count == sent->count);
        }
        job_end(world);
    }
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {TEST(find_senders_costs_what_the_neighbours_cost)};
    return SUITE_RUN(tests, argc, argv);
}
