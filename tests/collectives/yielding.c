/* What a rank does with its core, and with the program's own traffic. Needs two ranks. */
#include "harness.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static _Thread_local long yields;

static double processor_seconds(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (double)used.tv_sec + 1e-9 * (double)used.tv_nsec;
}

static long switches(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nivcsw;
}

static _Thread_local double switch_seconds; /* added to each yield that hands the core over */

int sched_yield(void)
{
    yields++;
    const long before = switches();
    syscall(SYS_sched_yield);
    if (switches() != before)
        for (const double end = processor_seconds() + switch_seconds; processor_seconds() < end;)
            continue;
    return 0;
}

static _Thread_local long last_sleep, shortened_sleeps;

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int nanosleep(const struct timespec *time, struct timespec *left)
{
    shortened_sleeps += time->tv_nsec < last_sleep;
    last_sleep = time->tv_nsec;
    return (int)syscall(SYS_nanosleep, time, left);
}

/* Rank 0 comes last to each call, so only the calls themselves can move its message on. The gaps
 * keep the receiver from copying it alone. */
static void a_rank_that_never_waits_keeps_its_send_moving(void)
{
    enum { COUNT = 1 << 15, MAX_STEPS = 30 };
    double *data = allocate(2 * (size_t)COUNT, sizeof *data);
    MPI_Datatype column;
    MPI_Type_vector(COUNT, 1, 2, MPI_DOUBLE, &column);
    MPI_Type_commit(&column);
    for (int call = 0; call < 1000; call++)
        EXPECT_OK(cohort_barrier(world, cohort_now()));

    MPI_Request request = MPI_REQUEST_NULL;
    if (world_rank == 0)
        MPI_Isend(data, 1, column, 1, 0, MPI_COMM_WORLD, &request);
    if (world_rank == 1)
        MPI_Irecv(data, 1, column, 0, 0, MPI_COMM_WORLD, &request);
    int has_arrived = 0;
    for (int step = 0; step < MAX_STEPS && !has_arrived; step++) {
        if (world_rank == 0)
            sleep_microseconds(30000);
        if (world_rank == 1)
            MPI_Test(&request, &has_arrived, MPI_STATUS_IGNORE);
        EXPECT_OK(cohort_allreduce(&has_arrived, &has_arrived, 1, COHORT_I32, COHORT_MAX, world,
                                   cohort_now()));
    }
    EXPECT(has_arrived);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Type_free(&column);
    free(data);
}

static void wait_in_barrier(void)
{
    EXPECT_OK(cohort_barrier(world, cohort_now()));
}

static void wait_for_request(void)
{
    cohort_request *request = NULL;
    EXPECT_OK(cohort_barrier(world, cohort_later(&request)));
    EXPECT_OK(cohort_wait(&request));
}

static void wait_for_message(void)
{
    char word = 0;
    if (world_rank < 2)
        EXPECT_OK(world_rank ? cohort_recv(&word, 1, COHORT_U8, 0, world, cohort_now())
                             : cohort_send(&word, 1, COHORT_U8, 1, world, cohort_now()));
}

static void (*const waits[])(void) = {wait_in_barrier, wait_for_request, wait_for_message};

/* A thread of the program's would keep the core for a whole time slice. */
static void a_rank_with_a_core_of_its_own_never_yields_it(void)
{
    yields = 0;
    for (size_t i = 0; i < COUNT_OF(waits); i++) {
        sleep_microseconds(world_rank == 0 ? 15000 : 0);
        waits[i]();
    }
    EXPECT_EQUAL(yields, 0);
}

static void ranks_that_share_a_core_yield_it(void)
{
    yields = 0;
    sleep_microseconds(world_rank == 0 ? 500000 : 0);
    wait_in_barrier();
    EXPECT(world_rank == 0 || yields > 0);
}

/* Processor time, which a busy machine does not add to. */
static void a_wait_of_seconds_sleeps(void)
{
    enum { SECONDS = 2 };
    for (size_t i = 0; i < COUNT_OF(waits); i++) {
        sleep_microseconds(world_rank == 0 ? SECONDS * 1000000L : 0);
        const double before = processor_seconds();
        waits[i]();
        const double used = processor_seconds() - before;
        EXPECT_THAT(used < 0.1 * SECONDS, "wait %zu used %.3f s", i, used);
    }
}

/* Two ranks that yield to each other must not take that for MPI's work. */
static void a_wait_sleeps_where_switches_are_slow(void)
{
    switch_seconds = 8e-6;
    a_wait_of_seconds_sleeps();
    switch_seconds = 0;
}

static void *yield_until_done(void *done)
{
    while (!atomic_load((atomic_bool *)done))
        syscall(SYS_sched_yield);
    return NULL;
}

/* The clock barely shows a switch to a thread that gives the core straight back. */
static void a_wait_sleeps_beside_a_thread_that_only_yields(void)
{
    atomic_bool done = world_rank != 0;
    pthread_t thread;
    EXPECT_EQUAL(pthread_create(&thread, NULL, yield_until_done, &done), 0);
    a_wait_sleeps_where_switches_are_slow();
    done = true;
    pthread_join(thread, NULL);
}

/* Each of rank 0's messages has to wait until rank 1 wakes. */
static void sleeps_shorten_while_the_programs_messages_come(void)
{
    enum { MESSAGES = 100, BYTES = 1 << 20 };
    char *data = allocate(MESSAGES, BYTES);
    MPI_Request requests[MESSAGES];
    const int receives = world_rank == 1 ? MESSAGES : 0;
    for (int i = 0; i < receives; i++)
        MPI_Irecv(data + (size_t)i * BYTES, BYTES, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &requests[i]);
    for (int i = 0; i < MESSAGES && world_rank == 0; i++) {
        sleep_microseconds(i == 0 ? 300000 : 5000);
        MPI_Ssend(data, BYTES, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    }
    shortened_sleeps = 0;
    wait_in_barrier();
    EXPECT_THAT(shortened_sleeps >= receives / 4, "only %ld did", shortened_sleeps);
    MPI_Waitall(receives, requests, MPI_STATUSES_IGNORE);
    free(data);
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {
        TEST(a_rank_that_never_waits_keeps_its_send_moving),
        TEST(a_rank_with_a_core_of_its_own_never_yields_it),
        TEST(ranks_that_share_a_core_yield_it),
        TEST(a_wait_of_seconds_sleeps),
        TEST(a_wait_sleeps_where_switches_are_slow),
        TEST(a_wait_sleeps_beside_a_thread_that_only_yields),
        TEST(sleeps_shorten_while_the_programs_messages_come),
    };
    return RUN_IN_WORLD(tests, argc, argv);
}
