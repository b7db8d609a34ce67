/* A large allreduce over several nodes, of which the smallest has two ranks. */
#include "support/interpose.h"
#include "trial.h"

#include <stdlib.h>

enum { COUNT = 1 << 20, OWNERS = 2 };

static struct {
    const int *result;
    long elements;
    int starts, starts_before_result, barriers;
} seen;

static void note_start(int count)
{
    seen.elements += count;
    seen.starts++;
    seen.starts_before_result += seen.result && *seen.result == 0;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
INTERPOSE(PMPI_Iallreduce,
          (const void *s, void *r, int n, MPI_Datatype t, MPI_Op o, MPI_Comm c, MPI_Request *q),
          note_start(n), s, r, n, t, o, c, q)

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
INTERPOSE(PMPI_Barrier, (MPI_Comm c), seen.barriers++, c)
INTERPOSE(PMPI_Ibarrier, (MPI_Comm c, MPI_Request *q), seen.barriers++, c, q)
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

static void each_rank_carries_a_share_while_the_others_are_under_way(void)
{
    int *ones = allocate(2 * (size_t)COUNT, sizeof *ones), *sums = ones + COUNT;
    for (int i = 0; i < COUNT; i++)
        ones[i] = 1;
    seen.result = sums;
    seen.elements = seen.starts = seen.starts_before_result = seen.barriers = 0;
    EXPECT_OK(cohort_allreduce(ones, sums, COUNT, COHORT_I32, COHORT_SUM, world, cohort_now()));
    seen.result = NULL;
    EXPECT(sums[0] == world_size && sums[COUNT - 1] == world_size);
    const bool is_owner = cohort_local_rank(world) < OWNERS;
    EXPECT_EQUAL(seen.elements, is_owner ? COUNT / OWNERS : 0);
    /* Its first slice starts before the node has any result, and the later ones after. */
    EXPECT_EQUAL(seen.starts_before_result, is_owner);
    EXPECT(!is_owner || seen.starts > 1);
    /* A rank that may go on to wait for its GPU must have nothing left to send. */
    EXPECT_EQUAL(seen.barriers, is_owner && cohort_device(world) >= 0);
    free(ones);
}

static void any_type_op_and_size_matches_the_formula(void)
{
    struct team team = team_make("thresholds=slice:1K");
    struct plan plan = plan_for(ALLREDUCE, 0, NOW, HOST);
    for (plan.type = types; plan.type < types + TYPE_COUNT; plan.type++)
        for (plan.op = COHORT_SUM; plan.op <= COHORT_BXOR; plan.op++) {
            plan.seed = mix(plan.seed, 1);
            plan.count = (2040 + plan.seed % (plan.seed % 16 ? 9000 : 1500000)) / plan.type->size;
            plan.in_place = plan.seed >> 20 & 1;
            plan.unaligned = plan.seed >> 21 & 1;
            trial_run(&team, &plan);
        }
    team_free(&team);
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {
        TEST(each_rank_carries_a_share_while_the_others_are_under_way),
        TEST(any_type_op_and_size_matches_the_formula)};
    return RUN_IN_WORLD(tests, argc, argv);
}
