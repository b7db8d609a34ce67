/* Plans that are used wrongly, on three ranks. */
#include "collectives/harness.h"

static cohort_plan *plan;
static double data[64];

static cohort_status add_sum(size_t from, size_t to, size_t count, cohort_op op)
{
    return cohort_allreduce(data + from, data + to, count, COHORT_F64, op, world,
                            cohort_planned(&plan));
}

static void add_message(int from, int to, int tag, size_t sent, size_t expected)
{
    static size_t used;
    const cohort_outgoing send = {data, sent, to, tag};
    const cohort_incoming recv = {data + 8 + used++ % 7 * 8, expected, from, tag};
    EXPECT_OK(cohort_exchange(&send, world_rank == from, &recv, world_rank == to, COHORT_F64, world,
                              cohort_planned(&plan)));
}

/* The group must still work, with all ranks at the same call. */
static void free_plan(void)
{
    int ranks = 1;
    EXPECT_OK(cohort_plan_free(&plan));
    EXPECT_OK(cohort_allreduce(&ranks, &ranks, 1, COHORT_I32, COHORT_SUM, world, cohort_now()));
    EXPECT_EQUAL(ranks, world_size);
}

#define EXPECT_BAD_COMMIT(...) (EXPECT_REFUSED(cohort_plan_commit(plan), __VA_ARGS__), free_plan())

/* ---- Adding ---- */

static void a_refused_call_leaves_the_plan_and_the_group_as_they_were(void)
{
    const cohort_outgoing sends[] = {{data, 1, 1, 0}, {data, 1, 77, 0}};
    if (world_rank == 0) {
        EXPECT_REFUSED(add_sum(0, 1, 1, COHORT_BAND), "allreduce", "COHORT_BAND");
        EXPECT(plan == NULL);
    }
    EXPECT_OK(add_sum(0, 1, 1, COHORT_SUM));
    if (world_rank == 0) {
        EXPECT_REFUSED(add_sum(2, 3, 2, COHORT_SUM), "overlap");
        EXPECT_REFUSED(cohort_exchange(sends, 2, NULL, 0, COHORT_F64, world, cohort_planned(&plan)),
                       "sends[1].peer is 77");
        EXPECT_REFUSED(cohort_barrier(world, cohort_planned(NULL)), "cohort_planned(NULL)");
    }
    data[0] = 2;
    EXPECT_OK(cohort_plan_commit(plan));
    EXPECT_OK(cohort_plan_run(plan, cohort_now()));
    EXPECT(data[1] == 2 * world_size);
    free_plan();
}

static void a_plan_keeps_to_one_group(void)
{
    struct team team = team_make("name=other");
    EXPECT_OK(cohort_barrier(team.group, cohort_planned(&plan)));
    EXPECT_REFUSED(cohort_barrier(world, cohort_planned(&plan)),
                   "already has calls on group \"other\"");
    free_plan();
    team_free(&team);
}

static void calls_out_of_turn_are_refused(void)
{
    cohort_plan *outer = NULL;
    cohort_request *first = NULL, *second = NULL;
    EXPECT_REFUSED(cohort_plan_commit(NULL), "plan is NULL");
    EXPECT_REFUSED(cohort_plan_run(NULL, cohort_now()), "plan is NULL");
    EXPECT_REFUSED(cohort_plan_free(NULL), "plan is NULL");
    EXPECT_OK(cohort_plan_free(&plan));
    EXPECT_OK(add_sum(0, 1, 1, COHORT_SUM));
    EXPECT_REFUSED(cohort_plan_run(plan, cohort_now()), "not committed");
    EXPECT_OK(cohort_plan_commit(plan));
    EXPECT_REFUSED(cohort_plan_commit(plan), "committed already");
    EXPECT_REFUSED(add_sum(2, 3, 1, COHORT_SUM), "takes no more calls");
    EXPECT_REFUSED(cohort_plan_run(plan, cohort_planned(&outer)), "inside a plan");
    EXPECT(outer == NULL);
    EXPECT_REFUSED(cohort_plan_run(plan, cohort_on_stream(NULL)), "cohort_on_stream");
    EXPECT_OK(cohort_plan_run(plan, cohort_later(&first)));
    EXPECT_REFUSED(cohort_plan_run(plan, cohort_later(&second)), "still pending");
    EXPECT_REFUSED(cohort_plan_run(plan, cohort_now()), "still pending");
    EXPECT_OK(cohort_wait(&first));
    EXPECT_OK(cohort_plan_run(plan, cohort_now()));
    free_plan();
}

static void an_exact_sum_cannot_be_deferred(void)
{
    cohort_request *request = NULL;
    EXPECT_OK(cohort_barrier(world, cohort_planned(&plan)));
    EXPECT_OK(cohort_sum_exact(data, 4, 4, 1, data + 4, world, cohort_planned(&plan)));
    EXPECT_OK(cohort_plan_commit(plan));
    EXPECT_ERROR(cohort_plan_run(plan, cohort_later(&request)), COHORT_ERR_UNSUPPORTED,
                 "call 2 is an exact sum");
    free_plan();
}

/* ---- Committing ---- */

static void calls_that_depend_on_each_other_are_named(void)
{
    EXPECT_OK(add_sum(0, 4, 4, COHORT_SUM));
    EXPECT_OK(add_sum(0, 8, 4, COHORT_MAX));
    EXPECT_OK(add_sum(world_rank == 1 ? 11 : 12, 20, 2, COHORT_SUM));
    EXPECT_BAD_COMMIT("rank 1", "call 2 (allreduce) writes", "call 3 (allreduce) reads");

    EXPECT_OK(add_sum(0, 4, 4, COHORT_SUM));
    EXPECT_OK(cohort_recv(data + 7, 1, COHORT_F64, 0, world, cohort_planned(&plan)));
    EXPECT_BAD_COMMIT("call 1 (allreduce) writes", "call 2 (recv) writes too");

    /* The second call's own input reaches farther than the first's, which starts before or after
     * it, and which it overwrites. */
    for (size_t from = 0; from <= 2; from += 2) {
        EXPECT_OK(add_sum(world_rank == 1 ? from : 30, 20, 4, COHORT_SUM));
        EXPECT_OK(cohort_reduce_scatter(data + 1, data + 1 + 2 * (size_t)world_rank, 2, COHORT_F64,
                                        COHORT_SUM, world, cohort_planned(&plan)));
        EXPECT_BAD_COMMIT("call 2 (reduce_scatter) writes", "call 1 (allreduce) reads");
    }
}

static void a_halo_depends_only_on_the_points_that_it_uses(void)
{
    const cohort_axis axis = {8 * (size_t)world_rank, 8, 1, 0, 1};
    void *fields[] = {data};
    cohort_halo *halo = NULL;
    EXPECT_OK(cohort_halo_grid(&axis, 1, COHORT_STAR, 1, COHORT_F64, world, &halo));
    EXPECT_OK(cohort_halo_update(fields, 1, halo, cohort_planned(&plan)));
    EXPECT_OK(add_sum(1, 20, 8, COHORT_SUM));
    EXPECT_OK(cohort_plan_commit(plan));
    free_plan();

    EXPECT_OK(cohort_halo_update(fields, 1, halo, cohort_planned(&plan)));
    EXPECT_OK(cohort_halo_reduce(fields, 1, COHORT_SUM, halo, cohort_planned(&plan)));
    EXPECT_BAD_COMMIT("(halo_update)", "(halo_reduce)");
    EXPECT_OK(cohort_halo_free(&halo));
}

static void collectives_that_differ_are_named(void)
{
    add_message(0, 1, 0, 1, 1);
    EXPECT_OK(add_sum(0, 1, 1, COHORT_SUM));
    EXPECT_OK(add_sum(0, 2, world_rank == 2 ? 2 : 1, COHORT_MIN));
    EXPECT_BAD_COMMIT("collective 2", "rank 0 added allreduce (count=1, type=F64, op=MIN)",
                      "rank 2 added allreduce (count=2, type=F64, op=MIN)");

    EXPECT_OK(add_sum(0, 1, 1, COHORT_SUM));
    if (world_rank == 1)
        EXPECT_OK(cohort_barrier(world, cohort_planned(&plan)));
    EXPECT_BAD_COMMIT("collective 2", "rank 0 added none", "rank 1 added barrier");
}

static void messages_that_do_not_match_are_named(void)
{
    add_message(0, 1, 5, 2, 2);
    add_message(2, 1, 70000, 3, 4);
    EXPECT_BAD_COMMIT("tag 70000 from rank 2 to rank 1", "rank 2 sends 3 of F64",
                      "rank 1 receives 4 of F64");

    add_message(1, 0, -4, 2, 0);
    EXPECT_BAD_COMMIT("tag -4", "rank 1 sends 2 of F64", "rank 0 receives nothing");

    add_message(1, 2, 9, 1, 1);
    add_message(1, 2, 9, 0, 1);
    EXPECT_BAD_COMMIT("message 2 with tag 9", "rank 1 sends nothing", "rank 2 receives 1 of F64");

    /* Equal tags match in order, even if another order would fit. */
    add_message(0, 2, 1, 1, 2);
    add_message(0, 2, 1, 2, 1);
    EXPECT_BAD_COMMIT("tag 1", "rank 0 sends 1 of F64", "rank 2 receives 2 of F64");
}

static void uneven_blocks_that_do_not_match_are_named(void)
{
    const size_t counts[] = {1, 2, 3};
    EXPECT_OK(cohort_gatherv(data, world_rank == 0 ? 1 : 2, data + 8, counts, NULL, COHORT_F64, 0,
                             world, cohort_planned(&plan)));
    EXPECT_BAD_COMMIT("collective 1", "rank 2 sends 2 of F64", "rank 0 receives 3 of F64");
}

static void a_plan_can_be_mended_after_a_failed_commit(void)
{
    add_message(0, 1, 0, 1, 0);
    EXPECT_REFUSED(cohort_plan_commit(plan), "receives nothing");
    if (world_rank == 1)
        EXPECT_OK(cohort_recv(data + 1, 1, COHORT_F64, 0, world, cohort_planned(&plan)));
    EXPECT_OK(cohort_plan_commit(plan));
    data[0] = data[1] = 40 + world_rank;
    EXPECT_OK(cohort_plan_run(plan, cohort_now()));
    EXPECT(data[1] == (world_rank == 2 ? 42 : 40));
    free_plan();
}

/* ---- Running ---- */

static void ranks_that_run_different_plans_are_a_mismatch(void)
{
    struct team team = team_make("");
    cohort_plan *plans[2] = {NULL, NULL};
    for (int i = 0; i < 2; i++) {
        EXPECT_OK(cohort_barrier(team.group, cohort_planned(&plans[i])));
        EXPECT_OK(cohort_plan_commit(plans[i]));
    }
    EXPECT_ERROR(cohort_plan_run(plans[world_rank == 1], cohort_now()), COHORT_ERR_MISMATCH,
                 "plan_run");
    EXPECT_OK(cohort_plan_free(&plans[0]));
    cohort_group_free(&team.group);
}

/* Only the ranks beside the odd one are sure to see it. */
static void different_plans_of_like_messages_are_a_mismatch(void)
{
    struct team team = team_make("");
    cohort_plan *plans[2] = {NULL, NULL};
    int sent = 0, got = 0;
    const cohort_outgoing send = {&sent, 1, (world_rank + world_size - 1) % world_size, 0};
    const cohort_incoming recv = {&got, 1, (world_rank + 1) % world_size, 0};
    for (int i = 0; i < 2; i++) {
        EXPECT_OK(
            cohort_exchange(&send, 1, &recv, 1, COHORT_I32, team.group, cohort_planned(&plans[i])));
        EXPECT_OK(cohort_plan_commit(plans[i]));
    }
    const cohort_status status = cohort_plan_run(plans[world_rank == 1], cohort_now());
    if (world_rank <= 1)
        EXPECT_ERROR(status, COHORT_ERR_MISMATCH, "different plans");
    MPI_Barrier(MPI_COMM_WORLD);
    cohort_group_free(&team.group);
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {
        TEST(a_refused_call_leaves_the_plan_and_the_group_as_they_were),
        TEST(a_plan_keeps_to_one_group),
        TEST(calls_out_of_turn_are_refused),
        TEST(an_exact_sum_cannot_be_deferred),
        TEST(calls_that_depend_on_each_other_are_named),
        TEST(a_halo_depends_only_on_the_points_that_it_uses),
        TEST(collectives_that_differ_are_named),
        TEST(messages_that_do_not_match_are_named),
        TEST(uneven_blocks_that_do_not_match_are_named),
        TEST(a_plan_can_be_mended_after_a_failed_commit),
        TEST(ranks_that_run_different_plans_are_a_mismatch),
        TEST(different_plans_of_like_messages_are_a_mismatch),
    };
    return RUN_IN_WORLD(tests, argc, argv);
}
