/* Large blocks that ranks take from each other's own buffers: through the kernel, or in memory from
 * cohort_alloc. */
#include "trial.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum { ARENA_BYTES = 16 << 20, MIB = 1 << 20 };

static struct {
    long copies;
    bool refuses;
} kernel;

/* Counts a copy of cohort's. MPI's own are left alone. */
static bool is_refused(const void *caller)
{
    Dl_info found;
    if (!dladdr(caller, &found) || !strstr(found.dli_fname, "libcohort"))
        return false;
    kernel.copies++;
    errno = EPERM;
    return kernel.refuses;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
#define REPLACE(name)                                                                             \
    ssize_t name(pid_t pid, const struct iovec *here, unsigned long n, const struct iovec *there, \
                 unsigned long m, unsigned long flags)                                            \
    {                                                                                             \
        return is_refused(__builtin_return_address(0))                                            \
                   ? -1                                                                           \
                   : syscall(SYS_##name, pid, here, n, there, m, flags);                          \
    }
REPLACE(process_vm_readv)
REPLACE(process_vm_writev)
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

static long copies_by_all(void)
{
    long all = 0;
    MPI_Allreduce(&kernel.copies, &all, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    return all;
}

static struct plan varied(const struct team *team, enum collective collective, size_t count,
                          unsigned variant)
{
    struct plan plan = plan_for(collective, count, NOW, HOST);
    plan.seed = mix(plan.seed, variant);
    plan.root = (int)(variant % (unsigned)team->size);
    plan.in_place |= variant % 2 && collective != ALLTOALL && collective < ALLTOALLV;
    plan.unaligned = variant % 3 == 0;
    return plan;
}

/* ---- Through the kernel ---- */

static bool only_moves(enum collective collective)
{
    return collective == BROADCAST || (collective >= ALLGATHER && collective < ALLTOALLV);
}

/* The first calls of a size try each way in turn. */
static void try_every_way(const struct team *team, enum collective collective)
{
    enum { CALLS = 13 };
    for (unsigned call = 0; call < CALLS; call++)
        trial_run_on_any_route(team, (struct plan[]){varied(team, collective, 9001, call)});
}

#define ALL_WAYS "thresholds=kernel_copy:1K,mpi_copy:1K,streaming:1K,oversubscribed:1G"

static void every_way_of_moving_blocks_matches_the_formula(void)
{
    struct team team = team_make(ALL_WAYS);
    for (enum collective collective = 0; collective < COLLECTIVE_COUNT; collective++) {
        const long before = copies_by_all();
        if (only_moves(collective))
            try_every_way(&team, collective);
        /* Where ranks share cores, a gatherv goes pair by pair. */
        EXPECT_THAT(collective == GATHERV || (copies_by_all() > before) == only_moves(collective),
                    "%s", shapes[collective].name);
    }
    team_free(&team);
}

static void a_kernel_that_refuses_one_rank_is_not_asked_again(void)
{
    static const enum collective firsts[] = {BROADCAST, ALLGATHER, GATHER, SCATTER};
    for (size_t i = 0; i < COUNT_OF(firsts); i++) {
        struct team team = team_make(ALL_WAYS);
        kernel.refuses = world_rank == 1;
        const long before = copies_by_all();
        try_every_way(&team, firsts[i]);
        const long after = copies_by_all();
        try_every_way(&team, ALLTOALL);
        EXPECT(after > before);
        EXPECT_EQUAL(copies_by_all(), after);
        kernel.refuses = false;
        team_free(&team);
    }
}

static void the_most_extreme_thresholds_give_right_results(void)
{
    static const char *const settings[] = {
        "thresholds=tree:16,pipeline:1K,kernel_copy:1K,mpi_copy:1K,streaming:1K,oversubscribed:1K,"
        "post:16,link:0,leaders:0,leaders_gather:0,slice:1K",
        "thresholds=tree:64K,pipeline:64K,kernel_copy:1024G,mpi_copy:1024G,streaming:1024G,"
        "oversubscribed:1024G,link:2M,leaders:512K,leaders_gather:512K,slice:1024G"};
    static const size_t counts[] = {1, 5, 130, 700, 9000, 70001};
    for (size_t s = 0; s < COUNT_OF(settings); s++) {
        struct team team = team_make(settings[s]);
        for (enum collective collective = 0; collective < COLLECTIVE_COUNT; collective++)
            for (unsigned i = 0; i < COUNT_OF(counts); i++)
                trial_run_on_any_route(&team,
                                       (struct plan[]){varied(&team, collective, counts[i], i)});
        team_free(&team);
    }
}

/* ---- In memory from cohort_alloc ---- */

static char *allocate_shared(cohort_group *group)
{
    void *memory = NULL;
    EXPECT_OK(cohort_alloc(ARENA_BYTES, COHORT_HOST_MEMORY, group, &memory));
    return memset(memory, 0, ARENA_BYTES);
}

/* `sides` has a bit for each of a trial's buffers that is to come from the arena. */
static void run_in_arena(const struct team *team, const struct plan *plan, char *arena,
                         unsigned sides)
{
    buffer_arena = (struct buffer_arena){arena, ARENA_BYTES, sides};
    trial_run_on_any_route(team, plan);
    buffer_arena = (struct buffer_arena){0};
}

static void any_mix_with_ordinary_buffers_matches_the_formula(void)
{
    struct team team = team_make("thresholds=mapped:1K");
    allocate_shared(team.group);
    char *arena = allocate_shared(team.group);
    for (enum collective collective = BROADCAST; collective < COLLECTIVE_COUNT; collective++)
        for (unsigned variant = 0; variant < 12; variant++) {
            struct plan plan = varied(&team, collective, variant % 4 ? 20011 : 257, variant);
            const unsigned sides = variant < 6 ? 3
                                   : variant < 10
                                       ? variant / 2 - 2
                                       : (unsigned)mix(plan.seed, (uint64_t)team.rank) % 4;
            plan.timing = collective == EXCHANGE && variant % 2 ? LATER : NOW;
            run_in_arena(&team, &plan, arena, sides);
        }
    team_free(&team);
}

static void every_type_and_op_is_reduced_in_place(void)
{
    struct team team = team_make("thresholds=mapped:1K");
    char *arena = allocate_shared(team.group);
    unsigned variant = 0;
    for (const struct type *type = types; type < types + TYPE_COUNT; type++)
        for (cohort_op op = COHORT_SUM; op <= COHORT_BXOR; op++, variant++) {
            struct plan plan = varied(&team, ALLREDUCE + variant % 3, 1100, variant / 3);
            plan.type = type;
            plan.op = op;
            run_in_arena(&team, &plan, arena, 3);
        }
    team_free(&team);
}

/* Pages count as resident in each process that touches them, and the chunks are under 1 MiB. */
static void ranks_touch_each_others_memory(void)
{
    enum { BLOCK = 2 * MIB };
    for (int call = 0; call < 4; call++) {
        struct team team = team_make("");
        char *send = allocate_shared(team.group), *recv = send + ARENA_BYTES / 2;
        const size_t before = resident_bytes();
        const cohort_when now = cohort_now();
        EXPECT_OK(call == 0   ? cohort_allreduce(send, recv, (size_t)world_size * BLOCK, COHORT_U8,
                                                 COHORT_SUM, team.group, now)
                  : call == 1 ? cohort_allgather(send, recv, BLOCK, COHORT_U8, team.group, now)
                  : call == 2 ? cohort_alltoall(send, recv, BLOCK, COHORT_U8, team.group, now)
                              : cohort_reduce_scatter(send, recv, BLOCK, COHORT_U8, COHORT_SUM,
                                                      team.group, now));
        EXPECT_THAT(resident_bytes() - before > (size_t)(world_size - 1) * BLOCK * 3 / 4, "call %d",
                    call);
        team_free(&team);
    }
}

static void an_uneven_block_of_another_size_is_an_error(void)
{
    cohort_group *group = NULL;
    EXPECT_OK(cohort_group_split(world, 0, 0, NULL, &group));
    char *memory = allocate_shared(group);
    size_t *counts = allocate((size_t)world_size, sizeof *counts);
    for (int rank = 0; rank < world_size; rank++)
        counts[rank] = 50000;
    memset(memory, 1, ARENA_BYTES / 2);
    EXPECT_ERROR(cohort_scatterv(memory, counts, NULL, memory + ARENA_BYTES / 2,
                                 world_rank == 1 ? 40000 : 50000, COHORT_U8, 0, group,
                                 cohort_now()),
                 COHORT_ERR_MISMATCH, "50000", "40000");
    EXPECT(world_rank != 1 || memory[ARENA_BYTES / 2 + 40000] == 0);
    cohort_group_free(&group);
    free(counts);
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {TEST(every_way_of_moving_blocks_matches_the_formula),
                                        TEST(a_kernel_that_refuses_one_rank_is_not_asked_again),
                                        TEST(the_most_extreme_thresholds_give_right_results),
                                        TEST(any_mix_with_ordinary_buffers_matches_the_formula),
                                        TEST(every_type_and_op_is_reduced_in_place),
                                        TEST(ranks_touch_each_others_memory),
                                        TEST(an_uneven_block_of_another_size_is_an_error)};
    return RUN_IN_WORLD(tests, argc, argv);
}
