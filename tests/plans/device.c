/* Plans on device memory. */
#include "batch.h"
#include "line.h"

#include "gpusim/gpusim.h"

static void run_with_line(struct batch *batch, const struct line *line, enum timing timing)
{
    void *stream = timing == ON_STREAM ? test_stream() : NULL;
    line_load(line, stream);
    batch_run(batch, timing);
    line_check(line, stream);
}

/* Scans are staged even where NCCL takes the rest. */
static void device_calls_run_in_any_when(void)
{
    static const char *const settings[] = {"log=error", "backend=mpi"};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        struct team team = team_make(settings[i]);
        struct batch batch = {.team = &team};
        batch_add_each(&batch, 0, DEVICE);
        batch_add_each(&batch, i ? 70000 : 50, DEVICE);
        struct line line = line_add(&team, DEVICE, &batch.plan);
        EXPECT_OK(cohort_plan_commit(batch.plan));
        for (enum timing timing = NOW; timing <= ON_STREAM; timing++) {
            run_with_line(&batch, &line, timing);
            EXPECT_ROUTE(team.group, "staged");
        }
        batch_free(&batch);
        line_free(&line);
        team_free(&team);
    }
}

static void host_and_device_calls_mix(void)
{
    struct team team = team_make("log=error");
    struct batch batch = {.team = &team};
    batch_add_each(&batch, 5, DEVICE);
    batch_add_each(&batch, 6, HOST);
    batch_add_each(&batch, 7, MIXED);
    struct line on_host = line_add(&team, HOST, &batch.plan);
    struct line on_device = line_add(&team, DEVICE, &batch.plan);
    EXPECT_OK(cohort_plan_commit(batch.plan));
    for (enum timing timing = NOW; timing <= LATER; timing++) {
        line_load(&on_host, NULL);
        run_with_line(&batch, &on_device, timing);
        line_check(&on_host, NULL);
    }
    EXPECT_REFUSED(cohort_plan_run(batch.plan, cohort_on_stream(test_stream())), "the plan's call",
                   "is host memory");
    batch_free(&batch);
    line_free(&on_host);
    line_free(&on_device);
    team_free(&team);
}

/* ---- Where NCCL takes all of it ---- */

static struct line add_all_for_nccl(struct batch *batch, enum memory memory)
{
    for (enum collective collective = 0; collective < COLLECTIVE_COUNT; collective++)
        if (collective != SCAN && collective != EXSCAN)
            batch_add(batch, plan_for(collective, 300, NOW, memory));
    const struct line line = line_add(batch->team, memory, &batch->plan);
    EXPECT_OK(cohort_plan_commit(batch->plan));
    return line;
}

static long costly_calls(void)
{
    return gpusim_calls("cudaMalloc") + gpusim_calls("cudaHostAlloc") +
           gpusim_calls("cudaEventCreate") + gpusim_calls("cudaPointerGetAttributes");
}

static void a_run_is_one_nccl_group_and_asks_nothing_again(void)
{
    const struct team team = team_of(world, "");
    struct batch batch = {.team = &team};
    struct line line = add_all_for_nccl(&batch, DEVICE);
    for (enum timing timing = NOW; timing <= ON_STREAM; timing++) {
        run_with_line(&batch, &line, timing);
        EXPECT_ROUTE(world, "nccl");
        const long groups = gpusim_calls("ncclGroupEnd"), costs = costly_calls();
        const long reductions = gpusim_calls("ncclAllReduce");
        run_and_wait(batch.plan, timing);
        if (!gpusim_present())
            continue;
        EXPECT_EQUAL(gpusim_calls("ncclGroupEnd") - groups, 1);
        EXPECT_EQUAL(costly_calls() - costs, 0);
        /* Only on a stream does the barrier need NCCL. */
        EXPECT_EQUAL(gpusim_calls("ncclAllReduce") - reductions, timing == ON_STREAM ? 2 : 1);
    }
    batch_free(&batch);
    line_free(&line);
}

static void pinned_memory_is_host_memory_except_on_a_stream(void)
{
    const struct team team = team_of(world, "");
    struct batch batch = {.team = &team};
    struct line line = add_all_for_nccl(&batch, PINNED);
    for (enum timing timing = NOW; timing <= ON_STREAM; timing++) {
        const long groups = gpusim_calls("ncclGroupEnd");
        run_with_line(&batch, &line, timing);
        EXPECT_EQUAL(gpusim_calls("ncclGroupEnd") - groups,
                     gpusim_present() && timing == ON_STREAM);
    }
    batch_free(&batch);
    line_free(&line);
}

static void peers_finish_a_first_deferred_run_while_a_rank_sits_in_mpi(void)
{
    struct team team = team_make("");
    struct batch batch = {.team = &team};
    struct line line = add_all_for_nccl(&batch, DEVICE);
    cohort_request *request = NULL;
    line_load(&line, NULL);
    EXPECT_OK(cohort_plan_run(batch.plan, cohort_later(&request)));
    if (world_rank > 0)
        EXPECT_OK(cohort_wait(&request));
    MPI_Barrier(MPI_COMM_WORLD);
    EXPECT_OK(cohort_wait(&request));
    for (int i = 0; i < batch.count; i++)
        trial_check(batch.trials[i]);
    line_check(&line, NULL);
    batch_free(&batch);
    line_free(&line);
    team_free(&team);
}

static void a_graph_replays_a_plan_and_survives_one_that_is_staged(void)
{
    struct team team = team_make("log=error");
    struct batch batch = {.team = &team}, staged = {.team = &team};
    struct line line = add_all_for_nccl(&batch, DEVICE);
    batch_add(&staged, plan_for(SCAN, 4, NOW, DEVICE));
    EXPECT_OK(cohort_plan_commit(staged.plan));
    batch_run(&staged, ON_STREAM);

    cudaGraph_t graph = NULL;
    cudaGraphExec_t executable = NULL;
    REQUIRE_CUDA(cudaStreamBeginCapture(test_stream(), cudaStreamCaptureModeGlobal));
    EXPECT_OK(cohort_plan_run(batch.plan, cohort_on_stream(test_stream())));
    EXPECT_ERROR(cohort_plan_run(staged.plan, cohort_on_stream(test_stream())),
                 COHORT_ERR_UNSUPPORTED, "captur");
    REQUIRE_CUDA(cudaStreamEndCapture(test_stream(), &graph));
    REQUIRE_CUDA(cudaGraphInstantiate(&executable, graph, 0));
    for (int replay = 0; replay < 2; replay++) {
        line_load(&line, test_stream());
        for (int i = 0; i < batch.count; i++) {
            batch.trials[i]->stream = test_stream();
            trial_load(batch.trials[i]);
        }
        REQUIRE_CUDA(cudaGraphLaunch(executable, test_stream()));
        for (int i = 0; i < batch.count; i++)
            trial_check(batch.trials[i]);
        line_check(&line, test_stream());
    }
    REQUIRE_CUDA(cudaGraphExecDestroy(executable));
    REQUIRE_CUDA(cudaGraphDestroy(graph));
    batch_free(&batch);
    batch_free(&staged);
    line_free(&line);
    team_free(&team);
}

/* ---- Single calls ---- */

static void an_exact_sum_is_staged(void)
{
    const double terms[] = {1e100, 3, -1e100};
    double *data = memory_allocate(DEVICE, 4 * sizeof *data), sum = 0;
    cohort_plan *plan = NULL;
    struct team team = team_make("log=error");
    memory_copy(DEVICE, data, terms, sizeof terms, NULL);
    EXPECT_OK(cohort_sum_exact(data, 3, 3, 1, data + 3, team.group, cohort_planned(&plan)));
    EXPECT_OK(cohort_plan_commit(plan));
    run_and_wait(plan, NOW);
    memory_copy(DEVICE, &sum, data + 3, sizeof sum, NULL);
    stream_wait(NULL);
    EXPECT(sum == 3 * world_size);
    team_free(&team);
    memory_free(DEVICE, data);
}

/* The ordinary message is under way first, and must not reach the plan's receive. */
static void staged_messages_keep_apart_from_ordinary_ones(void)
{
    struct team team = team_make("backend=mpi");
    struct batch batch = {.team = &team};
    struct trial ordinary;
    struct plan call = plan_for(EXCHANGE, 9, NOW, DEVICE);
    batch_add(&batch, call);
    EXPECT_OK(cohort_plan_commit(batch.plan));
    call.seed++;
    call.timing = LATER;
    trial_prepare(&ordinary, &team, &call);
    if (world_rank == 0)
        trial_start(&ordinary);
    batch_run(&batch, NOW);
    if (world_rank > 0)
        trial_start(&ordinary);
    trial_check(&ordinary);
    trial_free(&ordinary);
    batch_free(&batch);
    team_free(&team);
}

static void ends_that_differ_in_memory_are_named(void)
{
    if (world_size != 2)
        return;
    const enum memory memory = world_rank == 0 ? DEVICE : HOST;
    void *fields[] = {memory_allocate(memory, 64)};
    cohort_plan *plan = NULL;
    EXPECT_OK(world_rank == 0
                  ? cohort_send(fields[0], 3, COHORT_I32, 1, world, cohort_planned(&plan))
                  : cohort_recv(fields[0], 3, COHORT_I32, 0, world, cohort_planned(&plan)));
    EXPECT_REFUSED(cohort_plan_commit(plan), "tag 0", "rank 0 sends 3 of I32 in device memory",
                   "rank 1 receives 3 of I32 in host memory");
    EXPECT_OK(cohort_plan_free(&plan));

    const cohort_axis axis = {4 * (size_t)world_rank, 4, 1, 0, 0};
    cohort_halo *halo = NULL;
    EXPECT_OK(cohort_halo_grid(&axis, 1, COHORT_STAR, 1, COHORT_I32, world, &halo));
    EXPECT_OK(cohort_halo_update(fields, 1, halo, cohort_planned(&plan)));
    EXPECT_REFUSED(cohort_plan_commit(plan), "rank 1 passed host memory",
                   "rank 0 passed device memory");
    EXPECT_OK(cohort_plan_free(&plan));
    EXPECT_OK(cohort_halo_free(&halo));
    memory_free(memory, fields[0]);
}

static void the_commit_refuses_staging_under_backend_nccl(void)
{
    struct team team = team_make("backend=nccl");
    struct batch batch = {.team = &team};
    batch_add(&batch, plan_for(SCAN, 4, NOW, DEVICE));
    EXPECT_ERROR(cohort_plan_commit(batch.plan), COHORT_ERR_UNSUPPORTED, "scan", "backend=nccl");
    batch_free(&batch);
    team_free(&team);
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {
        TEST(device_calls_run_in_any_when),
        TEST(host_and_device_calls_mix),
        TEST(a_run_is_one_nccl_group_and_asks_nothing_again),
        TEST(pinned_memory_is_host_memory_except_on_a_stream),
        TEST(peers_finish_a_first_deferred_run_while_a_rank_sits_in_mpi),
        TEST(a_graph_replays_a_plan_and_survives_one_that_is_staged),
        TEST(an_exact_sum_is_staged),
        TEST(staged_messages_keep_apart_from_ordinary_ones),
        TEST(ends_that_differ_in_memory_are_named),
        TEST(the_commit_refuses_staging_under_backend_nccl),
    };
    return RUN_IN_WORLD(tests, argc, argv);
}
