/* cohort_alloc and cohort_free. The script names the tests that suit the machine that it has made.
 */
#include "gpusim/gpusim.h"
#include "harness.h"
#include "memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>

enum { MIB = 1 << 20, COUNT = 50000 };

static void *take(size_t bytes, cohort_memory where, cohort_group *group)
{
    void *memory = NULL;
    if (!EXPECT_OK(cohort_alloc(bytes, where, group, &memory)))
        exit(EXIT_FAILURE);
    EXPECT(memory && (uintptr_t)memory % 256 == 0);
    return memory;
}

static void give_back(void *memory, cohort_group *group)
{
    EXPECT_OK(cohort_free(&memory, group));
    EXPECT(!memory);
}

/* 's' if it is shared, 'p' if it is private, and 0 if it is not mapped. */
static char mapping_of(const void *data)
{
    char line[512];
    char kind = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    while (maps && fgets(line, sizeof line, maps)) {
        char *rest = NULL;
        const uintptr_t start = strtoul(line, &rest, 16);
        const uintptr_t end = strtoul(rest + 1, &rest, 16);
        if (start <= (uintptr_t)data && (uintptr_t)data < end)
            kind = rest[4];
    }
    if (maps)
        fclose(maps);
    return kind;
}

static void copy(cohort_memory where, void *to, const void *from, size_t count)
{
    memory_copy(where == COHORT_HOST_MEMORY ? HOST : DEVICE, to, from, count * sizeof(int), NULL);
    if (where == COHORT_DEVICE_MEMORY)
        stream_wait(NULL);
}

/* Element i must be `first + step * i`. */
static void expect_series(cohort_memory where, const int *data, int first, int step)
{
    static int found[COUNT];
    copy(where, found, data, COUNT);
    int wrong = 0;
    for (int i = 0; i < COUNT; i++)
        wrong += found[i] != first + step * i;
    EXPECT_EQUAL(wrong, 0);
}

/* On parts of an allocation whose size differs by rank. Rank r supplies r + i. */
static void communicate(cohort_memory where, cohort_group *group)
{
    static int input[COUNT];
    const int rank = cohort_rank(group), size = cohort_size(group), left = (rank + size - 1) % size;
    for (int i = 0; i < COUNT; i++)
        input[i] = rank + i;
    int *memory = take((2 * COUNT + 3 + 5000 * (size_t)rank) * sizeof(int), where, group);
    int *send = memory + 3, *recv = send + COUNT;
    copy(where, send, input, COUNT);

    EXPECT_OK(cohort_allreduce(send, recv, COUNT, COHORT_I32, COHORT_SUM, group, cohort_now()));
    expect_series(where, recv, size * (size - 1) / 2, size);
    EXPECT_OK(cohort_exchange(&(cohort_outgoing){send, COUNT, (rank + 1) % size, 0}, 1,
                              &(cohort_incoming){recv, COUNT, left, 0}, 1, COHORT_I32, group,
                              cohort_now()));
    expect_series(where, recv, left, 1);
    EXPECT_OK(cohort_broadcast(send, COUNT, COHORT_I32, size - 1, group, cohort_now()));
    expect_series(where, send, size - 1, 1);
    give_back(memory, group);
}

/* ---- Host memory ---- */

static void host_memory_is_shared_where_ranks_share_a_node(void)
{
    static const char *const settings[] = {"", "shm=off"};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        struct team team = team_make(settings[i]);
        capture_begin();
        void *memory = take(MIB, COHORT_HOST_MEMORY, team.group);
        EXPECT_EQUAL(strlen(capture_end()), 0);
        EXPECT_EQUAL(mapping_of(memory), team.shm && cohort_local_size(world) > 1 ? 's' : 'p');
        communicate(COHORT_HOST_MEMORY, team.group);
        team_free(&team);
        EXPECT_EQUAL(mapping_of(memory), 0);
    }
}

static void empty_allocations_differ_and_go_in_any_order(void)
{
    void *first = take(0, COHORT_HOST_MEMORY, world);
    void *second = take(world_rank == 1 ? 100 : 0, COHORT_HOST_MEMORY, world);
    void *third = take(0, COHORT_DEVICE_MEMORY, world);
    EXPECT(first != second && second != third && third != first);
    give_back(second, world);
    give_back(first, world);
    give_back(third, world);
    give_back(NULL, world);
}

static void a_bad_request_on_one_rank_fails_on_all(void)
{
    const bool errs = world_rank == 1;
    const cohort_memory host = COHORT_HOST_MEMORY;
    void *memory = &memory;
    EXPECT_REFUSED(cohort_alloc(8, host, NULL, &memory), "cohort_alloc", "group is NULL");
    EXPECT(!memory);
    EXPECT_REFUSED(cohort_alloc(8, host, world, errs ? NULL : &memory), "rank 1: memory is NULL");
    EXPECT_REFUSED(cohort_alloc(8, errs ? (cohort_memory)7 : host, world, &memory), "where is 7");
    EXPECT_REFUSED(cohort_alloc(errs ? SIZE_MAX : 8, host, world, &memory),
                   "bytes is 18446744073709551615");
    EXPECT_ERROR(cohort_alloc(errs ? (size_t)1 << 60 : 8, host, world, &memory), COHORT_ERR_MEMORY,
                 "the 1152921504606846976 bytes that rank 1 asked for");
    EXPECT_REFUSED(cohort_alloc(0, errs ? COHORT_DEVICE_MEMORY : host, world, &memory),
                   "rank 0 passed COHORT_HOST_MEMORY, but rank 1 passed COHORT_DEVICE_MEMORY");
    EXPECT(!memory);
    communicate(host, world);
}

static void a_bad_free_on_one_rank_fails_on_all_and_frees_nothing(void)
{
    struct team team = team_make("");
    char *older = take(64, COHORT_HOST_MEMORY, world), *newer = take(0, COHORT_HOST_MEMORY, world);
    const struct {
        void *pointer;
        const char *words;
    } faults[] = {
        {&team, "not from cohort_alloc on this group"},
        {take(64, COHORT_HOST_MEMORY, team.group), "not from cohort_alloc on this group"},
        {older + 8, "8 bytes into the allocation"},
        {newer, "rank 0 passed an older one, but rank 1 a newer one"},
        {NULL, "rank 1 passed NULL, but rank 0 did not"},
    };
    older[63] = 'x';
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        void *const passed = world_rank == 1 ? faults[i].pointer : older;
        void *memory = passed;
        EXPECT_REFUSED(cohort_free(&memory, world), "cohort_free", faults[i].words);
        EXPECT(memory == passed && older[63] == 'x');
    }
    void *memory = older;
    EXPECT_REFUSED(cohort_free(world_rank == 1 ? NULL : &memory, world), "rank 1: memory is NULL");
    EXPECT_REFUSED(cohort_free(&memory, NULL), "group is NULL");
    give_back(older, world);
    EXPECT_REFUSED(cohort_free(&memory, world), "has been freed");
    give_back(newer, world);
    team_free(&team);
}

static void an_alloc_that_meets_a_free_is_a_mismatch(void)
{
    struct team team = team_make("");
    void *memory = take(8, COHORT_HOST_MEMORY, team.group), *more = NULL;
    EXPECT_ERROR(world_rank == 1 ? cohort_free(&memory, team.group)
                                 : cohort_alloc(8, COHORT_HOST_MEMORY, team.group, &more),
                 COHORT_ERR_MISMATCH, "alloc #2", "free #2");
    give_back(memory, team.group);
    team_free(&team);
}

static void host_memory_outlasts_mpi_finalize(void)
{
    char *kept = take(8, COHORT_HOST_MEMORY, world), *freed = take(8, COHORT_HOST_MEMORY, world);
    MPI_Finalize();
    EXPECT(mapping_of(kept) == 's' && mapping_of(freed) == 's');
    give_back(freed, world);
    EXPECT_EQUAL(mapping_of(freed), 0);
    EXPECT_OK(cohort_finalize(&world));
    EXPECT_EQUAL(mapping_of(kept), 0);
}

static long mib_in_dev_shm(void)
{
    struct statvfs space;
    MPI_Barrier(MPI_COMM_WORLD);
    EXPECT_EQUAL(statvfs("/dev/shm", &space), 0);
    MPI_Barrier(MPI_COMM_WORLD);
    return (long)((space.f_blocks - space.f_bfree) * space.f_frsize / MIB);
}

/* Of 64 MiB, half is kept for MPI. So 20 MiB fit once, but not on each of three ranks. */
static void dev_shm_gives_only_what_ranks_use_and_gets_it_back(void)
{
    const long before = mib_in_dev_shm();
    const size_t bytes = world_rank == 1 ? 20 * MIB : 0;
    void *memory = memset(take(bytes, COHORT_HOST_MEMORY, world), 1, bytes);
    EXPECT_EQUAL(mib_in_dev_shm() - before, 20);
    give_back(memory, world);
    EXPECT_EQUAL(mib_in_dev_shm(), before);
}

static void no_room_means_ordinary_memory_and_one_warning(void)
{
    const size_t bytes = world_rank == 1 ? 40 * MIB : 8;
    capture_begin();
    for (int i = 0; i < 2; i++) {
        void *memory = memset(take(bytes, COHORT_HOST_MEMORY, world), 1, bytes);
        EXPECT_EQUAL(mapping_of(memory), 'p');
        give_back(memory, world);
    }
    EXPECT_EQUAL(
        occurrences(capture_end(),
                    "ordinary memory from cohort_alloc, instead of shared memory: /dev/shm"),
        world_rank == 0);
}

static void a_rank_without_a_gpu_gets_no_device_memory(void)
{
    void *memory = NULL;
    EXPECT_ERROR(cohort_alloc(8, COHORT_DEVICE_MEMORY, world, &memory), COHORT_ERR_DEVICE,
                 "8 bytes of COHORT_DEVICE_MEMORY need a GPU");
    give_back(take(cohort_device(world) < 0 ? 0 : 8, COHORT_DEVICE_MEMORY, world), world);
    struct team team = team_make("memory=host");
    EXPECT_REFUSED(cohort_alloc(8, COHORT_DEVICE_MEMORY, team.group, &memory), "memory=host");
    team_free(&team);
}

/* ---- Device memory, on the simulator ---- */

static void expect_device_memory(const char *settings, bool is_registered)
{
    struct team team = team_make(settings);
    const long before = gpusim_live("allocation"),
               deregistered = gpusim_calls("ncclCommDeregister");
    take(MIB, COHORT_DEVICE_MEMORY, team.group);
    EXPECT_EQUAL(gpusim_live("registration"), is_registered);
    communicate(COHORT_DEVICE_MEMORY, team.group);
    EXPECT_EQUAL(gpusim_live("allocation"), before + 1);
    team_free(&team);
    EXPECT(gpusim_live("allocation") <= before);
    if (is_registered)
        EXPECT_EQUAL(gpusim_calls("ncclCommDeregister"), deregistered + 2);
}

static void device_memory_is_registered_where_nccl_serves(void)
{
    expect_device_memory("", true);
    expect_device_memory("backend=mpi", false);
}

static void device_memory_is_not_registered(void)
{
    expect_device_memory("", false);
}

static void a_registration_that_fails_on_one_rank_is_undone_on_all(void)
{
    gpusim_inject(world_rank == 1 ? "register" : "");
    expect_device_memory("", false);
    gpusim_inject("");
}

static void a_full_gpu_fails_on_all_ranks_and_leaks_nothing(void)
{
    int gpu = cohort_device(world);
    MPI_Bcast(&gpu, 1, MPI_INT, 1, MPI_COMM_WORLD);
    char expected[80];
    snprintf(expected, sizeof expected,
             "on rank 1: could not allocate 1099511627776 bytes on GPU %d", gpu);
    const long before = gpusim_live("");
    void *memory = NULL;
    EXPECT_ERROR(
        cohort_alloc(world_rank == 1 ? (size_t)1 << 40 : MIB, COHORT_DEVICE_MEMORY, world, &memory),
        COHORT_ERR_MEMORY, expected);
    EXPECT(!memory && gpusim_live("") == before);
}

static void a_free_outlasts_the_work_on_the_memory(void)
{
    int *result = memory_allocate(DEVICE, COUNT * sizeof(int));
    int *memory = take(COUNT * sizeof(int), COHORT_DEVICE_MEMORY, world);
    static int input[COUNT];
    for (int i = 0; i < COUNT; i++)
        input[i] = i;
    copy(COHORT_DEVICE_MEMORY, memory, input, COUNT);
    EXPECT_OK(cohort_allreduce(memory, memory, COUNT, COHORT_I32, COHORT_SUM, world,
                               cohort_on_stream(test_stream())));
    memory_copy(DEVICE, result, memory, sizeof input, test_stream());
    give_back(memory, world);
    stream_wait(test_stream());
    expect_series(COHORT_DEVICE_MEMORY, result, 0, world_size);
    memory_free(DEVICE, result);
}

/* Rank 0's GPU waits for a message, whose sender first needs rank 0's MPI to move. */
static void a_free_that_waits_for_the_gpu_drives_mpi(void)
{
    int *cell = memory_allocate(DEVICE, sizeof(int));
    struct team team = team_make("backend=mpi");
    void *memory = take(8, COHORT_DEVICE_MEMORY, team.group);
    cohort_request *request = NULL;
    MPI_Request receive = MPI_REQUEST_NULL;
    int word = world_rank;
    if (world_rank == 0) {
        MPI_Irecv(&word, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &receive);
        EXPECT_OK(cohort_recv(cell, 1, COHORT_I32, 1, world, cohort_later(&request)));
        give_back(memory, team.group);
        MPI_Wait(&receive, MPI_STATUS_IGNORE);
        EXPECT_OK(cohort_wait(&request));
        EXPECT_EQUAL(word, 1);
    } else {
        give_back(memory, team.group);
    }
    if (world_rank == 1) {
        sleep_microseconds(50000);
        MPI_Ssend(&word, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
        EXPECT_OK(cohort_send(cell, 1, COHORT_I32, 0, world, cohort_now()));
    }
    memory_free(DEVICE, cell);
    team_free(&team);
}

/* Rank 1 starts each call only after rank 0's start has returned. */
static void a_deferred_call_on_registered_memory_waits_for_no_peer(void)
{
    cohort_group *group = NULL;
    EXPECT_OK(cohort_group_split(world, 0, 0, "memory=device", &group));
    int *memory = take(COUNT * sizeof(int), COHORT_DEVICE_MEMORY, group);
    for (int call = 0; call < 3; call++) {
        cohort_request *request = NULL;
        if (world_rank > 0)
            MPI_Barrier(MPI_COMM_WORLD);
        EXPECT_OK(cohort_allreduce(memory, memory, COUNT, COHORT_I32, COHORT_MAX, group,
                                   cohort_later(&request)));
        if (world_rank == 0)
            MPI_Barrier(MPI_COMM_WORLD);
        EXPECT_OK(cohort_wait(&request));
    }
    EXPECT_OK(cohort_group_free(&group));
}

static void device_memory_outlasts_mpi_finalize(void)
{
    const long before = gpusim_live("allocation");
    int *memory = take(sizeof(int), COHORT_DEVICE_MEMORY, world);
    int value = 7, found = 0;
    MPI_Finalize();
    EXPECT_EQUAL(gpusim_live("registration"), 0);
    memory_copy(DEVICE, memory, &value, sizeof value, NULL);
    memory_copy(DEVICE, &found, memory, sizeof value, NULL);
    EXPECT_EQUAL(found, 7);
    EXPECT_OK(cohort_finalize(&world));
    EXPECT(gpusim_live("allocation") < before);
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {
        TEST(host_memory_is_shared_where_ranks_share_a_node),
        TEST(empty_allocations_differ_and_go_in_any_order),
        TEST(a_bad_request_on_one_rank_fails_on_all),
        TEST(a_bad_free_on_one_rank_fails_on_all_and_frees_nothing),
        TEST(an_alloc_that_meets_a_free_is_a_mismatch),
        TEST(dev_shm_gives_only_what_ranks_use_and_gets_it_back),
        TEST(no_room_means_ordinary_memory_and_one_warning),
        TEST(a_rank_without_a_gpu_gets_no_device_memory),
        TEST(device_memory_is_registered_where_nccl_serves),
        TEST(device_memory_is_not_registered),
        TEST(a_registration_that_fails_on_one_rank_is_undone_on_all),
        TEST(a_full_gpu_fails_on_all_ranks_and_leaks_nothing),
        TEST(a_free_outlasts_the_work_on_the_memory),
        TEST(a_free_that_waits_for_the_gpu_drives_mpi),
        TEST(a_deferred_call_on_registered_memory_waits_for_no_peer),
        /* These end MPI, so they come last. */
        TEST(host_memory_outlasts_mpi_finalize),
        TEST(device_memory_outlasts_mpi_finalize),
    };
    return RUN_IN_WORLD(tests, argc, argv);
}
