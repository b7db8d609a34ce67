/* Faults around halos and plans. The ranks lie in a row, each with COUNT points and one ghost on
 * either side. Making the halo is call #3. */
#include "failure/faults/faults.h"

#include <signal.h>
#include <stdlib.h>

enum { ROUNDS = 10 };

static cohort_halo *make_row(cohort_group *group, size_t first, size_t count)
{
    const cohort_axis axis = {.first = first, .count = count, .ghosts = 1};
    cohort_halo *halo = NULL;
    EXPECT(!cohort_set(group, "timeout=0 warn_after=0"));
    EXPECT(!cohort_halo_grid(&axis, 1, COHORT_STAR, 1, COHORT_F64, group, &halo));
    MPI_Barrier(MPI_COMM_WORLD);
    return halo;
}

static cohort_halo *row(cohort_group *group)
{
    cohort_halo *halo = make_row(group, COUNT * (size_t)job.rank, COUNT);
    EXPECT(!cohort_set(group, getenv("DEADLINES")));
    return halo;
}

static void update(cohort_halo *halo, int field_count, cohort_when when)
{
    EXPECT(!cohort_halo_update((void *[]){job.send, job.recv}, field_count, halo, when));
}

/* With WATCHER set, only that rank has a deadline. */
static void heed_watcher(void)
{
    if (number_in("WATCHER", job.rank) != job.rank)
        EXPECT(!cohort_set(job.world, "timeout=0 warn_after=0"));
}

/* With WARM set, the culprit takes part in a first update. */
static void late_neighbour(void)
{
    cohort_halo *halo = make_row(job.world, COUNT * (size_t)job.rank, COUNT);
    cohort_request *request = NULL;
    if (getenv("WARM"))
        update(halo, 1, cohort_now());
    EXPECT(!cohort_set(job.world, getenv("DEADLINES")));
    heed_watcher();
    if (job.is_culprit)
        stay_away();
    for (;;) {
        update(halo, 1,
               variant_is("cohort_wait") ? cohort_later(&request)
               : variant_is("stream")    ? cohort_on_stream(job.stream)
                                         : cohort_now());
        cohort_wait(&request);
        if (variant_is("stream"))
            cohort_wait_stream(job.stream, job.world);
        if (variant_is("allreduce"))
            sum(job.world, cohort_now());
    }
}

/* Each rank gets a message from the one before it. */
static cohort_plan *plan_relay(void)
{
    const cohort_outgoing send = {job.send, COUNT, job.rank + 1, 0};
    const cohort_incoming recv = {job.recv, COUNT, job.rank - 1, 0};
    cohort_plan *plan = NULL;
    EXPECT(!cohort_set(job.world, "timeout=0 warn_after=0"));
    EXPECT(!cohort_exchange(&send, job.rank + 1 < job.size, &recv, job.rank > 0, COHORT_F64,
                            job.world, cohort_planned(&plan)));
    EXPECT(!cohort_plan_commit(plan));
    MPI_Barrier(MPI_COMM_WORLD);
    EXPECT(!cohort_set(job.world, getenv("DEADLINES")));
    return plan;
}

static void late_to_plan(void)
{
    cohort_plan *plan = plan_relay();
    heed_watcher();
    if (job.is_culprit)
        stay_away();
    for (;;)
        cohort_plan_run(plan, cohort_now());
}

static void neighbour_leaves(void)
{
    cohort_group *group = job.world;
    if (variant_is("group_free"))
        EXPECT(!cohort_group_split(job.world, 0, 0, "name=rows", &group));
    cohort_halo *halo = row(group);
    if (job.is_culprit && variant_is("SIGKILL"))
        raise(SIGKILL);
    if (!job.is_culprit)
        update(halo, 1, cohort_now());
    if (job.is_culprit && group != job.world)
        cohort_group_free(&group);
    if (!job.is_culprit || !variant_is("finalize"))
        stay_away();
}

static void halos_differ(void)
{
    if (variant_is("plan")) {
        cohort_plan *plans[] = {plan_relay(), plan_relay()};
        cohort_plan_run(plans[job.is_culprit], cohort_now());
        return;
    }
    cohort_halo *halos[] = {row(job.world), row(job.world)};
    update(halos[job.is_culprit && variant_is("halo")],
           job.is_culprit && variant_is("fields") ? 2 : 1, cohort_now());
}

/* Rank 0 owns nothing, and so never waits in an update. */
static void neighbour_dawdles(void)
{
    cohort_halo *halo = make_row(job.world, COUNT * (size_t)job.rank, job.rank ? COUNT : 0);
    for (int round = 0; round < ROUNDS; round++) {
        nap(job.is_culprit ? 0.1 : 0);
        update(halo, 2, cohort_now());
    }
}

const struct scenario neighbour_scenarios[] = {
    {"late-neighbour", late_neighbour, false},       {"late-to-plan", late_to_plan, false},
    {"neighbour-leaves", neighbour_leaves, false},   {"halos-differ", halos_differ, false},
    {"neighbour-dawdles", neighbour_dawdles, false}, {0},
};
