/* Healthy jobs that take far longer than their timeout. A false alarm ends them. */
#include "nccl/job.h"

#include <unistd.h>

/* Run with kernels of 50 ms. A call that follows CALLS others then waits for 8 s. */
enum { CALLS = 160 };

static void run_ahead(cohort_group *group, cohort_request **requests)
{
    expect_sum_by("nccl", group);
    cohort_set(group, "timeout=2");
    gpusim_inject("slow");
    for (int i = 0; i < CALLS; i++)
        sum(i, group, requests ? cohort_later(&requests[i]) : cohort_on_stream(streams[0]));
}

static void the_host_runs_far_ahead_and_one_thread_follows(void)
{
    run_ahead(world, NULL);
    const int before = threads_started();
    cudaStreamSynchronize(streams[0]);
    CU_ASSERT(value_of(0) == size && value_of(CALLS - 1) == size);
    CU_ASSERT(threads_started() - before <= 1);
}

static void calls_wait_behind_another_groups_backlog(void)
{
    cohort_group *other = split(world, 0, NULL);
    expect_sum_by("nccl", other);
    cohort_set(other, "timeout=2");
    run_ahead(world, NULL);
    sum(CALLS, other, cohort_on_stream(streams[1]));
    expect_sum_by("nccl", other);
    CU_ASSERT(value_of(CALLS) == size);
}

static void a_group_is_freed_behind_its_backlog(void)
{
    cohort_group *group = split(world, 0, NULL);
    run_ahead(group, NULL);
    CU_ASSERT(cohort_group_free(&group) == COHORT_OK && value_of(CALLS - 1) == size);
}

static void the_last_of_many_deferred_calls_is_awaited_first(void)
{
    cohort_request *requests[CALLS];
    run_ahead(split(world, 0, "memory=device"), requests);
    CU_ASSERT(cohort_wait(&requests[CALLS - 1]) == COHORT_OK);
    CU_ASSERT(cohort_wait_all(requests, CALLS) == COHORT_OK && value_of(CALLS - 1) == size);
}

static void calls_wait_behind_deferred_calls(void)
{
    cohort_request *requests[CALLS];
    expect_sum_by("nccl", world);
    cohort_set(world, "timeout=2");
    run_ahead(split(world, 0, "memory=device"), requests);
    sum(CALLS, world, cohort_on_stream(streams[1]));
    expect_sum_by("nccl", split(world, 0, NULL));
    CU_ASSERT(cohort_wait_all(requests, CALLS) == COHORT_OK && value_of(CALLS) == size);
}

/* Run with kernels of 800 ms. */
static void each_of_many_groups_has_one_deferred_call(void)
{
    enum { GROUPS = 10 };
    cohort_group *groups[GROUPS];
    cohort_request *requests[GROUPS];
    for (int i = 0; i < GROUPS; i++) {
        expect_sum_by("nccl", groups[i] = split(world, 0, "memory=device"));
        cohort_set(groups[i], "timeout=2");
    }
    gpusim_inject("slow");
    for (int i = 0; i < GROUPS; i++)
        sum(i, groups[i], cohort_later(&requests[i]));
    CU_ASSERT(cohort_wait(&requests[GROUPS - 1]) == COHORT_OK);
    CU_ASSERT(cohort_wait_all(requests, GROUPS) == COHORT_OK && value_of(GROUPS - 1) == size);
}

/* Rank 0 stays inside NCCL, connecting, until rank 1 has waited for its backlog. */
static void send_behind_a_backlog(cohort_request **requests)
{
    cohort_group *group = split(world, 0, "memory=device");
    run_ahead(group, requests);
    usleep(500000); /* for the watchdog to see the backlog first */
    if (rank == 0) {
        cohort_send(cells + CALLS - 1, 1, COHORT_I32, 1, group, cohort_now());
    } else {
        cudaDeviceSynchronize();
        cohort_recv(cells + CALLS, 1, COHORT_I32, 0, group, cohort_now());
        CU_ASSERT(value_of(CALLS) == size);
    }
}

static void calls_on_a_stream_end_while_a_first_use_waits_for_its_peer(void)
{
    send_behind_a_backlog(NULL);
}

static void deferred_calls_end_while_a_first_use_waits_for_its_peer(void)
{
    cohort_request *requests[CALLS];
    send_behind_a_backlog(requests);
    CU_ASSERT(cohort_wait_all(requests, CALLS) == COHORT_OK);
}

static void a_peer_frees_a_captured_group_late(void)
{
    cohort_group *group = split(world, 0, NULL);
    cudaGraph_t graph = NULL;
    cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeGlobal);
    sum(0, group, cohort_on_stream(streams[0]));
    cudaStreamEndCapture(streams[0], &graph);
    cudaGraphDestroy(graph);
    sleep(rank ? 7 : 0);
    CU_ASSERT(cohort_group_free(&group) == COHORT_OK && gpusim_live("communicator") == 1);
}

/* Not healthy: rank 1 never joins the pair's second sum, while the world goes on for a minute. */
static void later_calls_do_not_hide_a_hang(void)
{
    cohort_group *pair = split(world, rank < 2 ? 0 : COHORT_NO_COLOR, "name=pair");
    if (pair)
        expect_sum_by("nccl", pair);
    if (rank == 0) {
        cohort_set(pair, "timeout=2");
        sum(0, pair, cohort_on_stream(streams[0]));
    }
    for (int i = 0; i < 600; i++, usleep(100000))
        cohort_barrier(world, cohort_on_stream(streams[1]));
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {
        TEST(the_host_runs_far_ahead_and_one_thread_follows),
        TEST(calls_wait_behind_another_groups_backlog),
        TEST(a_group_is_freed_behind_its_backlog),
        TEST(the_last_of_many_deferred_calls_is_awaited_first),
        TEST(calls_wait_behind_deferred_calls),
        TEST(each_of_many_groups_has_one_deferred_call),
        TEST(calls_on_a_stream_end_while_a_first_use_waits_for_its_peer),
        TEST(deferred_calls_end_while_a_first_use_waits_for_its_peer),
        TEST(a_peer_frees_a_captured_group_late),
        TEST(later_calls_do_not_hide_a_hang)};
    job_start(MPI_THREAD_FUNNELED, "timeout=60");
    const int status = SUITE_RUN(tests, argc, argv);
    job_end();
    return status;
}
