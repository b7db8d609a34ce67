/* One thread stalls in each kind of wait, and then changes what the watchdog has just read. */
#include "races/job.h"

#include <cohort.h>

static cohort_group *world;

static void sum_ranks(cohort_group *group, bool is_deferred)
{
    int sum = 0;
    cohort_request *request = NULL;
    cohort_allreduce(&job.rank, &sum, 1, COHORT_I32, COHORT_SUM, group,
                     is_deferred ? cohort_later(&request) : cohort_now());
    cohort_wait(&request);
    EXPECT(sum == job.size * (job.size - 1) / 2);
}

static void stall_in_a_collective(void)
{
    be_late_for("allreduce", "world");
    sum_ranks(world, false);
}

static void stall_in_a_message(void)
{
    int value = job.rank;
    be_late_for("recv", "world");
    if (job.rank == job.late_rank)
        cohort_send(&value, 1, COHORT_I32, 0, world, cohort_now());
    if (job.rank == 0) {
        cohort_recv(&value, 1, COHORT_I32, job.late_rank, world, cohort_now());
        EXPECT(value == job.late_rank);
    }
}

/* Under check=all, freeing waits too. */
static void stall_through_a_groups_life(void)
{
    cohort_group *group = NULL;
    be_late_for("group_split", "world");
    cohort_group_split(world, 0, 0, "name=child check=all shm=off", &group);
    be_late_for("allreduce", "child");
    sum_ranks(group, true);
    be_late_for("group_free", "child");
    cohort_group_free(&group);
}

/* Enough calls to overwrite every record that the watchdog has read. */
static void move_on(void)
{
    cohort_set(world, "timeout=1h log=info");
    for (int i = 0; i < 150; i++)
        cohort_barrier(world, cohort_now());
    cohort_set(world, "timeout=2h log=warn");
}

static void wake_the_watchdog(void)
{
    nap(0.9);
    be_late_for("broadcast", "world");
    cohort_broadcast(&(int){0}, 1, COHORT_I32, job.late_rank, world, cohort_now());
}

int main(void)
{
    job_start();
    be_late_for("init", "world");
    cohort_init(MPI_COMM_WORLD, NULL, &world);
    stall_in_a_collective();
    move_on();
    stall_in_a_message();
    stall_through_a_groups_life();
    wake_the_watchdog();
    be_late_for("finalize", "world");
    cohort_finalize(&world);
    return MPI_Finalize();
}
