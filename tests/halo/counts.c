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
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        struct fields fields = {calls[i], FIELDS, NOW, DEVICE, .seed = i};
        fields_prepare(&fields, &mesh);
        const struct counts before = count_now();
        fields_start(&fields);
        EXPECT_MORE(launches, before, 2);
        EXPECT_MORE(to_host, before, bytes);
        EXPECT_MORE(to_device, before, bytes);
        if (i > 0)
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
    struct counts before = {0};
    for (size_t round = 0; round < 10; round++) {
        if (round == 1)
            before = count_now();
        struct specimen mesh = make_mesh(&team, 1100 + round);
        specimen_free(&mesh);
    }
    EXPECT_MORE(allocations, before, 0);
    EXPECT_MORE(frees, before, 0);
}

/* ---- Faults, each in a job of its own ---- */

static void expect_no_halo(cohort_status wanted, const char *words, size_t points)
{
    const struct team team = team_of(world, "");
    struct specimen mesh = {&team, full_mesh(world_size, points), type_of(COHORT_F64), 100, NULL};
    EXPECT_ERROR(specimen_call(&mesh), wanted, words);
    EXPECT(mesh.halo == NULL);
    decomposition_free(mesh.decomposition);
    gpusim_inject("");
    mesh = make_mesh(&team, 5);
    fields_run(&(struct fields){UPDATE, 1, NOW, DEVICE, .seed = 0}, &mesh);
    specimen_free(&mesh);
}

static void kernels_that_do_not_load_fail_the_halo_on_all_ranks(void)
{
    gpusim_inject(world_rank == 1 ? "image" : "");
    expect_no_halo(COHORT_ERR_DEVICE, "loading cohort's kernels failed", 1);
}

/* Run with 16 MiB. */
static void a_full_gpu_fails_the_halo_on_all_ranks(void)
{
    expect_no_halo(COHORT_ERR_MEMORY, "bytes for a halo", 4000);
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

int main(int argc, char **argv)
{
    static const struct test tests[] = {TEST(kernels_are_loaded_once_when_a_halo_is_made),
                                        TEST(a_call_is_one_group_between_two_kernels),
                                        TEST(without_nccl_only_the_packed_points_are_staged),
                                        TEST(halos_that_come_and_go_use_the_same_memory),
                                        TEST(kernels_that_do_not_load_fail_the_halo_on_all_ranks),
                                        TEST(a_full_gpu_fails_the_halo_on_all_ranks),
                                        TEST(an_error_of_nccl_breaks_the_group_which_can_be_freed)};
    return RUN_IN_WORLD(tests, argc, argv);
}
