/* Bad calls on device fields, on two GPUs. */
#include "fields.h"

static void a_misaligned_field_cannot_be_reduced(void)
{
    const struct team team = team_of(world, "");
    struct specimen mesh = specimen_make(&team, full_mesh(world_size, 2), COHORT_COMPLEX_F64, 1);
    char *memory = memory_allocate(DEVICE, 1024);
    void *const fields[] = {memory + 8, memory + 516};
    EXPECT_REFUSED(cohort_halo_reduce(fields, 2, COHORT_SUM, mesh.halo, cohort_now()), "fields[1]",
                   "not aligned to 8 bytes");
    EXPECT_OK(cohort_halo_reduce(fields, 1, COHORT_SUM, mesh.halo, cohort_now()));
    memory_free(DEVICE, memory);
    specimen_free(&mesh);
}

/* Rank 1 makes the `odd` call, before or after rank 0 makes a call of one device field. */
static void expect_mismatch(const char *settings, struct fields odd, const char *words)
{
    for (int late = 0; late < 2; late++) {
        struct team team = team_make(settings);
        struct specimen mesh = specimen_make(&team, full_mesh(world_size, 2), COHORT_F64, 1);
        struct fields fields = {UPDATE, 1, NOW, DEVICE, .seed = 0};
        fields_run(&fields, &mesh);
        if (world_rank == 1)
            fields = odd;
        fields_prepare(&fields, &mesh);
        sleep_microseconds(world_rank == late ? 20000 : 0);
        EXPECT_ERROR(fields_call(&fields), COHORT_ERR_MISMATCH, words);
        specimen_free(&mesh);
        team_free(&team);
        fields_free(&fields);
    }
}

static void ranks_that_differ_in_their_fields_are_named(void)
{
    expect_mismatch("", (struct fields){UPDATE, 2, NOW, DEVICE, .seed = 0}, "field");
    expect_mismatch("backend=mpi", (struct fields){UPDATE, 2, NOW, DEVICE, .seed = 0}, "field");
}

static void ranks_that_differ_in_their_memory_are_named(void)
{
    const struct fields on_host = {UPDATE, 1, NOW, HOST, .seed = 0};
    expect_mismatch("", on_host, "memory to halo 1, but rank");
    expect_mismatch("backend=mpi", on_host, "memory to halo 1, but rank");
}

/* It has no memory of either kind. */
static void a_rank_without_points_may_pass_null(void)
{
    const bool is_empty = world_rank == 1;
    const int64_t owned[] = {10, 20}, ghosts[] = {20, 10};
    const size_t count = is_empty ? 0 : 2;
    cohort_halo *halo = NULL;
    EXPECT_OK(cohort_halo_mesh(owned, count, ghosts, count, 1, COHORT_I32, world, &halo));
    int *field = is_empty ? NULL : memory_allocate(MANAGED, 4 * sizeof *field);
    for (int i = 0; field && i < 4; i++)
        field[i] = i + 1;
    EXPECT_OK(cohort_halo_update((void *[]){field}, 1, halo, cohort_now()));
    EXPECT_OK(cohort_halo_reduce((void *[]){field}, 1, COHORT_SUM, halo, cohort_on_stream(NULL)));
    stream_wait(NULL);
    EXPECT(!field || (field[0] == 2 && field[1] == 4 && field[2] == 2 && field[3] == 1));
    EXPECT_OK(cohort_barrier(world, cohort_now()));
    EXPECT_OK(cohort_halo_free(&halo));
    memory_free(MANAGED, field);
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {TEST(a_misaligned_field_cannot_be_reduced),
                                        TEST(a_rank_without_points_may_pass_null),
                                        TEST(ranks_that_differ_in_their_fields_are_named),
                                        TEST(ranks_that_differ_in_their_memory_are_named)};
    return RUN_IN_WORLD(tests, argc, argv);
}
