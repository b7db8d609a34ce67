/* What a halo asks of CUDA and NCCL, counted by the simulator, on three GPUs. */
#include "fields.h"
#include "gpusim/gpusim.h"

struct counts {
    long launches, groups, sends, copies, allocations, frees, loads, waits, to_host, to_device;
};

static struct counts count_now(void)
{
    return (struct counts){gpusim_calls("cuLaunchKernel"),
                           gpusim_calls("ncclGroupEnd"),
                           gpusim_calls("ncclSend"),
                           gpusim_calls("cudaMemcpy"),
                           gpusim_calls("cudaMalloc") + gpusim_calls("cudaHostAlloc"),
                           gpusim_calls("cudaFree"),
                           gpusim_calls("cuModule"),
                           gpusim_calls("cudaStreamSynchronize") +
                               gpusim_calls("cudaEventSynchronize") +
                               gpusim_calls("cudaDeviceSynchronize"),
                           gpusim_copied("host"),
                           gpusim_copied("device")};
}

#define EXPECT_MORE(member, before, wanted) \
    EXPECT_EQUAL(count_now().member - (before).member, wanted)

/* Each rank has ghosts of all points, its own too. */
static struct specimen make_mesh(const struct team *team, size_t points)
{
    return specimen_make(team, full_mesh(team->size, points), COHORT_F64, 1);
}

static const cohort_op calls[] = {UPDATE, COHORT_SUM};

static void kernels_are_loaded_once_when_a_halo_is_made(void)
{
    const struct team team = team_of(world, "");
    EXPECT_EQUAL(gpusim_live("kernel"), 0);
    struct specimen first = make_mesh(&team, 5);
    EXPECT_EQUAL(gpusim_live("kernel"), 3);
    const struct counts before = count_now();
    struct specimen second = make_mesh(&team, 5);
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        fields_run(&(struct fields){calls[i], 1, NOW, DEVICE, .seed = i}, &second);
    EXPECT_MORE(loads, before, 0);
    specimen_free(&first);
    specimen_free(&second);
}

static void expect_one_group(const struct specimen *specimen, struct fields fields)
{
    fields_prepare(&fields, specimen);
    const struct counts before = count_now();
    fields_start(&fields);
    EXPECT_OK(cohort_wait(&fields.request));
    EXPECT_MORE(launches, before, 2);
    EXPECT_MORE(groups, before, 1);
    EXPECT_MORE(sends, before, world_size - 1);
    EXPECT_MORE(copies, before, 0);
    EXPECT_MORE(allocations, before, 0);
    EXPECT_MORE(waits, before, 0);
    EXPECT_ROUTE(world, "nccl");
    fields_check(&fields);
    fields_free(&fields);
}

static void a_call_is_one_group_between_two_kernels(void)
{
    static const int field_counts[] = {MAX_FIELDS, 1};
    const struct team team = team_of(world, "");
    struct specimen mesh = make_mesh(&team, 20);
    fields_run(&(struct fields){UPDATE, MAX_FIELDS, NOW, DEVICE, .seed = 0}, &mesh);
    for (enum timing timing = NOW; timing <= ON_STREAM; timing++)
        for (size_t i = 0; i < COUNT_OF(calls); i++)
            for (size_t j = 0; j < COUNT_OF(field_counts); j++)
                expect_one_group(
                    &mesh, (struct fields){calls[i], field_counts[j], timing, DEVICE, .seed = j});
    specimen_free(&mesh);
}

static void without_nccl_only_the_packed_points_are_staged(void)
{
    enum { POINTS = 20, FIELDS = 3 };
    struct team team = team_make("backend=mpi");
    struct specimen mesh = make_mesh(&team, POINTS);
    const long bytes = (long)sizeof(double) * POINTS * FIELDS * (world_size - 1);
    fields_run(&(struct fields){UPDATE, FIELDS, NOW, DEVICE, .seed = 0}, &mesh);
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        struct fields fields = {calls[i], FIELDS, NOW, DEVICE, .seed = i};
        fields_prepare(&fields, &mesh);
        const struct counts before = count_now();
        fields_start(&fields);
        EXPECT_MORE(launches, before, 2);
        EXPECT_MORE(to_host, before, bytes);
        EXPECT_MORE(to_device, before, bytes);
        EXPECT_MORE(allocations, before, 0);
        EXPECT_ROUTE(team.group, "staged");
        fields_check(&fields);
        fields_free(&fields);
    }
    specimen_free(&mesh);
    team_free(&team);
}

static void halos_that_come_and_go_use_the_same_memory(void)
{
    const struct team team = team_of(world, "");
    for (size_t round = 0; round < 10; round++) {
        struct specimen mesh = make_mesh(&team, 1100 + round);
        struct fields fields = {UPDATE, 1, NOW, DEVICE, .seed = round};
        fields_prepare(&fields, &mesh);
        const struct counts before = count_now();
        fields_start(&fields);
        specimen_free(&mesh);
        if (round > 0)
            EXPECT_MORE(allocations, before, 0);
        EXPECT_MORE(frees, before, 0);
        fields_free(&fields);
    }
}

/* No earlier halo has left memory of this size. */
static void host_fields_take_nothing_of_the_gpu(void)
{
    const struct team team = team_of(world, "");
    const struct counts before = count_now();
    struct specimen mesh = make_mesh(&team, 5000);
    fields_run(&(struct fields){UPDATE, 1, NOW, HOST, .seed = 0}, &mesh);
    EXPECT_MORE(allocations, before, 0);
    EXPECT_MORE(copies, before, 0);
    specimen_free(&mesh);
}

/* ---- Faults, each in a job of its own ---- */

/* The call is added to a plan, since a fault there leaves the group usable. */
static void expect_only_host_fields(cohort_status wanted, const char *words, size_t points)
{
    const struct team team = team_of(world, "");
    struct specimen mesh = specimen_make(&team, full_mesh(world_size, points), COHORT_F64, 100);
    fields_run(&(struct fields){UPDATE, 1, NOW, HOST, .seed = 0}, &mesh);
    void *field = memory_allocate(DEVICE, sizeof(double));
    cohort_plan *plan = NULL;
    const cohort_status status = cohort_halo_update(&field, 1, mesh.halo, cohort_planned(&plan));
    EXPECT_ERROR(plan ? cohort_plan_commit(plan) : status, wanted, words);
    EXPECT_OK(cohort_plan_free(&plan));
    memory_free(DEVICE, field);
    specimen_free(&mesh);
    gpusim_inject("");
    mesh = make_mesh(&team, 5);
    fields_run(&(struct fields){UPDATE, 1, NOW, DEVICE, .seed = 0}, &mesh);
    specimen_free(&mesh);
}

static void kernels_that_do_not_load_fail_only_device_fields(void)
{
    gpusim_inject("image");
    expect_only_host_fields(COHORT_ERR_DEVICE, "loading cohort's kernels failed", 1);
}

/* Run with 16 MiB. */
static void a_full_gpu_fails_only_device_fields(void)
{
    expect_only_host_fields(COHORT_ERR_MEMORY, "bytes for a halo", 4000);
}

static void an_error_of_nccl_breaks_the_group_which_can_be_freed(void)
{
    struct team team = team_make("");
    struct specimen mesh = make_mesh(&team, 5);
    struct fields fields = {UPDATE, 1, LATER, DEVICE, .seed = 0};
    fields_prepare(&fields, &mesh);
    gpusim_inject("async");
    fields_start(&fields);
    EXPECT(cohort_wait(&fields.request) == COHORT_ERR_DEVICE);
    EXPECT_ERROR(fields_call(&fields), COHORT_ERR_DEVICE, "can only be freed");
    specimen_free(&mesh);
    team_free(&team);
}

/* The test is that the program ends. */
static void finalize_does_not_wait_for_a_failed_replay(void)
{
    struct team team = team_make("");
    struct specimen mesh = make_mesh(&team, 5);
    struct fields fields = {UPDATE, 1, ON_STREAM, DEVICE, .seed = 0};
    cudaGraph_t graph = NULL;
    cudaGraphExec_t executable = NULL;
    fields_prepare(&fields, &mesh);
    REQUIRE_CUDA(cudaStreamBeginCapture(fields.stream, cudaStreamCaptureModeGlobal));
    fields_start(&fields);
    REQUIRE_CUDA(cudaStreamEndCapture(fields.stream, &graph));
    REQUIRE_CUDA(cudaGraphInstantiate(&executable, graph, 0));
    REQUIRE_CUDA(cudaGraphDestroy(graph));
    gpusim_inject("async");
    REQUIRE_CUDA(cudaGraphLaunch(executable, fields.stream));
    EXPECT(cohort_wait_stream(fields.stream, team.group) == COHORT_ERR_DEVICE);
    REQUIRE_CUDA(cudaGraphExecDestroy(executable));
    specimen_free(&mesh);
    team_free(&team);
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {TEST(kernels_are_loaded_once_when_a_halo_is_made),
                                        TEST(a_call_is_one_group_between_two_kernels),
                                        TEST(without_nccl_only_the_packed_points_are_staged),
                                        TEST(halos_that_come_and_go_use_the_same_memory),
                                        TEST(host_fields_take_nothing_of_the_gpu),
                                        TEST(kernels_that_do_not_load_fail_only_device_fields),
                                        TEST(a_full_gpu_fails_only_device_fields),
                                        TEST(finalize_does_not_wait_for_a_failed_replay),
                                        TEST(an_error_of_nccl_breaks_the_group_which_can_be_freed)};
    return RUN_IN_WORLD(tests, argc, argv);
}
