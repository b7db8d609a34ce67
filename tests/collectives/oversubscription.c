/* The choices that the library makes with and without a core for each rank, on any machine. */
#include "trial.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

static size_t pretended_cores; /* 0 for the truth */

/* Replaces the C library's. */
int sched_getaffinity(pid_t pid, size_t cpusetsize, cpu_set_t *cpuset)
{
    memset(cpuset, 0, cpusetsize);
    if (!pretended_cores)
        return syscall(SYS_sched_getaffinity, pid, cpusetsize, cpuset) < 0 ? -1 : 0;
    for (size_t cpu = 0; cpu < pretended_cores; cpu++)
        CPU_SET_S(cpu, cpusetsize, cpuset);
    return 0;
}

static bool kernel_refuses;

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
ssize_t process_vm_readv(pid_t pid, const struct iovec *here, unsigned long n,
                         const struct iovec *there, unsigned long m, unsigned long flags)
{
    return kernel_refuses ? -1 : syscall(SYS_process_vm_readv, pid, here, n, there, m, flags);
}

static void blocks_stay_in_shared_memory(void)
{
    static const size_t sizes[] = {0, 1, 7, 56, 57, 500, 3000, 7300, 32769, 65537, 500000};
    struct team team = team_make("thresholds=mpi_copy:512K");
    for (enum collective collective = ALLTOALL; collective < EXCHANGE; collective++)
        for (size_t i = 0; i < 2 * COUNT_OF(sizes); i++) {
            struct plan plan = plan_for(collective, 0, NOW, HOST);
            plan.seed = mix(collective, i);
            plan.type = type_of(plan.seed % 2 ? COHORT_U8 : COHORT_BYTES(7));
            plan.count = sizes[i / 2] / plan.type->size;
            plan.root = (int)(i % (size_t)team.size);
            plan.in_place = i % 2 && collective != ALLTOALL && collective != ALLTOALLV;
            plan.unaligned = i % 3 == 0;
            trial_run(&team, &plan);
            EXPECT_ROUTE(team.group, "shm");
        }
    team_free(&team);
}

/* Only its two ends know of the block, whose size decides how it travels. */
static void an_alltoallv_block_arrives_on_either_side_of_the_limit(void)
{
    enum { STEP = 64 << 10 };
    const int rank = cohort_rank(world);
    const int last = cohort_size(world) - 1;
    size_t *sent = allocate((size_t)last + 1, sizeof *sent);
    size_t *received = allocate((size_t)last + 1, sizeof *received);
    static unsigned char send[STEP + 1], recv[STEP + 1];
    const size_t share = STEP / (size_t)last;
    for (size_t bytes = share - 64; bytes <= share + 1; bytes++) {
        sent[last] = rank == 0 ? bytes : 0;
        received[0] = rank == last ? bytes : 0;
        memset(send, (int)(bytes % 7) + 1, bytes);
        cohort_alltoallv(send, sent, NULL, recv, received, NULL, COHORT_U8, world, cohort_now());
        EXPECT(memcmp(recv, send, received[0]) == 0);
    }
    free(sent);
    free(received);
}

static void expect_both_routes(enum collective collective)
{
    enum { CALLS = 13 };
    const struct team team = team_of(world, "");
    int by_mpi = 0;
    for (int call = 0; call < CALLS; call++) {
        struct plan plan = plan_for(collective, 128 << 10, NOW, HOST);
        plan.seed = (uint64_t)call;
        trial_run(&team, &plan);
        const int own = strcmp(cohort_last_route(world), "mpi") == 0;
        int all = 0;
        MPI_Allreduce(&own, &all, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        EXPECT_EQUAL(all, own * team.size);
        by_mpi += own;
    }
    EXPECT(by_mpi > 0 && by_mpi < CALLS);
}

static void huge_blocks_try_both_routes_on_all_ranks_together(void)
{
    expect_both_routes(BROADCAST);
    expect_both_routes(ALLGATHER);
    expect_both_routes(ALLTOALL);
}

static void on_one_core_without_the_kernels_copy_large_scattered_blocks_go_to_mpi(void)
{
    enum { LARGE = 64 << 10 };
    static const struct {
        enum collective collective;
        size_t bytes;
        const char *route;
    } cases[] = {{SCATTER, LARGE - 1, "shm"}, {SCATTER, LARGE, "mpi"}, {ALLTOALL, LARGE - 1, "shm"},
                 {ALLTOALL, LARGE, "mpi"},    {SCATTERV, 100, "shm"},  {SCATTERV, 8 * LARGE, "mpi"},
                 {GATHERV, 100, "shm"},       {ALLTOALLV, 100, "shm"}, {GATHER, LARGE, "shm"}};
    pretended_cores = 1;
    cohort_group *on_one_core = NULL;
    EXPECT_OK(cohort_init(MPI_COMM_WORLD, NULL, &on_one_core));
    const struct team team = team_of(on_one_core, "");
    kernel_refuses = true;
    trial_run(&team, (struct plan[]){plan_for(ALLTOALL, LARGE, NOW, HOST)});
    kernel_refuses = false;
    EXPECT_ROUTE(on_one_core, "shm");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct plan plan = plan_for(cases[i].collective, cases[i].bytes, NOW, HOST);
        plan.type = type_of(COHORT_U8);
        trial_run(&team, &plan);
        EXPECT_ROUTE(on_one_core, cases[i].route);
    }
    EXPECT_OK(cohort_finalize(&on_one_core));
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {
        TEST(blocks_stay_in_shared_memory),
        TEST(an_alltoallv_block_arrives_on_either_side_of_the_limit),
        TEST(huge_blocks_try_both_routes_on_all_ranks_together),
        TEST(on_one_core_without_the_kernels_copy_large_scattered_blocks_go_to_mpi)};
    /* MPI starts first, so that it still yields on a machine that is in fact oversubscribed. */
    MPI_Init(&argc, &argv);
    setenv("OMPI_MCA_mpi_yield_when_idle", "0", 1);
    pretended_cores = 64;
    const int status = RUN_IN_WORLD(tests, argc, argv);
    MPI_Finalize();
    return status;
}
