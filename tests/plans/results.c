/* Plans on host memory give what their calls would. */
#include "batch.h"
#include "line.h"

static const char *const settings[] = {"", "shm=off"};

static void commit_and_run(struct batch *batch)
{
    EXPECT_OK(cohort_plan_commit(batch->plan));
    for (int run = 0; run < 4; run++)
        batch_run(batch, run % 2 ? LATER : NOW);
}

static void every_collective_runs_in_one_plan(void)
{
    static const size_t counts[] = {0, 3, 700, 20000};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        struct team team = team_make(settings[i]);
        struct batch batch = {.team = &team};
        for (size_t j = 0; j < COUNT_OF(counts); j++)
            batch_add_each(&batch, counts[j], HOST);
        commit_and_run(&batch);
        batch_free(&batch);
        team_free(&team);
    }
}

static void add_each_type_and_op(struct batch *batch, size_t count)
{
    for (int i = 0; i < 2 * TYPE_COUNT; i++)
        for (cohort_op op = COHORT_SUM; op <= COHORT_BXOR; op++) {
            struct plan call = plan_for(i < TYPE_COUNT ? ALLREDUCE : REDUCE, count, NOW, HOST);
            call.type = &types[i % TYPE_COUNT];
            call.op = op;
            call.seed = mix((uint64_t)i, op);
            call.root = (int)(call.seed % (uint64_t)world_size);
            call.in_place = call.seed >> 8 & 1;
            call.unaligned = call.seed >> 9 & 1;
            batch_add(batch, call);
        }
}

/* One element of each fits a single post, and 40 do not. */
static void small_reductions_of_every_type_and_op_are_fused(void)
{
    for (size_t i = 0; i < 2 * COUNT_OF(settings); i++) {
        struct team team = team_make(settings[i / 2]);
        struct batch batch = {.team = &team};
        add_each_type_and_op(&batch, i % 2 ? 40 : 1);
        commit_and_run(&batch);
        if (!team.spans_nodes && i % 2 == 0)
            EXPECT_ROUTE(team.group, team.shm ? "shm" : "mpi");
        batch_free(&batch);
        team_free(&team);
    }
}

/* ---- What the library asks of MPI ---- */

static long reductions_in_mpi;

int PMPI_Iallreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                    MPI_Comm comm, MPI_Request *request)
{
    /* MPI_Iallreduce is another name for the same code. */
    reductions_in_mpi++;
    return MPI_Iallreduce(sendbuf, recvbuf, count, datatype, op, comm, request);
}

static void mpi_runs_at_most_one_reduction_for_each_type_and_op(void)
{
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        struct team team = team_make(settings[i]);
        struct batch batch = {.team = &team};
        for (size_t count = 1; count <= 9; count++) {
            struct plan call = plan_for(count == 5 ? BARRIER : ALLREDUCE, count, NOW, HOST);
            call.op = count % 2 ? COHORT_SUM : COHORT_MAX;
            batch_add(&batch, call);
        }
        EXPECT_OK(cohort_plan_commit(batch.plan));
        reductions_in_mpi = 0;
        batch_run(&batch, LATER);
        EXPECT_EQUAL(reductions_in_mpi, team.shm && !team.spans_nodes ? 0 : 2);
        batch_free(&batch);
        team_free(&team);
    }
}

/* ---- Other calls ---- */

static void a_barrier_holds_every_rank(void)
{
    for (size_t i = 0; i < COUNT_OF(settings) && world_size > 1; i++) {
        struct team team = team_make(settings[i]);
        cohort_plan *plan = NULL;
        cohort_request *request = NULL;
        int done = 0;
        EXPECT_OK(cohort_barrier(team.group, cohort_planned(&plan)));
        EXPECT_OK(cohort_plan_commit(plan));
        if (world_rank == 0)
            MPI_Barrier(MPI_COMM_WORLD);
        EXPECT_OK(cohort_plan_run(plan, cohort_later(&request)));
        for (int test = 0; world_rank > 0 && test < 20; test++)
            EXPECT(cohort_test(&request, &done) == COHORT_OK && !done);
        if (world_rank > 0)
            MPI_Barrier(MPI_COMM_WORLD);
        EXPECT_OK(cohort_wait(&request));
        team_free(&team);
    }
}

static void halos_run_beside_other_calls_and_outlive_their_handles(void)
{
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        struct team team = team_make(settings[i]);
        struct batch batch = {.team = &team};
        batch_add_each(&batch, 5, HOST);
        struct line line = line_add(&team, HOST, &batch.plan);
        EXPECT_OK(cohort_plan_commit(batch.plan));
        for (enum timing timing = NOW; timing <= LATER; timing++) {
            line_load(&line, NULL);
            batch_run(&batch, timing);
            line_check(&line, NULL);
        }
        /* The group frees the first plan, and its halo. */
        if (i == 0) {
            team_free(&team);
            batch.plan = NULL;
        }
        batch_free(&batch);
        line_free(&line);
        team_free(&team);
    }
}

static void an_exact_sum_is_exact(void)
{
    double terms[] = {1e100, 1, -1e100, 0, 0.5, 0.25, 0.25}, sums[2];
    cohort_plan *plan = NULL;
    EXPECT_OK(cohort_sum_exact(terms, 3, 4, 2, sums, world, cohort_planned(&plan)));
    EXPECT_OK(cohort_plan_commit(plan));
    for (int run = 1; run <= 2; run++) {
        terms[1] = run;
        run_and_wait(plan, NOW);
        EXPECT(sums[0] == run * world_size && sums[1] == world_size);
    }
    EXPECT_OK(cohort_plan_free(&plan));
}

/* The receives are added in another order and in other calls than the sends. An ordinary message
 * is under way meanwhile, which the plan's receives must leave alone. */
static void messages_match_by_peer_and_tag_across_calls(void)
{
    const int above = (world_rank + 1) % world_size;
    const int below = (world_rank + world_size - 1) % world_size;
    int out[5], in[5] = {0};
    cohort_plan *plan = NULL;
    const cohort_when planned = cohort_planned(&plan);
    const cohort_outgoing sends[] = {{&out[0], 1, above, 7},
                                     {&out[1], 1, above, -3},
                                     {NULL, 9, COHORT_NO_PEER, 7},
                                     {&out[2], 1, above, 7}};
    const cohort_incoming recvs[] = {
        {&in[0], 1, below, 7}, {&in[2], 1, below, 7}, {&in[1], 1, below, -3}};
    EXPECT_OK(cohort_recv(&in[3], 1, COHORT_I32, below, world, planned));
    EXPECT_OK(cohort_exchange(sends, 4, recvs, 1, COHORT_I32, world, planned));
    if (world_rank == 0)
        EXPECT_OK(cohort_exchange(NULL, 0, NULL, 0, COHORT_I32, world, planned));
    EXPECT_OK(cohort_exchange(NULL, 0, recvs + 1, 2, COHORT_I32, world, planned));
    EXPECT_OK(cohort_send(&out[3], 1, COHORT_I32, above, world, planned));
    EXPECT_OK(cohort_plan_commit(plan));
    for (int run = 0; run < 2; run++) {
        cohort_request *request = NULL;
        for (int i = 0; i < 5; i++)
            out[i] = 100 * world_rank + 10 * run + i;
        EXPECT_OK(cohort_send(&out[4], 1, COHORT_I32, above, world, cohort_later(&request)));
        run_and_wait(plan, run ? LATER : NOW);
        EXPECT_OK(cohort_recv(&in[4], 1, COHORT_I32, below, world, cohort_now()));
        EXPECT_OK(cohort_wait(&request));
        for (int i = 0; i < 5; i++)
            EXPECT_EQUAL(in[i], 100 * below + 10 * run + i);
    }
    EXPECT_OK(cohort_plan_free(&plan));
}

static void peers_finish_a_deferred_run_while_a_rank_sits_in_mpi(void)
{
    const struct team team = team_of(world, "");
    struct batch batch = {.team = &team};
    batch_add_each(&batch, 2, HOST);
    batch_add_each(&batch, 50000, HOST);
    struct line line = line_add(&team, HOST, &batch.plan);
    line_load(&line, NULL);
    EXPECT_OK(cohort_plan_commit(batch.plan));
    cohort_request *request = NULL;
    EXPECT_OK(cohort_plan_run(batch.plan, cohort_later(&request)));
    if (world_rank > 0)
        EXPECT_OK(cohort_wait(&request));
    MPI_Barrier(MPI_COMM_WORLD);
    /* On rank 0 the free completes the run, and the request stays valid. */
    EXPECT_OK(cohort_plan_free(&batch.plan));
    for (int i = 0; i < batch.count; i++)
        trial_check(batch.trials[i]);
    line_check(&line, NULL);
    EXPECT_OK(cohort_wait(&request));
    batch_free(&batch);
    line_free(&line);
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {
        TEST(every_collective_runs_in_one_plan),
        TEST(small_reductions_of_every_type_and_op_are_fused),
        TEST(mpi_runs_at_most_one_reduction_for_each_type_and_op),
        TEST(a_barrier_holds_every_rank),
        TEST(halos_run_beside_other_calls_and_outlive_their_handles),
        TEST(an_exact_sum_is_exact),
        TEST(messages_match_by_peer_and_tag_across_calls),
        TEST(peers_finish_a_deferred_run_while_a_rank_sits_in_mpi),
    };
    return RUN_IN_WORLD(tests, argc, argv);
}
