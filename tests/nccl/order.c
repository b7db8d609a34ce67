/* Corners of the nccl route, on two simulated GPUs. The simulator ends the job on any kernel that
 * is not ordered after another communicator's. */
#include "gpusim/gpusim.h"
#include "support/suite.h"

#include <cohort.h>
#include <cuda_runtime_api.h>
#include <pthread.h>
#include <time.h>
#include <unistd.h>

enum { CELLS = 8 };
static cohort_group *world;
static int *cells;
static cudaStream_t streams[3];

static cohort_status sum(int cell, cohort_group *group, cohort_when when)
{
    return cohort_allreduce(cells + cell, cells + cell, 1, COHORT_I32, COHORT_SUM, group, when);
}

static int value_of(int cell)
{
    int value = 0;
    cudaDeviceSynchronize();
    cudaMemcpy(&value, cells + cell, sizeof value, cudaMemcpyDefault);
    return value;
}

static cohort_group *split(int color)
{
    cohort_group *group = NULL;
    CU_ASSERT(cohort_group_split(world, color, 0, NULL, &group) == COHORT_OK);
    return group;
}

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
    cohort_group *other = split(0);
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

static void after_a_failed_start_nccl_is_left_alone(void)
{
    const long starts = gpusim_calls("ncclCommInitRank");
    cohort_group *other = split(0);
    CU_ASSERT(gpusim_calls("ncclCommInitRank") == starts);
    CU_ASSERT(sum(0, other, cohort_now()) == COHORT_OK && value_of(0) == 2);
    CU_ASSERT_STRING_EQUAL(cohort_last_route(other), "staged");
}

static void a_failed_start_leaves_no_thread_spinning(void)
{
    CU_ASSERT(sum(0, world, cohort_now()) == COHORT_OK);
    CU_ASSERT_STRING_EQUAL(cohort_last_route(world), "staged");
    const clock_t before = clock();
    usleep(500000);
    CU_ASSERT(clock() - before < CLOCKS_PER_SEC / 10);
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

/* Each test needs a job of its own. */
int main(int argc, char **argv)
{
    static const struct test tests[] = {
        TEST(a_call_without_a_kernel_keeps_the_order_of_groups),
        TEST(the_streams_of_two_threads_keep_the_order_of_groups),
        TEST(the_per_thread_stream_is_refused_where_nccl_would_mistake_it),
        TEST(after_a_failed_start_nccl_is_left_alone),
        TEST(a_failed_start_leaves_no_thread_spinning),
        TEST(an_error_is_returned_by_its_own_call_after_a_finished_stream_call),
        TEST(a_waiting_call_leaves_another_threads_capture_valid)};
    int level = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
    if (cohort_init(MPI_COMM_WORLD, "errors=return timeout=60", &world) != COHORT_OK)
        return 1;
    const int ones[CELLS] = {1, 1, 1, 1, 1, 1, 1, 1};
    cudaMalloc((void **)&cells, sizeof ones);
    cudaMemcpy(cells, ones, sizeof ones, cudaMemcpyDefault);
    cudaDeviceSynchronize();
    for (size_t i = 0; i < sizeof streams / sizeof(cudaStream_t); i++)
        cudaStreamCreateWithFlags(&streams[i], cudaStreamNonBlocking);

    const int status = SUITE_RUN(tests, argc, argv);
    cohort_finalize(&world);
    MPI_Finalize();
    return status;
}
