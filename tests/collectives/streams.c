/* What is promised of device buffers beyond their results. Needs two ranks or more, with NCCL. */
#include "trial.h"

#include "gpusim/gpusim.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* Holds up a stream until it is opened, or for `milliseconds` at most. */
struct gate {
    atomic_bool open, timed_out;
    int milliseconds;
};

static void stand_at(void *pointer)
{
    struct gate *gate = pointer;
    for (int waited = 0; !gate->open && waited < gate->milliseconds; waited++)
        sleep_microseconds(1000);
    gate->timed_out = !gate->open;
}

/* The inputs are spoilt, and then restored by copies that wait on the stream behind a gate. */
static void run_with_late_inputs(const struct team *team, const struct plan *plan, void *stream)
{
    struct trial trial;
    trial_prepare(&trial, team, plan);
    stream_wait(trial.stream);
    void *pinned[2] = {NULL, NULL};
    const int buffer_count = trial.buffer_count;
    for (int i = 0; i < buffer_count; i++) {
        const struct buffer *buffer = &trial.buffers[i];
        pinned[i] = memory_allocate(PINNED, buffer->bytes + 1);
        memcpy(pinned[i], buffer->before, buffer->bytes);
        REQUIRE_CUDA(cudaMemsetAsync(buffer->data, 0, buffer->bytes, stream));
    }
    stream_wait(stream);
    struct gate gate = {.milliseconds = 3};
    REQUIRE_CUDA(cudaLaunchHostFunc(stream, stand_at, &gate));
    for (int i = 0; i < buffer_count; i++)
        memory_copy(DEVICE, trial.buffers[i].data, pinned[i], trial.buffers[i].bytes, stream);
    trial.stream = stream;
    trial_start(&trial);
    trial_check(&trial);
    stream_wait(stream);
    trial_free(&trial);
    for (int i = 0; i < buffer_count; i++)
        memory_free(PINNED, pinned[i]);
}

static void each_with_late_inputs(enum timing timing, void *stream)
{
    struct team teams[] = {
        team_make(timing == LATER ? "log=error memory=device" : "log=error"),
        team_make(timing == LATER ? "backend=mpi memory=device" : "backend=mpi")};
    for (struct team *team = teams; team < teams + COUNT_OF(teams); team++) {
        for (enum collective collective = BROADCAST; collective < COLLECTIVE_COUNT; collective++)
            run_with_late_inputs(team, (struct plan[]){plan_for(collective, 500, timing, DEVICE)},
                                 stream);
        team_free(team);
    }
}

static void a_blocking_call_follows_the_legacy_stream(void)
{
    each_with_late_inputs(NOW, cudaStreamLegacy);
}

static void a_deferred_call_follows_the_legacy_stream(void)
{
    each_with_late_inputs(LATER, cudaStreamLegacy);
}

static void a_stream_call_follows_its_stream(void)
{
    each_with_late_inputs(ON_STREAM, test_stream());
    each_with_late_inputs(ON_STREAM, NULL);
}

static bool takes_nccl(const struct plan *plan, const struct team *team)
{
    const char *route = plan_route(plan, team);
    return !route || strcmp(route, "nccl") == 0;
}

static void a_stream_call_returns_while_its_stream_is_held_up(void)
{
    const struct team team = team_of(world, "");
    for (enum collective collective = 0; collective < COLLECTIVE_COUNT; collective++) {
        const struct plan plan = plan_for(collective, 500, ON_STREAM, DEVICE);
        if (collective == SCAN || collective == EXSCAN)
            continue;
        trial_run(&team, &plan); /* a first use may wait */
        struct trial trial;
        trial_prepare(&trial, &team, &plan);
        struct gate gate = {.milliseconds = 10000};
        REQUIRE_CUDA(cudaLaunchHostFunc(trial.stream, stand_at, &gate));
        trial_start(&trial);
        gate.open = true;
        trial_check(&trial);
        EXPECT(!gate.timed_out);
        trial_free(&trial);
    }
}

/* More calls than the library tracks at once, on two groups and two streams in turn. */
static void calls_on_several_groups_and_streams_keep_one_order(void)
{
    enum { CALLS = 200 };
    struct team teams[] = {team_make(""), team_make("")};
    cudaStream_t streams[] = {test_stream(), NULL};
    int64_t values[CALLS];
    int64_t *device = memory_allocate(DEVICE, sizeof values);
    for (int i = 0; i < CALLS; i++)
        values[i] = i;
    memory_copy(DEVICE, device, values, sizeof values, NULL);
    stream_wait(NULL);
    for (int i = 0; i < CALLS; i++)
        EXPECT_OK(cohort_allreduce(&device[i], &device[i], 1, COHORT_I64, COHORT_SUM,
                                   teams[i % 2].group, cohort_on_stream(streams[i / 3 % 2])));
    /* Freeing completes them. */
    team_free(&teams[0]);
    team_free(&teams[1]);
    REQUIRE_CUDA(cudaMemcpy(values, device, sizeof values, cudaMemcpyDefault));
    for (int i = 0; i < CALLS; i++)
        EXPECT_EQUAL(values[i], i * world_size);
    memory_free(DEVICE, device);
}

/* Captures every collective in one graph. Those that need staging are refused. */
static void capture_and_replay(const struct team *team)
{
    struct trial trials[COLLECTIVE_COUNT];
    bool captured[COLLECTIVE_COUNT];
    for (enum collective i = 0; i < COLLECTIVE_COUNT; i++) {
        const struct plan plan = plan_for(i, 700, ON_STREAM, DEVICE);
        captured[i] = team->nccl && takes_nccl(&plan, team);
        trial_prepare(&trials[i], team, &plan);
    }
    stream_wait(test_stream());

    REQUIRE_CUDA(cudaStreamBeginCapture(test_stream(), cudaStreamCaptureModeGlobal));
    for (enum collective i = 0; i < COLLECTIVE_COUNT; i++)
        if (captured[i])
            trial_start(&trials[i]);
        else if (plan_route(&trials[i].plan, team))
            EXPECT_ERROR(trial_call(&trials[i]), COHORT_ERR_UNSUPPORTED, shapes[i].name, "captur");
    cudaGraph_t graph = NULL;
    cudaGraphExec_t executable = NULL;
    REQUIRE_CUDA(cudaStreamEndCapture(test_stream(), &graph));
    REQUIRE_CUDA(cudaGraphInstantiate(&executable, graph, 0));

    for (int replay = 0; replay < 2; replay++) {
        for (enum collective i = 0; i < COLLECTIVE_COUNT; i++)
            trial_check_untouched(&trials[i]);
        REQUIRE_CUDA(cudaGraphLaunch(executable, test_stream()));
        stream_wait(test_stream());
        for (enum collective i = 0; i < COLLECTIVE_COUNT; i++) {
            if (captured[i])
                trial_check(&trials[i]);
            else
                trial_check_untouched(&trials[i]);
            trial_load(&trials[i]);
        }
    }
    stream_wait(test_stream());
    REQUIRE_CUDA(cudaGraphExecDestroy(executable));
    REQUIRE_CUDA(cudaGraphDestroy(graph));
    for (enum collective i = 0; i < COLLECTIVE_COUNT; i++)
        trial_free(&trials[i]);
}

static void a_graph_replays_its_calls_and_survives_a_refusal_to_stage(void)
{
    static const char *const settings[] = {"log=error", "log=error check=all", "backend=mpi"};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        struct team team = team_make(settings[i]);
        capture_and_replay(&team);
        trial_run_each(&team, 10, NOW, DEVICE);
        team_free(&team);
    }
}

static void expect_refusal(const struct team *team, const struct plan *plan, cohort_status status,
                           const char *word)
{
    struct trial trial;
    trial_prepare(&trial, team, plan);
    EXPECT_ERROR(trial_call(&trial), status, shapes[plan->collective].name, word);
    EXPECT(trial.request == NULL);
    trial_check_untouched(&trial);
    trial_free(&trial);
}

static void memory_of_the_wrong_kind_names_the_call_to_use(void)
{
    static const enum collective collectives[] = {BROADCAST, ALLREDUCE, ALLTOALL, SCAN};
    const struct team team = team_of(world, "");
    for (size_t i = 0; i < COUNT_OF(collectives); i++)
        for (enum memory memory = HOST; memory < MIXED; memory++) {
            const bool device = counts_as_device(memory);
            const struct plan plan =
                plan_for(collectives[i], 5, device ? LATER : ON_STREAM, memory);
            if (memory != PINNED)
                expect_refusal(&team, &plan, COHORT_ERR_ARGUMENT,
                               device ? "memory=device" : "cohort_later");
        }

    EXPECT_REFUSED(cohort_recv(&(int){0}, 1, COHORT_I32, 0, world, cohort_on_stream(NULL)), "data",
                   "cohort_later");
    trial_run(&team, (struct plan[]){plan_for(ALLREDUCE, 5, NOW, DEVICE)});
}

static void backend_nccl_refuses_to_stage(void)
{
    struct team team = team_make("backend=nccl");
    for (enum timing timing = NOW; timing <= ON_STREAM; timing += ON_STREAM) {
        struct plan plan = plan_for(ALLREDUCE, 5, timing, DEVICE);
        plan.op = COHORT_BXOR;
        expect_refusal(&team, &plan, COHORT_ERR_UNSUPPORTED, "BXOR");
        plan = plan_for(SCAN, 5, timing, DEVICE);
        expect_refusal(&team, &plan, COHORT_ERR_UNSUPPORTED, "backend=nccl");
        trial_run(&team, (struct plan[]){plan_for(ALLREDUCE, 5, timing, DEVICE)});
    }
    const struct plan mixed = plan_for(ALLREDUCE, 5, NOW, world_rank == 0 ? HOST : DEVICE);
    expect_refusal(&team, &mixed, COHORT_ERR_UNSUPPORTED, "backend=nccl");
    trial_run_each(&team, 5, NOW, HOST);
    team_free(&team);
}

/* Rank 0 must come out of its stream call before the others can make theirs. */
static void a_stream_call_does_not_wait_after_a_call_that_nccl_lacks(void)
{
    struct team team = team_make("backend=nccl memory=device");
    const struct plan sum = plan_for(ALLREDUCE, 5, ON_STREAM, DEVICE);
    trial_run(&team, &sum);
    expect_refusal(&team, (struct plan[]){plan_for(SCAN, 5, NOW, DEVICE)}, COHORT_ERR_UNSUPPORTED,
                   "backend=nccl");
    struct trial trial;
    trial_prepare(&trial, &team, &sum);
    if (world_rank == 0)
        trial_start(&trial);
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank > 0)
        trial_start(&trial);
    trial_check(&trial);
    trial_free(&trial);
    team_free(&team);
}

static void staging_is_announced_once_with_its_reason(void)
{
    cohort_group *instance = NULL;
    EXPECT_OK(cohort_init(MPI_COMM_WORLD, NULL, &instance));
    const struct team team = team_of(instance, "");
    struct plan plan = plan_for(ALLREDUCE, 5, NOW, DEVICE);
    plan.op = COHORT_BXOR;
    capture_begin();
    for (int i = 0; i < 3; i++)
        trial_run(&team, &plan);
    const char *text = capture_end();
    EXPECT_EQUAL(occurrences(text, "warning"), world_rank == 0);
    EXPECT_EQUAL(occurrences(text, "BXOR"), world_rank == 0);
    EXPECT_OK(cohort_finalize(&instance));
}

static int other_gpu(void)
{
    int count = 0;
    REQUIRE_CUDA(cudaGetDeviceCount(&count));
    return (cohort_device(world) + 1) % count;
}

static void memory_on_another_gpu_is_refused_by_number(void)
{
    if (other_gpu() == cohort_device(world))
        return;
    REQUIRE_CUDA(cudaSetDevice(other_gpu()));
    int *foreign = memory_allocate(DEVICE, sizeof *foreign);
    REQUIRE_CUDA(cudaSetDevice(cohort_device(world)));
    const char number[] = {'G', 'P', 'U', ' ', (char)('0' + other_gpu()), '\0'};
    EXPECT_REFUSED(cohort_broadcast(foreign, 1, COHORT_I32, 0, world, cohort_now()), "data",
                   number);
    EXPECT_REFUSED(cohort_broadcast(foreign, 1, COHORT_I32, 0, world, cohort_on_stream(NULL)),
                   "data", number);
    memory_free(DEVICE, foreign);
}

static void a_call_leaves_the_current_device_and_last_error_alone(void)
{
    struct team team = team_make("log=error");
    for (enum collective collective = ALLREDUCE; collective <= SCAN; collective++) {
        struct trial trial;
        trial_prepare(&trial, &team, (struct plan[]){plan_for(collective, 5, NOW, DEVICE)});
        stream_wait(NULL);
        int current = -1;
        REQUIRE_CUDA(cudaSetDevice(other_gpu()));
        cudaGetLastError();
        trial_start(&trial);
        const cudaError_t left_behind = cudaGetLastError();
        EXPECT_THAT(left_behind == cudaSuccess, "it left error %d", left_behind);
        REQUIRE_CUDA(cudaGetDevice(&current));
        EXPECT_EQUAL(current, other_gpu());
        REQUIRE_CUDA(cudaSetDevice(cohort_device(world)));
        trial_check(&trial);
        trial_free(&trial);
    }
    team_free(&team);
}

static void a_promise_of_host_memory_spares_all_cuda_calls(void)
{
    const long before = gpusim_calls("nccl");
    struct team team = team_make("memory=host");
    const long cuda_calls = gpusim_calls("cuda");
    trial_run_each(&team, 10, NOW, HOST);
    trial_run_each(&team, 10, LATER, HOST);
    EXPECT_EQUAL(gpusim_calls("cuda"), cuda_calls);
    EXPECT_EQUAL(gpusim_calls("nccl"), before);
    team_free(&team);
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {
        TEST(a_promise_of_host_memory_spares_all_cuda_calls),
        TEST(a_blocking_call_follows_the_legacy_stream),
        TEST(a_deferred_call_follows_the_legacy_stream),
        TEST(a_stream_call_follows_its_stream),
        TEST(a_stream_call_returns_while_its_stream_is_held_up),
        TEST(calls_on_several_groups_and_streams_keep_one_order),
        TEST(a_graph_replays_its_calls_and_survives_a_refusal_to_stage),
        TEST(memory_of_the_wrong_kind_names_the_call_to_use),
        TEST(backend_nccl_refuses_to_stage),
        TEST(a_stream_call_does_not_wait_after_a_call_that_nccl_lacks),
        TEST(staging_is_announced_once_with_its_reason),
        TEST(memory_on_another_gpu_is_refused_by_number),
        TEST(a_call_leaves_the_current_device_and_last_error_alone),
    };
    return RUN_IN_WORLD(tests, argc, argv);
}
