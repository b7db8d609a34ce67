/* A rank that is late, leaves or dies. */
#include "failure/faults/faults.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static void receive_from(int peer)
{
    cohort_recv(job.recv, COUNT, COHORT_F64, peer, job.world, cohort_now());
}

static void wait_in_variant(void)
{
    cohort_group *group = NULL;
    cohort_request *request = NULL;
    if (variant_is("group_split")) {
        cohort_group_split(job.world, 0, 0, NULL, &group);
    } else if (variant_is("recv")) {
        if (job.rank != 0)
            stay_away();
        receive_from(job.culprit);
    } else if (variant_is("cohort_wait")) {
        sum(job.world, cohort_later(&request));
        cohort_wait(&request);
    } else if (variant_is("stream")) {
        sum(job.world, cohort_on_stream(job.stream));
        stay_away();
    } else if (!variant_is("finalize")) {
        sum(job.world, cohort_now());
    }
}

static void late(void)
{
    if (job.is_culprit)
        stay_away();
    wait_in_variant();
}

/* Ranks 0 and 1 each receive from the other first. */
static void deadlock(void)
{
    if (job.rank < 2)
        receive_from(1 - job.rank);
    else
        stay_away();
}

/* The culprit is late in a group of the last three ranks, in reverse order. */
static void late_in_rows(void)
{
    cohort_group *rows = NULL;
    EXPECT(!cohort_set(job.world, "timeout=0"));
    EXPECT(!cohort_group_select(job.world, (int[]){3, 2, 1}, 3, "name=rows", &rows));
    EXPECT(!cohort_barrier(job.world, cohort_now()));
    if (job.is_culprit || !rows)
        stay_away();
    EXPECT(!cohort_set(rows, getenv("DEADLINES")));
    sum(rows, cohort_now());
}

/* The deadline of init cannot wait for cohort_set, so the ranks meet first. */
static void late_to_init(void)
{
    MPI_Comm comm = MPI_COMM_WORLD;
    cohort_group *first = NULL;
    if (variant_is("second"))
        EXPECT(!cohort_init(comm, NULL, &first));
    if (variant_is("part")) {
        MPI_Init(NULL, NULL);
        MPI_Comm_split(MPI_COMM_WORLD, job.rank > 0, 0, &comm);
    }
    await_pids(4);
    note_fault();
    if (job.is_culprit || (variant_is("part") && job.rank == 0))
        stay_away();
    cohort_init(comm, getenv("DEADLINES"), &job.world);
}

static void finalizes(void)
{
    if (job.is_culprit && variant_is("MPI_Finalize"))
        MPI_Finalize();
    if (!job.is_culprit)
        wait_in_variant();
}

static void frees(void)
{
    cohort_group *rows = NULL;
    EXPECT(!cohort_group_split(job.world, 0, 0, "name=rows", &rows));
    if (job.is_culprit)
        cohort_group_free(&rows);
    else
        sum(rows, cohort_now());
}

/* Rank 0 waits for rank 2, which waits for rank 3, which waits for the culprit. */
static void chain(void)
{
    if (job.is_culprit)
        stay_away();
    nap(job.rank == 3 ? 0.3 : 0);
    receive_from(job.rank == 0 ? 2 : job.rank == 2 ? 3 : job.culprit);
}

static void leaves(void)
{
    if (job.is_culprit && variant_is("exit"))
        exit(0);
    if (job.is_culprit)
        raise(variant_is("SIGSTOP") ? SIGSTOP : SIGKILL);
    sum(job.world, cohort_now());
}

static void stop_self(int signal)
{
    (void)signal;
    raise(SIGSTOP);
}

/* The culprit stops at some point of an endless run of calls. */
static void stops_inside(void)
{
    signal(SIGALRM, stop_self);
    if (job.is_culprit)
        ualarm(100000, 0);
    for (;;)
        sum(job.world, cohort_now());
}

/* For a fault from outside. */
static void keeps_going(void)
{
    for (;; nap(0.01))
        sum(job.world, cohort_now());
}

const struct scenario absence_scenarios[] = {
    {"late", late, false},
    {"deadlock", deadlock, false},
    {"late-in-rows", late_in_rows, false},
    {"late-to-init", late_to_init, true},
    {"finalizes", finalizes, false},
    {"frees", frees, false},
    {"chain", chain, false},
    {"leaves", leaves, false},
    {"stops-inside", stops_inside, false},
    {"keeps-going", keeps_going, false},
    {0},
};
