#include "base/wait.h"

#include "base/error.h"

#include <sched.h>

enum { POLLS_PER_PROBE = 8, POLLS_PER_CLOCK = 64 };
static const double inspection_interval = 0.002;

/* Call it after every yield: on a busy node each can take a whole time slice. */
static cohort_status inspect_if_due(struct waiter *waiter, struct wait *wait)
{
    if (!waiter->inspect)
        return COHORT_OK;
    const double now = clock_seconds();
    if (now < wait->next_inspection)
        return COHORT_OK;
    const bool is_first = wait->next_inspection == 0;
    wait->next_inspection = now + inspection_interval;
    return is_first ? COHORT_OK : waiter->inspect(waiter->context);
}

cohort_status waiter_give_way(struct waiter *waiter, struct wait *wait)
{
    const bool probes = wait->polls % POLLS_PER_PROBE == 0 && waiter->comm != MPI_COMM_NULL;
    int found = 0;
    if (probes)
        MPI_Iprobe(MPI_ANY_SOURCE, TAG_PROGRESS, waiter->comm, &found, MPI_STATUS_IGNORE);
    /* Even with a core each: another job may share them, and it costs little this late. */
    if (!probes || !waiter->mpi_yields)
        sched_yield();
    return inspect_if_due(waiter, wait);
}

cohort_status waiter_pause_in_mpi(struct waiter *waiter, struct wait *wait)
{
    enum { POLLS_PER_YIELD = 1024 };
    wait->polls++;
    if (!waiter->mpi_yields && (waiter->crowded || wait->polls % POLLS_PER_YIELD == 0))
        sched_yield();
    const bool looks = waiter->crowded || wait->polls % POLLS_PER_CLOCK == 0;
    return looks ? inspect_if_due(waiter, wait) : COHORT_OK;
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
