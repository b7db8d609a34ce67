/* What sub-groups take of /dev/shm. The job must have a small one to itself, as on the testbed. */
#include "trial.h"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { KIB = 1 << 10, LARGE_COUNT = 20000 };

static enum { TRUE_ROOM, NO_ROOM, AMPLE_ROOM } shown_room;

/* The library asks this how much room /dev/shm has. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int fstatvfs(int file, struct statvfs *space)
{
    (void)file;
    const int result = statvfs("/dev/shm", space);
    if (shown_room != TRUE_ROOM)
        space->f_bavail = shown_room == NO_ROOM ? 0 : space->f_blocks;
    return result;
}

/* Collective. */
static long used_bytes(void)
{
    struct statvfs space;
    MPI_Barrier(MPI_COMM_WORLD);
    EXPECT(statvfs("/dev/shm", &space) == 0);
    MPI_Barrier(MPI_COMM_WORLD);
    return (long)((space.f_blocks - space.f_bfree) * space.f_frsize);
}

/* Collective: takes all of the room but `left` bytes, until rank 0 closes the file. */
static int fill_dev_shm(long left)
{
    struct statvfs space;
    int file = -1;
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank == 0 && EXPECT(statvfs("/dev/shm", &space) == 0) &&
        EXPECT(space.f_blocks * space.f_frsize <= 64 << 20)) {
        file = open("/dev/shm", O_TMPFILE | O_RDWR, 0600);
        EXPECT_EQUAL(posix_fallocate(file, 0, (off_t)(space.f_bavail * space.f_frsize) - left), 0);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return file;
}

#define EXPECT_KIB_PER_RANK(before, least, most)                           \
    do {                                                                   \
        const long kib = (used_bytes() - (before)) / world_size / KIB;     \
        EXPECT_THAT(kib >= (least) && kib <= (most), "took %ld KiB", kib); \
    } while (0)

static void run(const struct team *team, enum collective collective, size_t count)
{
    trial_run(team, (struct plan[]){plan_for(collective, count, NOW, HOST)});
}

static void run_on_any_route(const struct team *team, struct plan plan)
{
    trial_run_on_any_route(team, &plan);
}

static void a_group_takes_what_its_calls_need_and_gives_it_back(void)
{
    const long before = used_bytes();
    struct team team = team_make("");
    EXPECT_KIB_PER_RANK(before, 1, 100);
    for (enum collective collective = 0; collective <= ALLGATHERV; collective++)
        run(&team, collective, 30);
    EXPECT_KIB_PER_RANK(before, 1, 100);
    run(&team, ALLREDUCE, 1000);
    EXPECT_KIB_PER_RANK(before, 101, 200);
    run(&team, ALLREDUCE, LARGE_COUNT);
    EXPECT_KIB_PER_RANK(before, 896, 1024);
    team_free(&team);
    EXPECT_EQUAL(used_bytes(), before);
}

static void a_group_of_one_takes_nothing(void)
{
    const long before = used_bytes();
    cohort_group *group = NULL;
    EXPECT_OK(cohort_group_split(world, world_rank, 0, NULL, &group));
    struct team team = team_of(group, "");
    trial_run_each(&team, LARGE_COUNT, NOW, HOST);
    EXPECT_EQUAL(used_bytes(), before);
    team_free(&team);
}

static void any_collective_can_be_the_first_large_one(void)
{
    for (enum collective collective = 0; collective < EXCHANGE; collective++) {
        struct team team = team_make("");
        for (size_t count = 40; count <= LARGE_COUNT; count *= 3)
            run(&team, collective, count);
        team_free(&team);
    }
}

/* Each collective is once the call that finds no room, and once a later one. */
static void run_each_without_room(long left, bool is_shown)
{
    for (enum collective collective = BROADCAST; collective < EXCHANGE; collective++) {
        /* The kernel's copy would need no room. */
        struct team team = team_make("thresholds=kernel_copy:1G,oversubscribed:1G");
        const int filler = fill_dev_shm(left);
        const long before = used_bytes();
        shown_room = is_shown ? TRUE_ROOM : AMPLE_ROOM;
        for (int call = 0; call < 2; call++)
            run_on_any_route(&team, plan_for(collective, LARGE_COUNT, NOW, HOST));
        shown_room = TRUE_ROOM;
        EXPECT_ROUTE(team.group, shapes[collective].reduces ? "shm" : "mpi");
        run(&team, ALLREDUCE, 30);
        EXPECT_EQUAL(used_bytes(), before);
        if (filler >= 0)
            close(filler);
        used_bytes();
        team_free(&team);
    }
}

static void large_calls_work_in_a_full_dev_shm_with_one_warning(void)
{
    capture_begin();
    run_each_without_room(0, true);
    const char *text = capture_end();
    EXPECT_THAT(occurrences(text, "cohort: warning") == (world_rank == 0) &&
                    occurrences(text, "/dev/shm") == (world_rank == 0),
                "it printed: %s", text);
}

/* As when another process takes the room just after the library has looked. */
static void pages_that_run_out_halfway_raise_no_signal(void)
{
    run_each_without_room(100L * KIB, false);
}

static void halves_are_summed_in_short_steps(void)
{
    struct team team = team_make("log=error");
    struct plan plan = plan_for(SCAN, 100000, NOW, HOST);
    plan.type = type_of(COHORT_F16);
    shown_room = NO_ROOM;
    run_on_any_route(&team, plan);
    shown_room = TRUE_ROOM;
    team_free(&team);
}

/* On several nodes, the others keep their long steps. */
static void the_last_rank_alone_finds_no_room(void)
{
    static const size_t counts[] = {200, LARGE_COUNT};
    for (enum collective collective = BROADCAST; collective < EXCHANGE; collective++) {
        struct team team = team_make("log=error");
        shown_room = world_rank == world_size - 1 ? NO_ROOM : TRUE_ROOM;
        for (size_t i = 0; i < COUNT_OF(counts); i++)
            run_on_any_route(&team, plan_for(collective, counts[i], NOW, HOST));
        shown_room = TRUE_ROOM;
        team_free(&team);
    }
}

static void a_mismatch_in_the_first_large_call_is_an_error(void)
{
    static int data[LARGE_COUNT];
    cohort_group *group = NULL;
    EXPECT_OK(cohort_group_split(world, 0, 0, NULL, &group));
    EXPECT_ERROR(cohort_allreduce(data, data, world_rank ? 1 : LARGE_COUNT, COHORT_I32, COHORT_SUM,
                                  group, cohort_now()),
                 COHORT_ERR_MISMATCH, "count");
    EXPECT_OK(cohort_group_free(&group));
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {
        TEST(a_group_takes_what_its_calls_need_and_gives_it_back),
        TEST(a_group_of_one_takes_nothing),
        TEST(any_collective_can_be_the_first_large_one),
        TEST(large_calls_work_in_a_full_dev_shm_with_one_warning),
        TEST(pages_that_run_out_halfway_raise_no_signal),
        TEST(halves_are_summed_in_short_steps),
        TEST(the_last_rank_alone_finds_no_room),
        TEST(a_mismatch_in_the_first_large_call_is_an_error),
    };
    return RUN_IN_WORLD(tests, argc, argv);
}
