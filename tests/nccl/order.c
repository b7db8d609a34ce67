/* The order of launches, and other corners of calls on the nccl route. */
#include "nccl/job.h"

#include <pthread.h>
#include <unistd.h>

static void *copy_own_block(void *stream)
{
    size_t counts[2] = {0, 0};
    counts[cohort_rank(world)] = 1;
    cohort_alltoallv(cells + 2, counts, NULL, cells + 3, counts, NULL, COHORT_I32, world,
                     cohort_on_stream(stream));
    return NULL;
}

static void expect_groups_in_order(cudaStream_t for_sum, cudaStream_t for_other_threads_copy)
{
    cohort_group *other = split(world, 0, NULL);
    pthread_t thread;
    sum(0, world, cohort_now());
    sum(1, other, cohort_now());
    sum(0, world, cohort_on_stream(for_sum));
    pthread_create(&thread, NULL, copy_own_block, for_other_threads_copy);
    pthread_join(thread, NULL);
    sum(1, other, cohort_on_stream(streams[2]));
    CU_ASSERT(value_of(0) == 4 && value_of(1) == 4);
}

static void a_call_without_a_kernel_keeps_the_order_of_groups(void)
{
    expect_groups_in_order(streams[0], streams[1]);
}

static void the_streams_of_two_threads_keep_the_order_of_groups(void)
{
    expect_groups_in_order(cudaStreamPerThread, cudaStreamPerThread);
}

static void the_per_thread_stream_is_refused_where_nccl_would_mistake_it(void)
{
    CU_ASSERT(sum(0, world, cohort_on_stream(cudaStreamPerThread)) == COHORT_ERR_UNSUPPORTED);
    CU_ASSERT(sum(0, world, cohort_on_stream(streams[0])) == COHORT_OK);
    CU_ASSERT(value_of(0) == 2);
}

static void an_error_is_returned_by_its_own_call_after_a_finished_stream_call(void)
{
    sum(0, world, cohort_now());
    sum(0, world, cohort_on_stream(streams[0]));
    cudaStreamSynchronize(streams[0]);
    gpusim_inject("async");
    CU_ASSERT(sum(0, world, cohort_now()) == COHORT_ERR_DEVICE);
    CU_ASSERT(gpusim_calls("ncclCommAbort") == 1);
}

static void *sum_in_thread(void *status)
{
    *(cohort_status *)status = sum(0, world, cohort_now());
    return NULL;
}

static void a_waiting_call_leaves_another_threads_capture_valid(void)
{
    cohort_status status = COHORT_ERR_DEVICE;
    pthread_t thread;
    cudaGraph_t graph = NULL;
    cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeGlobal);
    pthread_create(&thread, NULL, sum_in_thread, &status);
    pthread_join(thread, NULL);
    CU_ASSERT(cudaStreamEndCapture(streams[0], &graph) == cudaSuccess);
    CU_ASSERT(status == COHORT_OK && value_of(0) == 2);
    cudaGraphDestroy(graph);
}

/* A query could block behind an abort that hangs, and then hold up the freeing of the group. */
static void the_deferred_calls_of_a_failed_group_are_left_alone(void)
{
    cohort_request *requests[3];
    cohort_group *group = split(world, 0, "memory=device");
    expect_sum_by("nccl", group);
    gpusim_inject("async");
    for (size_t i = 0; i < 3; i++)
        sum(0, group, cohort_later(&requests[i]));
    MPI_Barrier(MPI_COMM_WORLD);
    CU_ASSERT(cohort_wait(&requests[0]) == COHORT_ERR_DEVICE);
    usleep(150000); /* for a poll under way to end */
    gpusim_inject("query-hang");
    usleep(400000);
    cohort_set(group, "timeout=5");
    cohort_group_free(&group);
    CU_ASSERT(group == NULL);
}

static void *send_on_a_stream(void *group)
{
    cohort_send(cells + 1, 1, COHORT_I32, 1, group, cohort_on_stream(streams[0]));
    return NULL;
}

/* Rank 1 receives only once rank 0 has its sum. */
static void a_call_ends_while_another_threads_first_use_waits(void)
{
    cohort_group *group = split(world, 0, "memory=device timeout=5");
    cohort_request *request = NULL;
    pthread_t thread;
    expect_sum_by("nccl", group);
    sum(0, group, cohort_later(&request));
    const bool sends = rank == 0;
    if (sends) {
        pthread_create(&thread, NULL, send_on_a_stream, world);
        usleep(300000); /* for the thread to get inside NCCL */
    }
    CU_ASSERT(cohort_wait(&request) == COHORT_OK);
    MPI_Barrier(MPI_COMM_WORLD);
    if (sends)
        pthread_join(thread, NULL);
    else
        cohort_recv(cells + 1, 1, COHORT_I32, 0, world, cohort_now());
    CU_ASSERT(value_of(0) == size);
}

/* Rank 1 joins the row's sum only when rank 0 has the column's, or has given up on it. */
static bool column_overtakes_row(double patience)
{
    cohort_group *row = split(world, rank == 2 ? COHORT_NO_COLOR : 0, NULL);
    cohort_group *column = split(world, rank == 1 ? COHORT_NO_COLOR : 0, NULL);
    if (row)
        sum(0, row, cohort_now());
    if (column)
        sum(1, column, cohort_now());

    if (rank == 0)
        sum(0, row, cohort_on_stream(streams[0]));
    if (column)
        sum(1, column, cohort_on_stream(streams[1]));
    int has_overtaken = false;
    for (const double end = MPI_Wtime() + patience;
         rank == 0 && !has_overtaken && MPI_Wtime() < end; usleep(1000))
        has_overtaken = cudaStreamQuery(streams[1]) == cudaSuccess;
    MPI_Bcast(&has_overtaken, 1, MPI_INT, 0, MPI_COMM_WORLD);
    if (rank == 1)
        sum(0, row, cohort_on_stream(streams[0]));
    CU_ASSERT(value_of(0) == (row ? 4 : 1) && value_of(1) == (column ? 4 : 1));
    return has_overtaken;
}

static void groups_overlap(void)
{
    CU_ASSERT(column_overtakes_row(20));
}

static void groups_take_turns(void)
{
    CU_ASSERT(!column_overtakes_row(0.1));
}

static void gather_and_scatter_pass_valid_pointers(void)
{
    const int unused = 0;
    CU_ASSERT(cohort_gather(cells, rank ? NULL : cells + 2, 1, COHORT_I32, 0, world,
                            cohort_now()) == COHORT_OK);
    CU_ASSERT(cohort_scatter(rank ? &unused : cells + 2, cells + 1, 1, COHORT_I32, 0, world,
                             cohort_now()) == COHORT_OK);
    CU_ASSERT_STRING_EQUAL(cohort_last_route(world), "nccl");
}

static void only_the_first_use_of_a_root_takes_a_thread(void)
{
    for (int round = 0; round < 2; round++) {
        const int before = threads_started();
        cohort_gather(cells, cells + 1, 1, COHORT_I32, size - 1, world, cohort_now());
        cohort_scatter(cells + 1, cells, 1, COHORT_I32, size - 1, world, cohort_now());
        CU_ASSERT(threads_started() - before == (round ? 0 : 2));
    }
}

/* Each test needs a job of its own. */
int main(int argc, char **argv)
{
    static const struct test tests[] = {
        TEST(a_call_without_a_kernel_keeps_the_order_of_groups),
        TEST(the_streams_of_two_threads_keep_the_order_of_groups),
        TEST(the_per_thread_stream_is_refused_where_nccl_would_mistake_it),
        TEST(an_error_is_returned_by_its_own_call_after_a_finished_stream_call),
        TEST(a_waiting_call_leaves_another_threads_capture_valid),
        TEST(the_deferred_calls_of_a_failed_group_are_left_alone),
        TEST(a_call_ends_while_another_threads_first_use_waits),
        TEST(groups_overlap),
        TEST(groups_take_turns),
        TEST(gather_and_scatter_pass_valid_pointers),
        TEST(only_the_first_use_of_a_root_takes_a_thread)};
    job_start(MPI_THREAD_MULTIPLE, "errors=return timeout=60");
    const int status = SUITE_RUN(tests, argc, argv);
    job_end();
    return status;
}
