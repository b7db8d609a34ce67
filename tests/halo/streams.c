/* Halos on streams and in graphs, and calls that overlap, on two GPUs or more. */
#include "streams.h"

#include <pthread.h>

/* ---- Graphs ---- */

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
        TEST(calls_on_the_streams_of_two_threads_are_put_in_order)};
    return RUN_IN_WORLD(tests, argc, argv);
}
