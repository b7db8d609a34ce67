/* Halos on streams and in graphs, and calls that overlap, on two GPUs or more. */
#include "fields.h"

#include <pthread.h>
#include <stdatomic.h>

static struct specimen make_mesh(const struct team *team, size_t points)
{
    return specimen_make(team, full_mesh(team->size, points), COHORT_F64, 1);
}

static cudaStream_t make_stream(void)
{
    cudaStream_t stream = NULL;
    REQUIRE_CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

/* The fields are loaded on return, and the call will be made on `stream` if it takes one. */
static struct fields prepare(const struct specimen *specimen, cohort_op op, int count,
                             enum timing timing, cudaStream_t stream)
{
    static uint64_t seed;
    struct fields fields = {op, count, timing, DEVICE, .seed = ++seed};
    fields_prepare(&fields, specimen);
    stream_wait(fields.stream);
    if (timing == ON_STREAM)
        fields.stream = stream;
    return fields;
}

static void finish(struct fields *fields)
{
    fields_check(fields);
    fields_free(fields);
}

/* ---- Graphs ---- */

static cudaGraphExec_t end_capture(cudaStream_t stream, size_t *nodes)
{
    cudaGraph_t graph = NULL;
    cudaGraphExec_t executable = NULL;
    REQUIRE_CUDA(cudaStreamEndCapture(stream, &graph));
    REQUIRE_CUDA(cudaGraphGetNodes(graph, NULL, nodes));
    REQUIRE_CUDA(cudaGraphInstantiate(&executable, graph, 0));
    REQUIRE_CUDA(cudaGraphDestroy(graph));
    return executable;
}

static cudaGraphExec_t capture(struct fields *fields)
{
    size_t nodes = 0;
    REQUIRE_CUDA(cudaStreamBeginCapture(fields->stream, cudaStreamCaptureModeGlobal));
    fields_start(fields);
    cudaGraphExec_t graph = end_capture(fields->stream, &nodes);
    EXPECT(nodes >= 3);
    return graph;
}

static void replay(cudaGraphExec_t graph, struct fields *fields)
{
    fields_load(fields);
    REQUIRE_CUDA(cudaGraphLaunch(graph, fields->stream));
    fields_check(fields);
}

static void the_first_call_can_be_captured_and_outlasts_a_larger_one(void)
{
    const struct team team = team_of(world, "");
    for (int is_sum = 0; is_sum < 2; is_sum++) {
        /* No earlier halo has left memory of these sizes. */
        struct specimen mesh = make_mesh(&team, is_sum ? 800 : 100);
        struct fields fields =
            prepare(&mesh, is_sum ? COHORT_SUM : UPDATE, 3, ON_STREAM, test_stream());
        cudaGraphExec_t graph = capture(&fields);
        replay(graph, &fields);
        fields_run(&(struct fields){UPDATE, 9, NOW, DEVICE, .seed = 0}, &mesh);
        replay(graph, &fields);
        REQUIRE_CUDA(cudaGraphExecDestroy(graph));
        fields_free(&fields);
        specimen_free(&mesh);
    }
}

/* The others come only once rank 0 has started all its calls. */
static void await_first_rank(void)
{
    if (world_rank > 0)
        MPI_Barrier(MPI_COMM_WORLD);
}

static void release_other_ranks(void)
{
    if (world_rank == 0)
        MPI_Barrier(MPI_COMM_WORLD);
}

/* Both calls are packed before either is sent. */
static void overlap(bool are_both_captured)
{
    const struct team team = team_of(world, "");
    struct specimen mesh = make_mesh(&team, 10);
    fields_run(&(struct fields){UPDATE, 1, NOW, DEVICE, .seed = 0}, &mesh);
    struct fields first = prepare(&mesh, UPDATE, 1, ON_STREAM, make_stream());
    struct fields second = prepare(&mesh, UPDATE, 1, ON_STREAM, test_stream());
    cudaGraphExec_t graphs[] = {are_both_captured ? capture(&first) : NULL, capture(&second)};
    await_first_rank();
    if (graphs[0])
        REQUIRE_CUDA(cudaGraphLaunch(graphs[0], first.stream));
    else
        fields_start(&first);
    REQUIRE_CUDA(cudaGraphLaunch(graphs[1], second.stream));
    cudaStreamQuery(first.stream);
    cudaStreamQuery(second.stream);
    sleep_microseconds(20000);
    release_other_ranks();
    finish(&second);
    finish(&first);
    for (size_t i = !are_both_captured; i < COUNT_OF(graphs); i++)
        REQUIRE_CUDA(cudaGraphExecDestroy(graphs[i]));
    REQUIRE_CUDA(cudaStreamDestroy(first.stream));
    specimen_free(&mesh);
}

static void a_replay_may_overlap_a_call_on_other_fields(void)
{
    overlap(false);
}

static void two_graphs_of_one_halo_may_replay_at_once(void)
{
    overlap(true);
}

/* The program never joins the branch, so the capture ends well only if cohort has. */
static void calls_in_two_branches_of_a_graph_are_put_in_order(void)
{
    const struct team team = team_of(world, "");
    struct specimen mesh = make_mesh(&team, 10);
    struct fields branch = prepare(&mesh, UPDATE, 1, ON_STREAM, make_stream());
    struct fields trunk = prepare(&mesh, COHORT_MAX, 1, ON_STREAM, test_stream());
    cudaEvent_t fork = NULL;
    REQUIRE_CUDA(cudaEventCreate(&fork));
    REQUIRE_CUDA(cudaStreamBeginCapture(trunk.stream, cudaStreamCaptureModeGlobal));
    REQUIRE_CUDA(cudaEventRecord(fork, trunk.stream));
    REQUIRE_CUDA(cudaStreamWaitEvent(branch.stream, fork, 0));
    fields_start(&branch);
    fields_start(&trunk);
    cudaGraphExec_t graph = end_capture(trunk.stream, &(size_t){0});
    REQUIRE_CUDA(cudaGraphLaunch(graph, trunk.stream));
    finish(&trunk);
    finish(&branch);
    REQUIRE_CUDA(cudaGraphExecDestroy(graph));
    REQUIRE_CUDA(cudaEventDestroy(fork));
    REQUIRE_CUDA(cudaStreamDestroy(branch.stream));
    specimen_free(&mesh);
}

static void a_staged_call_is_refused_in_a_capture(void)
{
    struct team team = team_make("backend=mpi");
    struct specimen mesh = make_mesh(&team, 10);
    struct fields fields = prepare(&mesh, UPDATE, 1, ON_STREAM, test_stream());
    REQUIRE_CUDA(cudaStreamBeginCapture(fields.stream, cudaStreamCaptureModeGlobal));
    EXPECT_ERROR(fields_call(&fields), COHORT_ERR_UNSUPPORTED, "cannot be captured");
    REQUIRE_CUDA(cudaGraphExecDestroy(end_capture(fields.stream, &(size_t){0})));
    fields_start(&fields);
    finish(&fields);
    specimen_free(&mesh);
    team_free(&team);
}

/* ---- Calls that overlap ---- */

static void calls_on_any_streams_start_without_their_peers(void)
{
    const struct team team = team_of(world, "");
    struct specimen mesh = make_mesh(&team, 200);
    fields_run(&(struct fields){UPDATE, 3, NOW, DEVICE, .seed = 0}, &mesh);
    cudaStream_t other = make_stream();
    struct fields calls[] = {prepare(&mesh, UPDATE, 2, ON_STREAM, test_stream()),
                             prepare(&mesh, COHORT_SUM, 3, ON_STREAM, other),
                             prepare(&mesh, UPDATE, 1, LATER, NULL),
                             prepare(&mesh, COHORT_MIN, 3, LATER, NULL),
                             prepare(&mesh, UPDATE, 3, ON_STREAM, test_stream())};
    await_first_rank();
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        fields_start(&calls[i]);
    release_other_ranks();
    for (size_t i = COUNT_OF(calls); i-- > 0;)
        finish(&calls[i]);
    REQUIRE_CUDA(cudaStreamDestroy(other));
    specimen_free(&mesh);
}

static void staged_calls_finish_while_a_rank_that_started_them_is_in_mpi(void)
{
    struct team team = team_make("backend=mpi");
    struct specimen mesh = make_mesh(&team, 200);
    struct fields calls[] = {prepare(&mesh, UPDATE, 2, LATER, NULL),
                             prepare(&mesh, COHORT_SUM, 1, LATER, NULL)};
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        fields_start(&calls[i]);
    release_other_ranks();
    for (int done = 0; !done;)
        if (!EXPECT_OK(cohort_test(&calls[1].request, &done)))
            break;
    finish(&calls[1]);
    finish(&calls[0]);
    await_first_rank();
    specimen_free(&mesh);
    team_free(&team);
}

static void *start_in_thread(void *fields)
{
    fields_start(fields);
    cudaStreamQuery(cudaStreamPerThread);
    return NULL;
}

/* The two streams have one handle. */
static void calls_on_the_streams_of_two_threads_are_put_in_order(void)
{
    const struct team team = team_of(world, "");
    struct specimen mesh = make_mesh(&team, 10);
    fields_run(&(struct fields){UPDATE, 1, NOW, DEVICE, .seed = 0}, &mesh);
    struct fields first = prepare(&mesh, UPDATE, 1, ON_STREAM, cudaStreamPerThread);
    struct fields second = prepare(&mesh, UPDATE, 1, ON_STREAM, cudaStreamPerThread);
    await_first_rank();
    start_in_thread(&first);
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, start_in_thread, &second) == 0 &&
           pthread_join(thread, NULL) == 0);
    sleep_microseconds(20000);
    release_other_ranks();
    REQUIRE_CUDA(cudaDeviceSynchronize());
    finish(&first);
    finish(&second);
    specimen_free(&mesh);
}

/* ---- Work that outlasts its halo or its plan ---- */

/* It gives up in the end, since the next halo may wait for the stream. */
static void hold_stream(void *is_released)
{
    for (int naps = 0; naps < 200 && !atomic_load((atomic_bool *)is_released); naps++)
        sleep_microseconds(1000);
}

/* The second halo would take the first one's memory, and put other lists there. */
static void outlast_halo(bool is_captured)
{
    const struct team team = team_of(world, "");
    /* This leaves spare memory for two, without which the second would wait to allocate. */
    struct specimen meshes[] = {make_mesh(&team, 7), make_mesh(&team, 7)};
    for (size_t i = 0; i < COUNT_OF(meshes); i++)
        fields_run(&(struct fields){UPDATE, 1, NOW, DEVICE, .seed = 0}, &meshes[i]);
    for (size_t i = 0; i < COUNT_OF(meshes); i++)
        specimen_free(&meshes[i]);
    struct specimen first = make_mesh(&team, 9), second = make_mesh(&team, 7);
    struct fields fields = prepare(&first, UPDATE, 1, ON_STREAM, test_stream());
    struct fields next = prepare(&second, UPDATE, 1, ON_STREAM, make_stream());
    cudaGraphExec_t graph = is_captured ? capture(&fields) : NULL;
    atomic_bool is_released = false;
    REQUIRE_CUDA(cudaLaunchHostFunc(fields.stream, hold_stream, &is_released));
    if (graph) {
        REQUIRE_CUDA(cudaGraphLaunch(graph, fields.stream));
        REQUIRE_CUDA(cudaGraphExecDestroy(graph));
    } else {
        fields_start(&fields);
    }
    EXPECT_OK(cohort_halo_free(&first.halo));
    fields_start(&next);
    is_released = true;
    finish(&fields);
    finish(&next);
    REQUIRE_CUDA(cudaStreamDestroy(next.stream));
    specimen_free(&first);
    specimen_free(&second);
}

static void a_halo_can_be_freed_while_a_stream_has_its_call(void)
{
    outlast_halo(false);
}

static void a_halo_can_be_freed_while_its_graph_replays(void)
{
    outlast_halo(true);
}

/* Makes a plan of the call, runs that once on the stream, and frees it. */
static void run_as_plan(const struct fields *fields, bool is_captured)
{
    cohort_plan *plan = NULL;
    EXPECT_OK(cohort_halo_update((void *[]){fields->buffers[0].data}, 1, fields->specimen->halo,
                                 cohort_planned(&plan)));
    EXPECT_OK(cohort_plan_commit(plan));
    if (is_captured)
        REQUIRE_CUDA(cudaStreamBeginCapture(fields->stream, cudaStreamCaptureModeGlobal));
    EXPECT_OK(cohort_plan_run(plan, cohort_on_stream(fields->stream)));
    if (is_captured) {
        cudaGraphExec_t graph = end_capture(fields->stream, &(size_t){0});
        REQUIRE_CUDA(cudaGraphLaunch(graph, fields->stream));
        REQUIRE_CUDA(cudaGraphExecDestroy(graph));
    }
    cudaStreamQuery(fields->stream);
    EXPECT_OK(cohort_plan_free(&plan));
}

/* Rank 1's stream is held, so rank 0 would pack the second call over the first. */
static void a_plan_can_be_freed_while_its_run_is_under_way(void)
{
    const struct team team = team_of(world, "");
    for (int is_captured = 0; is_captured < 2; is_captured++) {
        struct specimen mesh = make_mesh(&team, 10);
        struct fields first = prepare(&mesh, UPDATE, 1, ON_STREAM, test_stream());
        struct fields second = prepare(&mesh, UPDATE, 1, ON_STREAM, make_stream());
        run_as_plan(&first, false);
        fields_check(&first);
        fields_load(&first);
        atomic_bool is_released = world_rank == 0;
        REQUIRE_CUDA(cudaLaunchHostFunc(first.stream, hold_stream, &is_released));
        run_as_plan(&first, is_captured);
        run_as_plan(&second, true);
        finish(&first);
        finish(&second);
        REQUIRE_CUDA(cudaStreamDestroy(second.stream));
        specimen_free(&mesh);
    }
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {
        TEST(the_first_call_can_be_captured_and_outlasts_a_larger_one),
        TEST(a_replay_may_overlap_a_call_on_other_fields),
        TEST(two_graphs_of_one_halo_may_replay_at_once),
        TEST(calls_in_two_branches_of_a_graph_are_put_in_order),
        TEST(a_staged_call_is_refused_in_a_capture),
        TEST(calls_on_any_streams_start_without_their_peers),
        TEST(staged_calls_finish_while_a_rank_that_started_them_is_in_mpi),
        TEST(calls_on_the_streams_of_two_threads_are_put_in_order),
        TEST(a_halo_can_be_freed_while_a_stream_has_its_call),
        TEST(a_halo_can_be_freed_while_its_graph_replays),
        TEST(a_plan_can_be_freed_while_its_run_is_under_way)};
    return RUN_IN_WORLD(tests, argc, argv);
}
