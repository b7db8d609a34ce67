/* A start in a process that is short of something. The script names the one test to run. */
#include "trial.h"

#include <dlfcn.h>
#include <errno.h>
#include <glob.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/statvfs.h>

/* The function that this program's own of the same name stands in front of. */
#define NEXT(function)                                 \
    void *const address = dlsym(RTLD_NEXT, #function); \
    __typeof__(function) *next = NULL;                 \
    memcpy(&next, &address, sizeof next)

static bool lacks_threads;

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                   void *argument)
{
    NEXT(pthread_create);
    return lacks_threads ? EAGAIN : next(thread, attributes, run, argument);
}

static void a_thread_that_cannot_start_is_named_on_every_rank(void)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    lacks_threads = world_rank == 1;
    EXPECT_ERROR(cohort_init(MPI_COMM_WORLD, "errors=return", &world), COHORT_ERR_MEMORY,
                 "on rank 1: could not start a thread", strerror(EAGAIN));
    lacks_threads = false;
    EXPECT_OK(cohort_init(MPI_COMM_WORLD, NULL, &world));
    EXPECT_OK(cohort_finalize(&world));
    MPI_Finalize();
}

static int looks, names_seen;

/* Each step of making a window ends with one of these, where a rank may wait for long. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int PMPI_Allreduce(const void *send, void *recv, int count, MPI_Datatype type, MPI_Op op,
                   MPI_Comm comm)
{
    NEXT(PMPI_Allreduce);
    int rank = 0;
    MPI_Comm_rank(comm, &rank);
    glob_t names = {0};
    looks += rank == 0;
    names_seen += rank == 0 && glob("/dev/shm/cohort*", 0, NULL, &names) == 0;
    globfree(&names);
    return next(send, recv, count, type, op, comm);
}

static void a_kill_at_any_step_would_leave_no_file(void)
{
    world_start();
    trial_run_each(&(struct team){world, world_rank, world_size, "", .shm = true}, 100, NOW, HOST);
    EXPECT(world_rank > 0 || looks > 0);
    EXPECT_EQUAL(names_seen, 0);
    world_stop();
}

static void ranks_that_cannot_see_each_other_still_share_memory(void)
{
    world_start();
    trial_run_each(&(struct team){world, world_rank, world_size, "", .shm = true}, 100, NOW, HOST);
    EXPECT(world_rank > 0 || names_seen > 0);
    world_stop();
}

static void a_limit_on_file_size_means_the_mpi_route(void)
{
    world_start();
    const struct rlimit limit = {1 << 20, RLIM_INFINITY};
    EXPECT(world_rank != 1 || setrlimit(RLIMIT_FSIZE, &limit) == 0);
    capture_begin();
    cohort_group *group = NULL;
    EXPECT_OK(cohort_group_split(world, 0, 0, NULL, &group));
    EXPECT_EQUAL(occurrences(capture_end(), "ulimit -f"), world_rank == 0);
    const struct team team = team_of(group, "shm=off");
    trial_run_each(&team, 100, NOW, HOST);
    world_stop();
}

/* In a /dev/shm of 64 MiB, which these groups would more than fill. */
static void groups_leave_mpi_its_room(void)
{
    world_start();
    static char data[64 << 10];
    int with_shm = 0;
    for (int i = 0; i < 30; i++) {
        cohort_group *group = NULL;
        EXPECT_OK(cohort_group_split(world, 0, 0, "log=error", &group));
        /* The second shows whether the first has found room. */
        for (int call = 0; call < 2; call++)
            EXPECT_OK(cohort_broadcast(data, sizeof data, COHORT_U8, 0, group, cohort_now()));
        with_shm += strcmp(cohort_last_route(group), "shm") == 0;
    }
    struct statvfs space;
    EXPECT(statvfs("/dev/shm", &space) == 0 && 2 * space.f_bavail >= space.f_blocks);
    EXPECT_THAT(with_shm >= 5, "only %d groups got shared memory", with_shm);
    world_stop();
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {
        TEST(a_thread_that_cannot_start_is_named_on_every_rank),
        TEST(a_kill_at_any_step_would_leave_no_file),
        TEST(ranks_that_cannot_see_each_other_still_share_memory),
        TEST(a_limit_on_file_size_means_the_mpi_route),
        TEST(groups_leave_mpi_its_room),
    };
    if (argc != 2) {
        fputs("usage: limits TEST\n", stderr);
        return 2;
    }
    return SUITE_RUN(tests, argc, argv);
}
