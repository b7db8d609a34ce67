/* cohort starts MPI here, on machines that lack something. The script names the one test to run. */
#include "trial.h"

#include <stdio.h>
#include <string.h>

static const char *start_quietly(void)
{
    capture_begin();
    world_start();
    return capture_end();
}

static void expect_one_warning(const char *text, const char *reason)
{
    EXPECT_THAT(occurrences(text, "cohort: warning") == (world_rank == 0), "it printed: %s", text);
    EXPECT_THAT(world_rank != 0 || strstr(text, reason), "no \"%s\" in: %s", reason, text);
}

static void expect_it_works(cohort_group *group, const char *settings, enum memory memory)
{
    const struct team team = team_of(group, settings);
    trial_run_each(&team, 3, NOW, memory);
    trial_run_each(&team, 40000, counts_as_device(memory) ? ON_STREAM : LATER, memory);
    trial_run_each(&team, 40000, NOW, memory);
}

static bool mpi_has_ended(void)
{
    int finalized = 0;
    MPI_Finalized(&finalized);
    return finalized;
}

static void a_job_of_one(void)
{
    EXPECT_EQUAL(cohort_initialized(), 0);
    EXPECT(strcmp(cohort_version(), PACKAGE_VERSION) == 0);
    EXPECT(strcmp(cohort_last_error(), "") == 0);
    EXPECT_EQUAL(cohort_backend_available("mpi"), 1);
    EXPECT_EQUAL(cohort_backend_available("carrier pigeon"), 0);
    EXPECT_EQUAL(cohort_backend_available(NULL), 0);
    world_start();
    int level = -1;
    MPI_Query_thread(&level);
    EXPECT(level >= MPI_THREAD_FUNNELED);
    EXPECT(cohort_size(world) == 1 && cohort_rank(world) == 0 && cohort_node_count(world) == 1);
    expect_it_works(world, "", HOST);

    /* The last instance ends MPI, even if it did not start it. */
    cohort_group *second = NULL;
    EXPECT_OK(cohort_init(MPI_COMM_WORLD, NULL, &second));
    world_stop();
    EXPECT(!mpi_has_ended());
    expect_it_works(second, "", HOST);
    EXPECT_OK(cohort_finalize(&second));
    EXPECT(mpi_has_ended());
}

static void the_program_ends_mpi_first(void)
{
    world_start();
    expect_it_works(world, "", HOST);
    MPI_Finalize();
    EXPECT(cohort_barrier(world, cohort_now()) != COHORT_OK);
    EXPECT_OK(cohort_finalize(&world));
}

static void a_bad_argument_by_default(void)
{
    EXPECT_OK(cohort_init(MPI_COMM_WORLD, NULL, &world));
    int value = 0;
    cohort_allreduce(&value, &value, 1, COHORT_I32, (cohort_op)77, world, cohort_now());
    EXPECT_THAT(false, "the call returned");
}

static void no_gpu(void)
{
    EXPECT_EQUAL(cohort_backend_available("nccl"), 0);
    EXPECT_EQUAL(occurrences(start_quietly(), "cohort"), 0);
    EXPECT_EQUAL(cohort_device(world), -1);
    expect_it_works(world, "", HOST);
    cohort_group *group = NULL;
    EXPECT_ERROR(cohort_group_split(world, 0, 0, "backend=nccl", &group), COHORT_ERR_DEVICE, "GPU");
    world_stop();
}

static void shared_gpus(void)
{
    EXPECT_EQUAL(cohort_backend_available("nccl"), 1);
    capture_begin();
    world_start();
    EXPECT(!team_of(world, "").nccl);
    expect_it_works(world, "", DEVICE);
    expect_one_warning(capture_end(), "share");

    cohort_group *group = NULL;
    EXPECT_ERROR(cohort_group_split(world, 0, 0, "backend=nccl", &group), COHORT_ERR_DEVICE,
                 "share");
    /* One rank from each GPU can use NCCL after all. */
    int devices[64];
    EXPECT_OK(cohort_allgather(&(int){cohort_device(world)}, devices, 1, COHORT_I32, world,
                               cohort_now()));
    int turn = 0;
    for (int rank = 0; rank < world_rank; rank++)
        turn += devices[rank] == devices[world_rank];
    EXPECT_OK(cohort_group_split(world, turn, 0, "log=error", &group));
    EXPECT(team_of(group, "").nccl);
    expect_it_works(group, "", DEVICE);
    world_stop();
}

/* The last rank has no GPU. */
static void some_ranks_have_no_gpu(void)
{
    start_quietly();
    const bool has_gpu = cohort_device(world) >= 0;
    EXPECT_EQUAL(has_gpu, world_rank < world_size - 1);
    struct team team = team_of(world, "backend=mpi");
    trial_run_each(&team, 1000, NOW, HOST);
    struct trial trial;
    trial_prepare(&trial, &team,
                  (struct plan[]){plan_for(ALLREDUCE, 400000, NOW, has_gpu ? DEVICE : HOST)});
    EXPECT_OK(trial_call(&trial));
    EXPECT_ROUTE(world, "staged");
    trial_check(&trial);
    trial_free(&trial);
    world_stop();
}

static bool stages(cohort_group *group)
{
    int *data = memory_allocate(DEVICE, sizeof *data);
    EXPECT_OK(cohort_broadcast(data, 1, COHORT_I32, 0, group, cohort_now()));
    memory_free(DEVICE, data);
    return strcmp(cohort_last_route(group), "staged") == 0;
}

/* Only the last rank runs out, yet all must fall back. */
static void gpu_memory_runs_out(void)
{
    enum { HOG_BYTES = 16 << 20, MAX_HOGS = 64 };
    world_start();
    void *hogs[MAX_HOGS];
    int hog_count = 0;
    while (world_rank == world_size - 1 && hog_count < MAX_HOGS)
        if (!(hogs[hog_count++] = memory_try_device(HOG_BYTES)))
            break;
    if (hog_count > 1) {
        hog_count -= 2;
        memory_free(DEVICE, hogs[hog_count]);
    }

    cohort_group *group = NULL;
    EXPECT(cohort_group_split(world, 0, 0, "backend=nccl", &group) != COHORT_OK);
    EXPECT_THAT(strstr(cohort_last_error(), "NCCL"), "%s", cohort_last_error());
    capture_begin();
    EXPECT_OK(cohort_group_split(world, 0, 0, NULL, &group));
    EXPECT(stages(group));
    expect_one_warning(capture_end(), "NCCL");

    while (hog_count > 0)
        memory_free(DEVICE, hogs[--hog_count]);
    expect_it_works(group, "backend=mpi", DEVICE);
    EXPECT_OK(cohort_group_split(world, 0, 0, "backend=nccl", &group));
    EXPECT(!stages(group));
    world_stop();
}

static void no_room_in_dev_shm(void)
{
    capture_begin();
    world_start();
    expect_it_works(world, "shm=off", HOST);
    expect_one_warning(capture_end(), "/dev/shm");
    world_stop();
}

/* Groups are made until one no longer fits; the earlier ones keep their route. */
static void dev_shm_fills_up(void)
{
    enum { MAX_GROUPS = 200 };
    world_start();
    cohort_group *group = NULL;
    capture_begin();
    int made = 0;
    do {
        EXPECT_OK(cohort_group_split(world, 0, 0, NULL, &group));
        EXPECT_OK(cohort_barrier(group, cohort_now()));
    } while (strcmp(cohort_last_route(group), "shm") == 0 && EXPECT(++made < MAX_GROUPS));
    expect_one_warning(capture_end(), "/dev/shm");
    expect_it_works(group, "shm=off", HOST);
    expect_it_works(world, "", HOST);
    world_stop();
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {
        TEST(a_job_of_one),
        TEST(the_program_ends_mpi_first),
        TEST(a_bad_argument_by_default),
        TEST(no_gpu),
        TEST(shared_gpus),
        TEST(some_ranks_have_no_gpu),
        TEST(gpu_memory_runs_out),
        TEST(no_room_in_dev_shm),
        TEST(dev_shm_fills_up),
    };
    if (argc != 2) {
        fputs("usage: startup TEST\n", stderr);
        return 2;
    }
    return SUITE_RUN(tests, argc, argv);
}
