/* Updates and reductions against the decomposition, on any number of ranks. The tests whose names
 * start with device_ need a GPU on each rank. */
#include "fields.h"

/* How a suite's calls are made, and how many random halos it tries. */
struct manner {
    const char *settings;
    enum timing timing;
    enum memory memory;
    uint64_t draws;
};

/* An update, and a reduction if the type has one. It frees the decomposition. */
static void try_halo(const struct team *team, struct manner manner, struct decomposition *all,
                     const struct type *type, size_t elements, int field_count)
{
    static const cohort_op ops[] = {COHORT_SUM, COHORT_MIN, COHORT_SUM, COHORT_MAX};
    static uint64_t seed;
    struct specimen specimen = specimen_make(team, all, type->id, elements);
    struct fields fields = {UPDATE, field_count, manner.timing, manner.memory, .seed = ++seed};
    fields_run(&fields, &specimen);
    for (size_t i = 0; i < COUNT_OF(ops) && fields.op == UPDATE; i++)
        if (has_meaning(type, ops[(mix(seed, 0) % COUNT_OF(ops) + i) % COUNT_OF(ops)]))
            fields.op = ops[(mix(seed, 0) % COUNT_OF(ops) + i) % COUNT_OF(ops)];
    if (fields.op != UPDATE)
        fields_run(&fields, &specimen);
    specimen_free(&specimen);
}

static void try_fixed(const struct team *team, struct manner manner)
{
    static const struct {
        int axis_count;
        cohort_axis whole[4]; /* first, count, ghosts, padding, periodic */
    } grids[] = {
        {3, {{0, 12, 1, 0, 0}, {0, 9, 1, 0, 0}, {0, 10, 1, 0, 0}}}, /* walls */
        {3, {{0, 8, 2, 3, 1}, {0, 8, 1, 1, 1}, {0, 8, 2, 0, 1}}},   /* a torus */
        {4, {{0, 4, 1, 0, 1}, {0, 3, 1, 1, 0}, {0, 4, 0, 0, 1}, {0, 5, 2, 0, 1}}},
        {1, {{0, 3, 11, 0, 1}}},                  /* wraps several times; some ranks own nothing */
        {2, {{0, 1, 2, 0, 1}, {0, 1, 3, 0, 1}}},  /* a single point */
        {2, {{3, 9, 4, 0, 1}, {1, 20, 6, 0, 0}}}, /* a hole before the first point */
        {2, {{0, 0, 1, 0, 1}, {0, 5, 1, 0, 1}}},  /* nobody owns anything */
    };
    const struct type *f64 = type_of(COHORT_F64);
    for (size_t i = 0; i < COUNT_OF(grids); i++)
        for (cohort_stencil stencil = COHORT_STAR; stencil <= COHORT_BOX; stencil++)
            try_halo(team, manner,
                     even_grid(team->size, grids[i].whole, grids[i].axis_count, stencil), f64, 1,
                     2);
    for (int field_count = 0; field_count <= MAX_FIELDS; field_count += MAX_FIELDS)
        try_halo(team, manner, full_mesh(team->size, 3), f64, 1, field_count);
    try_halo(team, manner, full_mesh(team->size, 0), f64, 1, 1);
}

/* Each suite draws others, and each type comes once in as many draws. */
static void try_random(const struct team *team, struct manner manner)
{
    static uint64_t seed;
    for (uint64_t i = 0; i < manner.draws; i++, seed++) {
        const struct type *type = &types[seed % TYPE_COUNT];
        const bool is_long = type->size > 100;
        const size_t elements = is_long ? 1 : 1 + mix(seed, 1) % 5;
        const int field_count = is_long ? 1 : 1 + (int)(mix(seed, 2) % 3);
        const uint64_t drawn = mix(seed, (uint64_t)team->size) >> 40;
        try_halo(team, manner, random_grid(team->size, drawn), type, elements, field_count);
        try_halo(team, manner, random_mesh(team->size, drawn), type, elements, field_count);
    }
}

static void try_all(struct manner manner)
{
    struct team team = team_make(manner.settings);
    try_fixed(&team, manner);
    try_random(&team, manner);
    team_free(&team);
}

/* Messages from 24 KiB to 3 MiB, which is past what shared memory or a bounce buffer takes. */
static void try_large(struct manner manner)
{
    const struct team team = team_of(world, "");
    for (size_t rows = 500; rows <= 70000; rows *= 11) {
        const cohort_axis whole[] = {{0, (size_t)team.size, 1, 0, 1}, {0, rows, 0, 0, 0}};
        struct decomposition *grid = even_grid(team.size, whole, 2, COHORT_STAR);
        try_halo(&team, manner, grid, type_of(COHORT_I64), 3, 1);
    }
    /* Rows from one cache line to over thirty, most of which end within a line. */
    for (size_t width = 8; width <= 800; width = 3 * width + 1) {
        const cohort_axis whole[] = {{0, width, 1, 0, 0}, {0, 6, 1, 0, 1}, {0, 12, 1, 0, 1}};
        struct decomposition *grid = even_grid(team.size, whole, 3, COHORT_STAR);
        try_halo(&team, manner, grid, type_of(COHORT_I64), 2, 1);
    }
    try_halo(&team, manner, full_mesh(team.size, 9000), type_of(COHORT_I32), 1, 2);
}

#define SUITE(name, function, ...)              \
    static void name(void)                      \
    {                                           \
        function((struct manner){__VA_ARGS__}); \
    }

SUITE(host_now, try_all, "", NOW, HOST, 3ULL * TYPE_COUNT)
SUITE(host_later, try_all, "", LATER, HOST, TYPE_COUNT)
SUITE(host_without_shm, try_all, "shm=off", NOW, HOST, TYPE_COUNT)
SUITE(host_checked, try_all, "check=all", LATER, HOST, 4)
SUITE(host_large_now, try_large, "", NOW, HOST, 0)
SUITE(host_large_later, try_large, "", LATER, HOST, 0)
SUITE(device_now, try_all, "", NOW, DEVICE, TYPE_COUNT)
SUITE(device_later, try_all, "", LATER, DEVICE, TYPE_COUNT)
SUITE(device_on_stream, try_all, "", ON_STREAM, DEVICE, TYPE_COUNT)
SUITE(device_staged_now, try_all, "backend=mpi", NOW, DEVICE, 6)
SUITE(device_staged_later, try_all, "backend=mpi", LATER, DEVICE, 6)
SUITE(device_staged_on_stream, try_all, "backend=mpi", ON_STREAM, DEVICE, 6)
SUITE(device_checked, try_all, "check=all", ON_STREAM, DEVICE, 4)
SUITE(device_managed, try_all, "", NOW, MANAGED, 4)
SUITE(device_pinned_on_stream, try_all, "", ON_STREAM, PINNED, 4)
SUITE(device_large, try_large, "", ON_STREAM, DEVICE, 0)

int main(int argc, char **argv)
{
    static const struct test tests[] = {
        TEST(host_now),          TEST(host_later),          TEST(host_without_shm),
        TEST(host_checked),      TEST(host_large_now),      TEST(host_large_later),
        TEST(device_now),        TEST(device_later),        TEST(device_on_stream),
        TEST(device_staged_now), TEST(device_staged_later), TEST(device_staged_on_stream),
        TEST(device_checked),    TEST(device_managed),      TEST(device_pinned_on_stream),
        TEST(device_large)};
    return RUN_IN_WORLD(tests, argc, argv);
}
