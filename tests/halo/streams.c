/* Halos on streams and in graphs, and calls that overlap, on two GPUs or more. */
#include "fields.h"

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

static void a_replay_may_overlap_a_call_on_other_fields(void)
{
    const struct team team = team_of(world, "");
    struct specimen mesh = make_mesh(&team, 10);
    struct fields direct = prepare(&mesh, UPDATE, 1, ON_STREAM, make_stream());
    struct fields captured = prepare(&mesh, UPDATE, 1, ON_STREAM, test_stream());
    cudaGraphExec_t graph = capture(&captured);
    await_first_rank();
    fields_start(&direct);
    REQUIRE_CUDA(cudaGraphLaunch(graph, captured.stream));
    /* Both are packed before either is sent. */
    cudaStreamQuery(direct.stream);
    cudaStreamQuery(captured.stream);
    sleep_microseconds(20000);
    release_other_ranks();
    finish(&captured);
    finish(&direct);
    REQUIRE_CUDA(cudaGraphExecDestroy(graph));
    REQUIRE_CUDA(cudaStreamDestroy(direct.stream));
    specimen_free(&mesh);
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

/* It gives up in the end, since a real GPU may make the next halo wait for the stream. */
static void hold_stream(void *is_released)
{
    for (int naps = 0; naps < 2000 && !atomic_load((atomic_bool *)is_released); naps++)
        sleep_microseconds(1000);
}

/* The second halo would take the first one's memory, and put other lists there. */
static void a_halo_can_be_freed_while_a_stream_has_its_call(void)
{
    const struct team team = team_of(world, "");
    /* This leaves spare memory for two, without which the second would wait to allocate. */
    struct specimen first = make_mesh(&team, 7), second = make_mesh(&team, 7);
    specimen_free(&first);
    specimen_free(&second);
    first = make_mesh(&team, 9);
    fields_run(&(struct fields){UPDATE, 1, NOW, DEVICE, .seed = 0}, &first);
    struct fields fields = prepare(&first, UPDATE, 1, ON_STREAM, test_stream());
    atomic_bool is_released = false;
    REQUIRE_CUDA(cudaLaunchHostFunc(fields.stream, hold_stream, &is_released));
    fields_start(&fields);
    EXPECT_OK(cohort_halo_free(&first.halo));
    second = make_mesh(&team, 7);
    is_released = true;
    finish(&fields);
    specimen_free(&first);
    specimen_free(&second);
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {
        TEST(the_first_call_can_be_captured_and_outlasts_a_larger_one),
        TEST(a_replay_may_overlap_a_call_on_other_fields),
        TEST(calls_in_two_branches_of_a_graph_are_put_in_order),
        TEST(a_staged_call_is_refused_in_a_capture),
        TEST(calls_on_any_streams_start_without_their_peers),
        TEST(staged_calls_finish_while_a_rank_that_started_them_is_in_mpi),
        TEST(a_halo_can_be_freed_while_a_stream_has_its_call)};
    return RUN_IN_WORLD(tests, argc, argv);
}
