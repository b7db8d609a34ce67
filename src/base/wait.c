#include "base/wait.h"

#include "base/error.h"

#include <math.h>
#include <sched.h>

enum { POLLS_PER_PROBE = 8, POLLS_PER_CLOCK = 64, MAX_CALLS_PER_CLOCK = 16 };
static const double inspection_interval = 0.002;
static const double drive_interval = 0.001;

/* A sleep is at most a share of the wait so far, so waking late costs no more than that share. */
static const double seconds_before_sleep = 0.02;
static const double sleep_share = 0.01;
static const double shortest_sleep = 20e-6;
static const double longest_sleep = 0.002;

void waiter_drive_mpi(struct waiter *waiter)
{
    int found = 0;
    waiter->has_polled_mpi = true;
    if (waiter->comm != MPI_COMM_NULL)
        PMPI_Iprobe(MPI_ANY_SOURCE, TAG_PROGRESS, waiter->comm, &found, MPI_STATUS_IGNORE);
}

void waiter_drive_if_due(struct waiter *waiter)
{
    /* Even the clock costs too much in a run of quick calls, so those read it ever more rarely. */
    const double now = clock_seconds();
    if (now >= waiter->next_drive) {
        waiter_drive_mpi(waiter);
        waiter->next_drive = clock_seconds() + drive_interval;
        waiter->calls_per_clock = 1;
    } else if (waiter->calls_per_clock < MAX_CALLS_PER_CLOCK) {
        waiter->calls_per_clock *= 2;
    }
    waiter->calls_until_clock = waiter->calls_per_clock;
}

/* MPI does not say whether a poll has moved data, but one that has takes far longer than others. */
static double work_in_last_poll(struct wait *wait)
{
    static const double least_work = 3e-6;
    static const double sure_work = 50e-6;
    if (wait->cpu_at_poll == 0)
        return 0;
    const double spent = clock_thread_seconds() - wait->cpu_at_poll;
    if (wait->cheapest_poll == 0 || spent < wait->cheapest_poll)
        wait->cheapest_poll = spent;
    /* One that gave the core away has paid for the switch too. */
    const bool stands_out = spent > 4 * wait->cheapest_poll + least_work &&
                            clock_thread_switches() == wait->switches_at_poll;
    return stands_out || spent > sure_work ? spent : 0;
}

static bool is_long(const struct wait *wait)
{
    return wait->awake_until > 0;
}

/* If MPI had work after the last sleep, that sleep may have held up a peer, so the next is shorter.
 * MPI's own timers also cause work, but too rarely to keep the sleeps short. */
static double next_sleep(const struct wait *wait, double now)
{
    static const double more_than_cold_caches = 15e-6;
    const double wanted = wait->last_sleep * (wait->work > more_than_cold_caches ? 0.5 : 1.5);
    return fmin(fmax(wanted, shortest_sleep),
                fmin(sleep_share * (now - wait->since), longest_sleep));
}

/* How long to poll for more work: longer once traffic has cut the sleeps to the shortest. */
static double patience(const struct wait *wait)
{
    return wait->last_sleep > shortest_sleep ? 25e-6 : 250e-6;
}

/* It stays awake for as long as MPI is busy for most of the time. */
static void sleep_unless_busy(struct wait *wait, double now)
{
    const double work = work_in_last_poll(wait);
    wait->work += work;
    if (work > 0 || !is_long(wait)) {
        wait->awake_until = fmax(wait->awake_until + work, now + patience(wait)) + work;
    } else if (now > wait->awake_until) {
        wait->last_sleep = next_sleep(wait, now);
        clock_sleep(wait->last_sleep);
        wait->work = 0;
    }
}

/* Call it after every yield: on a busy node each can take a whole time slice. */
static cohort_status attend_to_clock(struct waiter *waiter, struct wait *wait)
{
    const double now = clock_seconds();
    const uint64_t progress = atomic_load_explicit(&waiter->progress, memory_order_relaxed);
    if (wait->since == 0)
        wait->next_inspection = now + inspection_interval;
    if (wait->since == 0 || progress != wait->progress) {
        wait->since = now;
        wait->awake_until = wait->cpu_at_poll = wait->work = 0;
        wait->progress = progress;
    }
    if (now - wait->since > seconds_before_sleep)
        sleep_unless_busy(wait, now);
    if (waiter->inspect && now >= wait->next_inspection) {
        wait->next_inspection = now + inspection_interval;
        waiter->may_not_need_peer = wait->yields;
        TRY(waiter->inspect(waiter->context));
    }
    if (is_long(wait)) {
        wait->switches_at_poll = clock_thread_switches();
        wait->cpu_at_poll = clock_thread_seconds();
    }
    return COHORT_OK;
}

/* With a core of its own a rank does not yield: a busy thread would keep it for a time slice. */
cohort_status waiter_give_way(struct waiter *waiter, struct wait *wait)
{
    const bool yields = waiter->oversubscribed || wait->yields;
    const bool probes = wait->polls % POLLS_PER_PROBE == 0 || is_long(wait);
    if (probes)
        waiter_drive_mpi(waiter);
    if (yields && !(probes && waiter->mpi_yields))
        sched_yield();
    else
        spin_once();
    return yields || probes ? attend_to_clock(waiter, wait) : COHORT_OK;
}

cohort_status waiter_pause_in_mpi(struct waiter *waiter, struct wait *wait)
{
    wait->polls++;
    if (waiter->oversubscribed && !waiter->mpi_yields)
        sched_yield();
    const bool looks =
        waiter->oversubscribed || wait->polls % POLLS_PER_CLOCK == 0 || is_long(wait);
    return looks ? attend_to_clock(waiter, wait) : COHORT_OK;
}

cohort_status waiter_complete(struct waiter *waiter, MPI_Request *request)
{
    for (struct wait wait = {0};;) {
        int done = 0;
        TRY_MPI(MPI_Test, request, &done, MPI_STATUS_IGNORE);
        if (done)
            return COHORT_OK;
        TRY(waiter_pause_in_mpi(waiter, &wait));
    }
}
