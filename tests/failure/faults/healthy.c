/* Programs without a fault. The slow ones last longer than the deadlines that the scripts set. */
#include "failure/faults/faults.h"

#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const double long_seconds = 4;

static void root_ahead(void)
{
    enum { CALLS = 400 };
    for (int call = 0; call < CALLS; call++) {
        int value = job.rank == 0 ? call : -1;
        nap(job.rank == 0 ? 0 : long_seconds / CALLS);
        EXPECT(!cohort_broadcast(&value, 1, COHORT_I32, 0, job.world, cohort_now()));
        EXPECT(value == call);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

/* More calls than the flight recorder holds, pending for long, and waited for in different orders.
 */
static void deferred(void)
{
    enum { CALLS = 200 };
    int values[CALLS];
    cohort_request *requests[CALLS];
    for (int i = 0; i < CALLS; i++) {
        values[i] = i;
        EXPECT(!cohort_allreduce(&values[i], &values[i], 1, COHORT_I32, COHORT_SUM, job.world,
                                 cohort_later(&requests[i])));
    }
    nap(long_seconds);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int turn = 0; turn < CALLS; turn++) {
        const int i = job.rank % 2 ? turn : CALLS - 1 - turn;
        EXPECT(!cohort_wait(&requests[i]) && values[i] == i * job.size);
    }
}

/* Each group makes its own calls, and rank 1 is in all of them. */
static void overlapping(void)
{
    enum { ROUNDS = 40 };
    cohort_group *low = NULL;
    cohort_group *high = NULL;
    /* On a loaded machine, making a group can truly outlast the tight deadlines. */
    EXPECT(!cohort_set(job.world, "warn_after=0 timeout=0"));
    EXPECT(!cohort_group_select(job.world, (int[]){0, 1}, 2, NULL, &low));
    EXPECT(!cohort_group_select(job.world, (int[]){3, 2, 1}, 3, NULL, &high));
    MPI_Barrier(MPI_COMM_WORLD);
    cohort_group *const groups[] = {job.world, low, high};
    for (int i = 0; i < 3; i++)
        EXPECT(!groups[i] || !cohort_set(groups[i], getenv("DEADLINES")));
    for (int round = 0; round < ROUNDS; round++) {
        nap(long_seconds / ROUNDS);
        EXPECT(!low || !sum(low, cohort_now()));
        EXPECT(!high || !cohort_barrier(high, cohort_now()));
        EXPECT(!high || !cohort_broadcast(job.send, 1, COHORT_U8, round % 3, high, cohort_now()));
        EXPECT(round % 4 || !sum(job.world, cohort_now()));
    }
    EXPECT(!cohort_group_free(&low) && !cohort_group_free(&high));
}

/* One call whose data trickles in. */
static void long_transfer(void)
{
    enum { PIECES = 40 };
    cohort_incoming pieces[PIECES];
    for (int i = 0; i < PIECES; i++) {
        pieces[i] = (cohort_incoming){(double *)job.recv + i, 1, job.size - 1, i};
        nap(job.rank > 0 ? long_seconds / PIECES : 0);
        if (job.rank == job.size - 1)
            EXPECT(!cohort_send(job.send, 1, COHORT_F64, 0, job.world, cohort_now()));
    }
    if (job.rank == 0)
        EXPECT(!cohort_exchange(NULL, 0, pieces, PIECES, COHORT_F64, job.world, cohort_now()));
    MPI_Barrier(MPI_COMM_WORLD);
}

static void oversubscribed(void)
{
    for (int call = 0; call < 200; call++)
        EXPECT(!sum(job.world, cohort_now()));
}

static void catches_up(void)
{
    nap(job.is_culprit ? long_seconds : 0);
    EXPECT(!sum(job.world, cohort_now()));
    EXPECT(!cohort_set(job.world, "warn_after=0"));
}

static void checkpoint(void)
{
    EXPECT(!cohort_set(job.world, "timeout=0 warn_after=0"));
    nap(job.is_culprit ? long_seconds : 0);
    EXPECT(!sum(job.world, cohort_now()));
    if (job.rank == 0)
        puts("faults: the checkpoint is written");
    MPI_Barrier(MPI_COMM_WORLD);
    EXPECT(!cohort_set(job.world, getenv("DEADLINES")));
    if (job.is_culprit)
        stay_away();
    sum(job.world, cohort_now());
}

/* The script stops the whole job for a while, during the others' wait for the culprit. */
static void suspended(void)
{
    while (job.is_culprit && access("resumed", F_OK) != 0)
        nap(0.01);
    EXPECT(!sum(job.world, cohort_now()));
}

/* The culprit keeps the others waiting for a tenth of a second in each of 10 calls. */
static void dawdles(void)
{
    for (int call = 0; call < 10; call++) {
        nap(job.is_culprit ? 0.1 : 0);
        EXPECT(!sum(job.world, cohort_now()));
    }
    cohort_group *copy = NULL;
    cohort_request *request = NULL;
    EXPECT(!cohort_group_split(job.world, 0, 0, NULL, &copy));
    EXPECT(!sum(copy, cohort_later(&request)) && !cohort_wait(&request));
}

/* ---- The watchdog ---- */

/* A field of the watchdog's status in /proc, or -1 if there is no such thread. */
static long long watchdog_field(const char *field, int base)
{
    long long value = -1;
    DIR *threads = opendir("/proc/self/task");
    for (const struct dirent *thread = NULL; threads && (thread = readdir(threads));) {
        char line[512];
        snprintf(line, sizeof line, "/proc/self/task/%s/status", thread->d_name);
        FILE *status = fopen(line, "r");
        const bool is_watchdog =
            status && fgets(line, sizeof line, status) && strstr(line, "cohort-watchdog");
        while (is_watchdog && fgets(line, sizeof line, status))
            if (strncmp(line, field, strlen(field)) == 0)
                value = (long long)(strtoull(line + strlen(field), NULL, base) & 0x7fffffff);
        if (status)
            fclose(status);
    }
    if (threads)
        closedir(threads);
    return value;
}

/* It must come to rest for a second, and still catch the hang that follows. */
static void idles(void)
{
    long long before = -1;
    long long wakings = 0;
    for (int tries = 0; tries < 10 && wakings != before; tries++) {
        before = watchdog_field("voluntary_ctxt_switches:", 10);
        nap(1);
        wakings = watchdog_field("voluntary_ctxt_switches:", 10);
    }
    EXPECT(wakings > 0 && wakings == before);
    MPI_Barrier(MPI_COMM_WORLD);
    if (job.is_culprit)
        stay_away();
    sum(job.world, cohort_now());
}

static void signals(void)
{
    const long long blocked = watchdog_field("SigBlk:", 16);
    EXPECT(blocked > 0);
    for (int number = 1; number < 32; number++)
        EXPECT(number == SIGKILL || number == SIGSTOP || blocked >> (number - 1) & 1);

    sigset_t own;
    pthread_sigmask(SIG_SETMASK, NULL, &own);
    EXPECT(!sigismember(&own, SIGTERM) && !sigismember(&own, SIGUSR1));
    EXPECT(!cohort_finalize(&job.world));
    EXPECT(watchdog_field("SigBlk:", 16) == -1);
}

static void forks(void)
{
    for (int round = 0; round < 20; round++) {
        cohort_request *request = NULL;
        EXPECT(!sum(job.world, cohort_later(&request)));
        const pid_t child = fork();
        if (child == 0)
            exit(7);
        int status = 0;
        EXPECT(waitpid(child, &status, 0) == child && WEXITSTATUS(status) == 7);
        EXPECT(!cohort_wait(&request) && !sum(job.world, cohort_now()));
    }
}

const struct scenario healthy_scenarios[] = {
    {"root-ahead", root_ahead, false},
    {"deferred", deferred, false},
    {"overlapping", overlapping, false},
    {"long-transfer", long_transfer, false},
    {"oversubscribed", oversubscribed, false},
    {"catches-up", catches_up, false},
    {"checkpoint", checkpoint, false},
    {"suspended", suspended, false},
    {"dawdles", dawdles, false},
    {"idles", idles, false},
    {"signals", signals, false},
    {"forks", forks, false},
    {0},
};
