/* When NCCL starts, what groups share of it, and what a failed start leaves behind. */
#include "nccl/job.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static long full_starts(void)
{
    return gpusim_calls("ncclCommInitRank");
}

static size_t free_mebibytes(void)
{
    size_t free = 0;
    size_t total = 0;
    cudaMemGetInfo(&free, &total);
    return free >> 20;
}

/* ---- Splitting ---- */

static void sub_groups_are_split_and_take_little_memory(void)
{
    enum { GROUPS = 6 };
    expect_sum_by("nccl", world);
    const size_t before = free_mebibytes();
    cohort_group *group = world;
    for (int i = 0; i < GROUPS; i++)
        expect_sum_by("nccl", group = split(i % 2 ? group : world, i < 4 ? 0 : rank % 2, NULL));
    CU_ASSERT(full_starts() == 1);
    CU_ASSERT(before - free_mebibytes() < (size_t)GROUPS * 20);
}

static void a_split_keeps_the_order_of_ranks_and_outlives_its_parent(void)
{
    cohort_group *parent = split(world, 0, NULL);
    cohort_group *group = NULL;
    cohort_group_select(parent, (const int[]){2, 0}, 2, NULL, &group);
    cohort_group_free(&parent);
    CU_ASSERT(full_starts() == 1);
    if (!group)
        return;
    cudaMemcpy(cells, &rank, sizeof rank, cudaMemcpyDefault);
    cohort_allgather(cells, cells + 1, 1, COHORT_I32, group, cohort_now());
    CU_ASSERT(value_of(1) == 2 && value_of(2) == 0);
    CU_ASSERT_STRING_EQUAL(cohort_last_route(group), "nccl");
}

/* The simulator ends the job on either kind of sharing. */
static void a_reordered_node_and_an_orphan_share_nothing(void)
{
    cohort_group *reversed = NULL;
    cohort_group_split(world, 0, -rank, NULL, &reversed);
    cohort_group *orphan = split(reversed, 0, NULL);
    expect_sum_by("nccl", reversed);
    cohort_group_free(&reversed);
    expect_sum_by("nccl", split(orphan, 0, NULL));
    CU_ASSERT(full_starts() == 3);
}

/* Rank 0 joins no group, so nothing else makes it wait for its message to itself. */
static void a_split_waits_for_the_parents_calls(void)
{
    gpusim_inject(rank == 0 ? "slow" : "");
    if (rank == 0)
        cohort_exchange(&(cohort_outgoing){cells, 1, 0, 0}, 1,
                        &(cohort_incoming){cells + 1, 1, 0, 0}, 1, COHORT_I32, world,
                        cohort_on_stream(streams[0]));
    cohort_group *group = split(world, rank ? 0 : COHORT_NO_COLOR, NULL);
    if (group)
        expect_sum_by("nccl", group);
    CU_ASSERT(gpusim_calls("ncclCommSplit") == 1);
}

static void expect_nothing_shared(const char *settings)
{
    const size_t before = free_mebibytes();
    expect_sum_by("nccl", split(world, 0, settings));
    CU_ASSERT(before - free_mebibytes() >= 400);
}

static void sub_groups_are_split_but_share_nothing(void)
{
    expect_nothing_shared(NULL);
    CU_ASSERT(full_starts() == 1);
}

static void one_ranks_setting_keeps_a_group_from_sharing(void)
{
    expect_nothing_shared(rank == 1 ? "errors=return" : NULL);
    expect_nothing_shared("check=all");
}

static void a_failed_group_leaves_its_parent_working(void)
{
    cohort_group *group = split(world, 0, "errors=return");
    expect_sum_by("nccl", group);
    gpusim_inject("async");
    CU_ASSERT(sum(0, group, cohort_now()) == COHORT_ERR_DEVICE);
    gpusim_inject("");
    expect_sum_by("nccl", world);
}

static void nccl_gets_names_and_large_stacks(void)
{
    expect_sum_by("nccl", split(world, 0, "name=rows"));
    /* NCCL's own threads get the default. */
    pthread_attr_t attributes;
    size_t bytes = 0;
    pthread_getattr_default_np(&attributes);
    pthread_attr_getstacksize(&attributes, &bytes);
    pthread_attr_destroy(&attributes);
    CU_ASSERT(bytes >= 8 << 20);
}

/* ---- Failing ---- */

static void expect_no_thread_spinning(void)
{
    usleep(1100000); /* the simulator spins only after a second */
    const clock_t before = clock();
    usleep(400000);
    CU_ASSERT(clock() - before < CLOCKS_PER_SEC / 50);
}

static void a_failed_start_is_aborted_and_the_next_one_works(void)
{
    expect_sum_by("staged", world);
    CU_ASSERT(gpusim_live("communicator") == 0);
    expect_no_thread_spinning();
    gpusim_inject("");
    expect_sum_by("nccl", split(world, 0, NULL));
}

static void after_a_start_that_cannot_be_aborted_nccl_is_left_alone(void)
{
    gpusim_inject("");
    expect_sum_by("staged", split(world, 0, NULL));
    CU_ASSERT(full_starts() == 1);
}

static void a_failed_split_is_aborted_and_both_groups_work(void)
{
    void *memory = NULL;
    cohort_alloc(sizeof(int), COHORT_DEVICE_MEMORY, world, &memory);
    expect_sum_by("nccl", world);
    gpusim_inject(rank == 1 ? "split" : "");
    cohort_group *group = split(world, rank == 2 ? COHORT_NO_COLOR : 0, NULL);
    if (group)
        expect_sum_by("nccl", group);
    expect_sum_by("nccl", world);
    CU_ASSERT(gpusim_live("communicator") == (group ? 2 : 1));
    CU_ASSERT(cohort_free(&memory, world) == COHORT_OK);
}

static void a_failed_split_among_groups_that_share_ends_the_job(void)
{
    split(world, 0, NULL);
    gpusim_inject(rank == 1 ? "split" : "");
    split(world, 0, NULL);
}

static void a_full_gpu_stages_the_new_group_and_spares_the_others(void)
{
    cohort_group *first = split(world, 0, NULL);
    void *hog = NULL;
    if (rank == 1)
        cudaMalloc(&hog, (free_mebibytes() - 8) << 20);
    expect_sum_by("staged", split(world, 0, NULL));
    expect_sum_by("nccl", first);
}

/* ---- Starting at the first use ---- */

static void use_now(cohort_group *group)
{
    CU_ASSERT(sum(0, group, cohort_now()) == COHORT_OK);
}

static void use_on_stream(cohort_group *group)
{
    CU_ASSERT(cohort_barrier(group, cohort_on_stream(streams[0])) == COHORT_OK);
    CU_ASSERT_STRING_EQUAL(cohort_last_route(group), "nccl");
}

static void use_later(cohort_group *group)
{
    cohort_request *request = NULL;
    CU_ASSERT(sum(1, group, cohort_later(&request)) == COHORT_OK);
    CU_ASSERT(cohort_wait(&request) == COHORT_OK && value_of(1) == size);
}

static void make_halo(cohort_group *group)
{
    cohort_halo *halo = NULL;
    const cohort_axis axis = {.first = (size_t)rank, .count = 1, .ghosts = 1};
    CU_ASSERT(cohort_halo_grid(&axis, 1, COHORT_STAR, 1, COHORT_I32, group, &halo) == COHORT_OK);
}

static void commit_plan(cohort_group *group)
{
    cohort_plan *plan = NULL;
    cohort_send(cells + 3, 1, COHORT_I32, 1 - rank, group, cohort_planned(&plan));
    cohort_recv(cells + 4, 1, COHORT_I32, 1 - rank, group, cohort_planned(&plan));
    CU_ASSERT(cohort_plan_commit(plan) == COHORT_OK);
}

static void allocate(cohort_group *group)
{
    void *memory = NULL;
    CU_ASSERT(cohort_alloc(8, COHORT_DEVICE_MEMORY, group, &memory) == COHORT_OK);
}

static void nccl_starts_at_the_first_use(void)
{
    static void (*const uses[])(cohort_group *) = {use_later, use_now,     use_on_stream,
                                                   make_halo, commit_plan, allocate};
    for (long i = 0; i < (long)(sizeof uses / sizeof *uses); i++) {
        cohort_group *group = split(world, 0, uses[i] == use_later ? "memory=device" : NULL);
        int on_host = 1;
        if (uses[i] != use_later)
            cohort_allreduce(&on_host, &on_host, 1, COHORT_I32, COHORT_SUM, group, cohort_now());
        CU_ASSERT(full_starts() == i);
        uses[i](group);
        CU_ASSERT(full_starts() == i + 1);
        expect_sum_by("nccl", group);
    }
}

static cohort_status pass_cell(void)
{
    return rank == 0 ? cohort_send(cells, 1, COHORT_I32, 1, world, cohort_now())
                     : cohort_recv(cells, 1, COHORT_I32, 0, world, cohort_now());
}

static void a_message_or_a_capture_cannot_start_nccl(void)
{
    cudaGraph_t graph = NULL;
    cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeGlobal);
    CU_ASSERT(sum(0, world, cohort_on_stream(streams[0])) == COHORT_ERR_UNSUPPORTED);
    CU_ASSERT(strstr(cohort_last_error(), "nccl_start=lazy") != NULL);
    CU_ASSERT(cudaStreamEndCapture(streams[0], &graph) == cudaSuccess);
    cudaGraphDestroy(graph);
    CU_ASSERT(pass_cell() == COHORT_ERR_UNSUPPORTED);
    CU_ASSERT(strstr(cohort_last_error(), "nccl_start=lazy") != NULL);
    use_on_stream(world);
    CU_ASSERT(pass_cell() == COHORT_OK);
    CU_ASSERT_STRING_EQUAL(cohort_last_route(world), "nccl");
}

/* Each test needs a job of its own. */
int main(int argc, char **argv)
{
    static const struct test tests[] = {
        TEST(sub_groups_are_split_and_take_little_memory),
        TEST(a_split_keeps_the_order_of_ranks_and_outlives_its_parent),
        TEST(a_reordered_node_and_an_orphan_share_nothing),
        TEST(a_split_waits_for_the_parents_calls),
        TEST(sub_groups_are_split_but_share_nothing),
        TEST(one_ranks_setting_keeps_a_group_from_sharing),
        TEST(a_failed_group_leaves_its_parent_working),
        TEST(nccl_gets_names_and_large_stacks),
        TEST(a_failed_start_is_aborted_and_the_next_one_works),
        TEST(after_a_start_that_cannot_be_aborted_nccl_is_left_alone),
        TEST(a_failed_split_is_aborted_and_both_groups_work),
        TEST(a_failed_split_among_groups_that_share_ends_the_job),
        TEST(a_full_gpu_stages_the_new_group_and_spares_the_others),
        TEST(nccl_starts_at_the_first_use),
        TEST(a_message_or_a_capture_cannot_start_nccl)};
    job_start(getenv("THREADS") ? MPI_THREAD_MULTIPLE : MPI_THREAD_FUNNELED, "timeout=60");
    const int status = SUITE_RUN(tests, argc, argv);
    job_end();
    return status;
}
