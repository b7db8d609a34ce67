/* Collective x type x op x route x when x in-place, and the sizes at which the routes change their
 * ways. The device tests need a GPU for each rank, or one to share. */
#include "trial.h"

enum { KIB = 1024, MIB = 1024 * KIB };

/* Where the buffers are and when the result is due; with the team, these choose the route. */
struct way {
    enum memory memory;
    enum timing timing;
};

/* Whatever a test does not walk through is drawn afresh for each call, alike on all ranks. */
static struct plan next_plan(const struct team *team, enum collective collective, struct way way)
{
    static uint64_t calls;
    struct plan plan = plan_for(collective, 0, way.timing, way.memory);
    plan.seed = mix(0, ++calls);
    plan.root = (int)(mix(plan.seed, 1) % (uint64_t)team->size);
    /* A GPU cannot read an element that is not aligned. */
    plan.unaligned = way.memory <= PINNED && way.timing != ON_STREAM && mix(plan.seed, 2) % 3 == 0;
    plan.in_place = mix(plan.seed, 3) % 2;
    plan.in_place ^= !plan_is_valid(&plan);
    plan.apart_ranks = mix(plan.seed, 4) % 2 ? mix(plan.seed, 5) : 0;
    do {
        plan.type = &types[mix(plan.seed, ++calls) % TYPE_COUNT];
        plan.op = (cohort_op)(COHORT_SUM + mix(plan.seed, ++calls) % 10);
    } while (shapes[collective].reduces && !has_meaning(plan.type, plan.op));
    return plan;
}

static void each_op(const struct team *team, enum collective collective, struct way way,
                    const struct type *type)
{
    const cohort_op last = shapes[collective].reduces ? COHORT_BXOR : COHORT_SUM;
    for (cohort_op op = COHORT_SUM; op <= last; op++)
        for (int in_place = 0; in_place < 2; in_place++) {
            struct plan plan = next_plan(team, collective, way);
            plan.type = type;
            plan.op = op;
            plan.in_place = in_place;
            /* Enough for vector code and a tail after it. */
            plan.count = 131 / type->size + 12 + plan.seed % 40;
            trial_run(team, &plan);
        }
}

static void each_type(const struct team *team, struct way way)
{
    for (enum collective collective = 0; collective < COLLECTIVE_COUNT; collective++)
        for (size_t i = 0; i < (collective == BARRIER ? 1 : TYPE_COUNT); i++)
            each_op(team, collective, way, &types[i]);
}

/* Blocks of the most elements that fit in `bytes`, plus `extra`. */
static void each_collective(const struct team *team, struct way way, size_t bytes, size_t extra)
{
    for (enum collective collective = 0; collective < COLLECTIVE_COUNT; collective++) {
        struct plan plan = next_plan(team, collective, way);
        plan.count = bytes / plan.type->size + extra;
        trial_run(team, &plan);
    }
}

/* At and just past each limit: a cache line, a slot, a change of algorithm, a chunk. */
static void each_small_size(const struct team *team, struct way way)
{
    static const size_t limits[] = {0,       32,      56,      64,       448,      504,     512,
                                    2 * KIB, 4 * KIB, 8 * KIB, 16 * KIB, 32 * KIB, 64 * KIB};
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        for (size_t extra = 0; extra < 2; extra++)
            each_collective(team, way, limits[i], extra);
}

/* Once round a ring of chunks, and through several staging pieces. */
static void each_large_size(const struct team *team, struct way way)
{
    each_collective(team, way, 512 * KIB, 1);
    each_collective(team, way, MIB, 0);
    each_collective(team, way, (team->size > 2 ? 1 : 4) * MIB + 70 * KIB, 3);
}

static void a_few_sizes(const struct team *team, struct way way)
{
    static const size_t sizes[] = {0, 8, 40, 300, 3000, 20000, 150000};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        each_collective(team, way, sizes[i], 0);
}

/* Large enough for MPI to have a choice of algorithms. */
static void each_rank_apart(const struct team *team, struct way way)
{
    for (enum collective collective = 0; collective < COLLECTIVE_COUNT; collective++)
        for (int rank = 0; rank < 2 * team->size; rank++) {
            struct plan plan = plan_for(collective, 20000, way.timing, way.memory);
            plan.in_place = true;
            plan.apart_ranks = rank % 2 ? UINT64_C(1) << rank / 2 : ~(UINT64_C(1) << rank / 2);
            trial_run(team, &plan);
        }
}

static void everything(const struct team *team, struct way way)
{
    each_type(team, way);
    each_small_size(team, way);
    each_large_size(team, way);
}

typedef void walk(const struct team *team, struct way way);

static void with(const char *settings, walk *steps, enum memory memory, enum timing timing)
{
    struct team team = team_make(settings);
    steps(&team, (struct way){memory, timing});
    team_free(&team);
}

static void host_now(void)
{
    with("", everything, HOST, NOW);
}

static void host_later(void)
{
    with("", everything, HOST, LATER);
}

static void host_without_shm(void)
{
    with("shm=off", everything, HOST, NOW);
}

static void host_in_brief(void)
{
    with("", a_few_sizes, HOST, NOW);
    with("", a_few_sizes, HOST, LATER);
}

static void host_small_sizes(void)
{
    with("", each_small_size, HOST, NOW);
}

static void host_in_place_on_some_ranks(void)
{
    with("", each_rank_apart, HOST, NOW);
    with("", each_rank_apart, HOST, LATER);
    with("shm=off", each_rank_apart, HOST, NOW);
}

static void host_with_other_checks(void)
{
    static const char *const settings[] = {"check=all", "check=off", "check=all shm=off",
                                           "check=off shm=off", "memory=host"};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        struct team team = team_make(settings[i]);
        a_few_sizes(&team, (struct way){HOST, NOW});
        each_collective(&team, (struct way){HOST, LATER}, 100, 0);
        team_free(&team);
    }
}

static void device_now(void)
{
    with("log=error", everything, DEVICE, NOW);
}

static void device_on_stream(void)
{
    with("log=error", everything, DEVICE, ON_STREAM);
}

static void device_later(void)
{
    with("log=error memory=device", each_type, DEVICE, LATER);
    with("backend=mpi memory=device", a_few_sizes, DEVICE, LATER);
    with("backend=mpi memory=device shm=off", each_large_size, DEVICE, LATER);
}

static void device_without_nccl(void)
{
    with("backend=mpi", everything, DEVICE, NOW);
    with("backend=mpi", a_few_sizes, DEVICE, ON_STREAM);
    with("backend=mpi shm=off", each_large_size, DEVICE, ON_STREAM);
}

static void device_in_brief(void)
{
    with("log=error", a_few_sizes, DEVICE, NOW);
    with("log=error check=all", a_few_sizes, DEVICE, ON_STREAM);
    with("log=error check=all memory=device", a_few_sizes, DEVICE, LATER);
}

static void pinned_counts_as_host(void)
{
    with("", a_few_sizes, PINNED, NOW);
    with("", a_few_sizes, PINNED, LATER);
}

static void pinned_counts_as_device_on_a_stream(void)
{
    with("log=error", a_few_sizes, PINNED, ON_STREAM);
    with("backend=mpi", a_few_sizes, PINNED, ON_STREAM);
}

static void managed_counts_as_device(void)
{
    with("log=error", a_few_sizes, MANAGED, NOW);
    with("log=error memory=device", a_few_sizes, MANAGED, ON_STREAM);
}

static void any_mix_of_memory(void)
{
    with("log=error", each_small_size, MIXED, NOW);
    with("log=error check=off", each_large_size, MIXED, NOW);
    with("log=error shm=off", a_few_sizes, MIXED, NOW);
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {
        TEST(host_now),
        TEST(host_later),
        TEST(host_without_shm),
        TEST(host_in_brief),
        TEST(host_small_sizes),
        TEST(host_in_place_on_some_ranks),
        TEST(host_with_other_checks),
        TEST(device_now),
        TEST(device_on_stream),
        TEST(device_later),
        TEST(device_without_nccl),
        TEST(device_in_brief),
        TEST(pinned_counts_as_host),
        TEST(pinned_counts_as_device_on_a_stream),
        TEST(managed_counts_as_device),
        TEST(any_mix_of_memory),
    };
    return RUN_IN_WORLD(tests, argc, argv);
}
