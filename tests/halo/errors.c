/* Bad halos and bad calls on them, on three ranks. */
#include "fields.h"

/* ---- Making a halo: the last rank alone is wrong, and all ranks hear of it ---- */

struct grid {
    cohort_axis axes[5];
    int axis_count;
    cohort_stencil stencil;
    size_t count;
    cohort_type type;
};

static bool is_odd(void)
{
    return world_rank == 2;
}

static struct grid good_grid(void)
{
    return (struct grid){{{4 * (size_t)world_rank, 4, 1, 0, 1}, {0, 6, 1, 0, 0}, {0, 1, 0, 0, 0}},
                         2,
                         COHORT_STAR,
                         1,
                         COHORT_F64};
}

/* A halo that is made afterwards must have the same number on all ranks. */
static cohort_status expect_usable_group(cohort_status status, const cohort_halo *halo)
{
    EXPECT(halo == NULL);
    const struct team team = {world, world_rank, world_size, .settings = ""};
    struct specimen specimen = specimen_make(&team, full_mesh(world_size, 1), COHORT_I32, 1);
    fields_run(&(struct fields){.op = UPDATE, .count = 1}, &specimen);
    specimen_free(&specimen);
    return status;
}

static cohort_status make_grid(const struct grid *grid)
{
    cohort_halo *halo = (cohort_halo *)world;
    const cohort_status status = cohort_halo_grid(grid->axes, grid->axis_count, grid->stencil,
                                                  grid->count, grid->type, world, &halo);
    return expect_usable_group(status, halo);
}

#define EXPECT_BAD_GRID(member, value, ...)                                \
    do {                                                                   \
        struct grid grid = good_grid();                                    \
        grid.member = is_odd() ? (value) : grid.member;                    \
        EXPECT_REFUSED(make_grid(&grid), "cohort_halo_grid", __VA_ARGS__); \
    } while (0)

static void a_bad_argument_of_a_grid_is_named_with_its_rank(void)
{
    EXPECT_BAD_GRID(axis_count, 0, "on rank 2: axis_count is 0");
    EXPECT_BAD_GRID(axis_count, 5, "on rank 2: axis_count is 5");
    EXPECT_BAD_GRID(stencil, (cohort_stencil)7, "on rank 2: stencil is 7");
    EXPECT_BAD_GRID(type, 99, "on rank 2: type is 99");
    EXPECT_BAD_GRID(count, 0, "on rank 2: count is 0");
}

static void a_null_argument_is_named_with_its_rank(void)
{
    const struct grid grid = good_grid();
    cohort_halo *halo = NULL;
    EXPECT_REFUSED(
        cohort_halo_grid(is_odd() ? NULL : grid.axes, 2, COHORT_BOX, 1, COHORT_U8, world, &halo),
        "on rank 2: axes is NULL");
    EXPECT_REFUSED(
        cohort_halo_grid(grid.axes, 2, COHORT_BOX, 1, COHORT_U8, world, is_odd() ? NULL : &halo),
        "on rank 2: halo is NULL");
    EXPECT_REFUSED(cohort_halo_grid(grid.axes, 2, COHORT_BOX, 1, COHORT_U8, NULL, &halo),
                   "group is NULL");
    EXPECT_REFUSED(cohort_halo_mesh(NULL, is_odd(), NULL, 0, 1, COHORT_U8, world, &halo),
                   "on rank 2: owned is NULL, but owned_count is 1");
    EXPECT_REFUSED(cohort_halo_mesh(NULL, 0, NULL, is_odd(), 1, COHORT_U8, world, &halo),
                   "on rank 2: ghosts is NULL, but ghost_count is 1");
    EXPECT_REFUSED(cohort_halo_update(NULL, 0, NULL, cohort_now()), "halo is NULL");
    EXPECT_REFUSED(cohort_halo_free(NULL), "halo is NULL");
    EXPECT_OK(cohort_halo_free(&halo));
}

static void ranks_that_differ_are_named_with_both_values(void)
{
    EXPECT_BAD_GRID(axes[1].ghosts, 2, "rank 0 passed axes[1].ghosts = 1, but rank 2 passed 2");
    EXPECT_BAD_GRID(axes[0].periodic, 0, "rank 0 passed axes[0].periodic = 1, but rank 2 passed 0");
    EXPECT_BAD_GRID(axis_count, 3, "rank 0 passed axis_count 2, but rank 2 passed 3");
    EXPECT_BAD_GRID(stencil, COHORT_BOX, "stencil COHORT_STAR, but rank 2 passed COHORT_BOX");
    EXPECT_BAD_GRID(count, 3, "rank 0 passed count 1, but rank 2 passed 3");
    EXPECT_BAD_GRID(type, COHORT_I64, "type COHORT_F64, but rank 2 passed COHORT_I64");
}

static void boxes_that_overlap_are_named(void)
{
    EXPECT_BAD_GRID(axes[0].first, 7,
                    "boxes overlap: rank 1 owns [4, 8) x [0, 6), and rank 2 owns [7, 11) x [0, 6)");
    EXPECT_BAD_GRID(axes[0], ((cohort_axis){1, 1, 1, 0, 1}), "rank 0 owns [0, 4)",
                    "rank 2 owns [1, 2)");
    const struct grid same = {{{5, 1, 0, 0, 0}}, 1, COHORT_BOX, 1, COHORT_U8};
    EXPECT_REFUSED(make_grid(&same), "rank 0 owns [5, 6), and rank 1 owns [5, 6)");
}

static void a_size_that_overflows_is_named(void)
{
    EXPECT_BAD_GRID(count, SIZE_MAX / 8, "count is 2305843009213693951", "overflows");
    EXPECT_BAD_GRID(axes[0].first, SIZE_MAX - 2, "axes[0].first is 18446744073709551613");
    EXPECT_BAD_GRID(axes[1].count, SIZE_MAX, "axes[1].count is 18446744073709551615");
    EXPECT_BAD_GRID(axes[1].ghosts, 1ULL << 63, "axes[1].ghosts is 9223372036854775808");
    EXPECT_BAD_GRID(axes[0].padding, SIZE_MAX - 5, "axes[0].padding is 18446744073709551610");
    EXPECT_BAD_GRID(axes[1].count, 1ULL << 58, "axes[1] has 288230376151711746 points");
}

static void a_pattern_that_overflows_is_refused(void)
{
    struct grid grid = {{{(size_t)world_rank, 1, 1ULL << 40, 0, 1}}, 1, COHORT_BOX, 1, COHORT_U8};
    EXPECT_REFUSED(make_grid(&grid), "the ghosts of rank 0 wrap", "2147483647 copies");
    /* Each field fits, but rank 0 owns all points and sends them to two ranks. */
    grid.axes[0] = (cohort_axis){0, world_rank ? 0 : 1ULL << 59, 1ULL << 59, 0, 1};
    grid.count = 4;
    EXPECT_REFUSED(make_grid(&grid), "the halo moves", "overflows");
    cohort_halo *halo = NULL;
    const int64_t id = 0;
    EXPECT_REFUSED(
        cohort_halo_mesh(&id, is_odd() ? SIZE_MAX : 0, NULL, 0, 1, COHORT_U8, world, &halo),
        "on rank 2: owned_count is 18446744073709551615");
    EXPECT_REFUSED(cohort_halo_mesh(&id, 1, &id, 1, 1ULL << 62, COHORT_U8, world, &halo),
                   "owned_count is 1 and ghost_count is 1", "overflows");
}

/* Rank r owns 10 r and 10 r + 1, and has ghosts of 0 and 11, but for one id on the last rank. */
static cohort_status make_mesh(size_t changed, int64_t id)
{
    int64_t ids[] = {10L * world_rank, 10L * world_rank + 1, 0, 11};
    ids[changed] = is_odd() ? id : ids[changed];
    cohort_halo *halo = (cohort_halo *)world;
    const cohort_status status = cohort_halo_mesh(ids, 2, ids + 2, 2, 1, COHORT_F32, world, &halo);
    return expect_usable_group(status, halo);
}

static void a_bad_id_is_named_with_its_places(void)
{
    EXPECT_REFUSED(make_mesh(3, INT64_MAX), "cohort_halo_mesh",
                   "id 9223372036854775807 has no owner", "ghosts[1] on rank 2");
    EXPECT_REFUSED(make_mesh(0, 1), "id 1 has two owners", "owned[1] on rank 0",
                   "owned[0] on rank 2");
    EXPECT_REFUSED(make_mesh(1, 20), "id 20 has two owners", "owned[0] on rank 2",
                   "owned[1] on rank 2");
    EXPECT_REFUSED(make_mesh(1, -4), "on rank 2: owned[1] is -4");
    EXPECT_REFUSED(make_mesh(2, INT64_MIN), "on rank 2: ghosts[0] is -9223372036854775808");
}

/* ---- Calls on a halo ---- */

static void a_bad_call_is_refused(void)
{
    const struct team team = team_of(world, "");
    struct specimen specimen = specimen_make(&team, full_mesh(team.size, 1), COHORT_COMPLEX_F32, 1);
    cohort_halo *halo = specimen.halo;
    float field[16] = {0};
    void *const one[] = {field};
    EXPECT_REFUSED(cohort_halo_update(one, -1, halo, cohort_now()), "field_count is -1");
    EXPECT_REFUSED(cohort_halo_update(NULL, 1, halo, cohort_now()), "fields is NULL");
    EXPECT_REFUSED(cohort_halo_update((void *[]){field, NULL}, 2, halo, cohort_now()),
                   "fields[1] is NULL");
    EXPECT_REFUSED(cohort_halo_update((void *[]){field, field + 7}, 2, halo, cohort_now()),
                   "fields[1]", "overlaps fields[0]");
    EXPECT_REFUSED(cohort_halo_update(one, 1, halo, cohort_later(NULL)), "cohort_later(NULL)");
    EXPECT_REFUSED(cohort_halo_reduce(one, 1, COHORT_PROD, halo, cohort_now()), "COHORT_PROD");
    EXPECT_REFUSED(cohort_halo_reduce(one, 1, COHORT_MIN, halo, cohort_now()), "COHORT_MIN",
                   "COHORT_COMPLEX_F32");
    EXPECT_REFUSED(cohort_halo_reduce(one, 1, (cohort_op)0, halo, cohort_now()), "op is 0");
    fields_run(&(struct fields){.op = COHORT_SUM, .count = 2}, &specimen);
    specimen_free(&specimen);
}

/* All ranks are neighbours, so all see that the last rank's call is `odd`, and on another halo if
 * `changes_halo`. A report may come from a message or from the ranks' records. */
static void expect_mismatch(struct fields odd, bool changes_halo, const char *word)
{
    static const char *const settings[] = {"", "shm=off", "check=all"};
    for (size_t i = 0; i < 2 * COUNT_OF(settings); i++) {
        struct team team = team_make(settings[i / 2]);
        const size_t points = i % 2 ? 5000 : 1;
        struct specimen halos[2];
        for (size_t j = 0; j < COUNT_OF(halos); j++)
            halos[j] = specimen_make(&team, full_mesh(team.size, points), COHORT_I64, 1);
        struct fields fields = is_odd() ? odd : (struct fields){.op = COHORT_SUM, .count = 2};
        fields_prepare(&fields, &halos[is_odd() && changes_halo]);
        EXPECT_ERROR(fields_call(&fields), COHORT_ERR_MISMATCH, "halo_", "rank 2", word);
        EXPECT_ERROR(fields_call(&fields), COHORT_ERR_MISMATCH, "can only be freed");
        MPI_Barrier(MPI_COMM_WORLD);
        specimen_free(&halos[0]);
        decomposition_free(halos[1].decomposition);
        team_free(&team);
        fields_free(&fields);
    }
}

static void ranks_that_differ_in_their_fields_are_named(void)
{
    expect_mismatch((struct fields){.op = COHORT_SUM, .count = 1}, false, "field");
    expect_mismatch((struct fields){.op = COHORT_SUM, .count = 3}, false, "field");
}

static void ranks_that_differ_in_their_call_are_named(void)
{
    expect_mismatch((struct fields){.op = COHORT_MAX, .count = 2}, false, "MAX");
    expect_mismatch((struct fields){.op = UPDATE, .count = 2}, false, "halo_update");
    expect_mismatch((struct fields){.op = COHORT_SUM, .count = 2}, true, "2");
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {TEST(a_bad_argument_of_a_grid_is_named_with_its_rank),
                                        TEST(a_null_argument_is_named_with_its_rank),
                                        TEST(ranks_that_differ_are_named_with_both_values),
                                        TEST(boxes_that_overlap_are_named),
                                        TEST(a_size_that_overflows_is_named),
                                        TEST(a_pattern_that_overflows_is_refused),
                                        TEST(a_bad_id_is_named_with_its_places),
                                        TEST(a_bad_call_is_refused),
                                        TEST(ranks_that_differ_in_their_fields_are_named),
                                        TEST(ranks_that_differ_in_their_call_are_named)};
    return RUN_IN_WORLD(tests, argc, argv);
}
