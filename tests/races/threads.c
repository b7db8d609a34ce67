/* Several threads make, use and free groups and instances, under one watchdog. */
#include "races/job.h"

#include <cohort.h>
#include <stdatomic.h>
#include <stdio.h>

enum { THREADS = 3, ROUNDS = 2 };

static MPI_Comm comms[THREADS];
static cohort_group *world, *parents[THREADS];
/* Relaxed, so that it orders nothing for the sanitizer. */
static _Atomic bool has_stalled;

/* Thread 0 stalls, while the others change the watchdog's list around its group. */
static void stall_or_churn(int thread)
{
    if (thread == 0) {
        be_late_for("barrier", "world");
        cohort_barrier(world, cohort_now());
        atomic_store_explicit(&has_stalled, true, memory_order_relaxed);
        return;
    }
    for (int done = 0; !done;) {
        cohort_group *group = NULL;
        cohort_group_split(parents[thread], 0, 0, thread == 1 ? "check=all" : "stats=on", &group);
        cohort_set(parents[thread], "timeout=1h");
        EXPECT(cohort_group_find(world, "nobody") == NULL);
        done = atomic_load_explicit(&has_stalled, memory_order_relaxed);
        cohort_allreduce(&done, &done, 1, COHORT_I32, COHORT_MIN, group, cohort_now());
        cohort_group_free(&group);
    }
}

/* Each frees its group while the watchdog may be reporting on another. */
static void stall_together(int thread)
{
    for (int round = 0; round < ROUNDS; round++) {
        char settings[32];
        snprintf(settings, sizeof settings, "name=t%d.%d", thread, round);
        cohort_group *group = NULL;
        cohort_group_split(parents[thread], 0, 0, settings, &group);
        be_late_for("barrier", settings + sizeof "name");
        cohort_barrier(group, cohort_now());
        cohort_set(group, "warn_after=0");
        cohort_group_free(&group);
    }
}

/* The watchdog starts with the first instance and stops with the last, on whichever thread. */
static void come_and_go(int thread)
{
    for (int round = 0; round < ROUNDS; round++) {
        char settings[32];
        snprintf(settings, sizeof settings, "name=i%d.%d", thread, round);
        cohort_group *own = NULL;
        cohort_init(comms[thread], settings, &own);
        be_late_for("barrier", settings + sizeof "name");
        cohort_barrier(own, cohort_now());
        cohort_finalize(&own);
    }
}

int main(void)
{
    job_start();
    cohort_init(MPI_COMM_WORLD, NULL, &world);
    for (int thread = 0; thread < THREADS; thread++)
        cohort_group_split(world, 0, 0, NULL, &parents[thread]);
    run_threads(THREADS, stall_or_churn);
    run_threads(THREADS, stall_together);
    cohort_finalize(&world);

    for (int thread = 0; thread < THREADS; thread++)
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[thread]);
    run_threads(THREADS, come_and_go);
    return MPI_Finalize();
}
