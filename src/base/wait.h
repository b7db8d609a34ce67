/* How cohort waits: it spins briefly, then drives MPI and yields, and now and then looks for a
 * reason to give up. */
#ifndef BASE_WAIT_H
#define BASE_WAIT_H

#include "base/clock.h"
#include "cohort.h"

#include <stdatomic.h>
#include <stdbool.h>

/* Tags on a group's control communicator. Nothing is ever sent with TAG_PROGRESS. */
enum { TAG_MESSAGE, TAG_STAGED_MESSAGE, TAG_STAGED_BLOCK, TAG_ROLL_CALL, TAG_PROGRESS };

struct waiter {
    MPI_Comm comm;   /* probed, to drive MPI */
    bool crowded;    /* another rank may need this core */
    bool mpi_yields; /* MPI gives up the core itself when it finds nothing to do */
    int peer;        /* whom a transfer is waiting for, or -1 */
    cohort_status (*inspect)(void *context); /* an error ends the wait */
    void *context;
    _Atomic uint64_t progress; /* relaxed: the watchdog only asks whether it has changed */
};

/* One wait's state; start it zeroed. */
struct wait {
    unsigned polls;
    double next_inspection;
};

cohort_status waiter_give_way(struct waiter *waiter, struct wait *wait);

/* Call it between polls that do not call MPI. */
static inline cohort_status waiter_pause(struct waiter *waiter, struct wait *wait)
{
    enum { SPINS = 256 };
    if (++wait->polls > SPINS || waiter->crowded)
        return waiter_give_way(waiter, wait);
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
    return COHORT_OK;
}

/* Call it between tests of an MPI request. */
cohort_status waiter_pause_in_mpi(struct waiter *waiter, struct wait *wait);

/* Restarts the deadline, so that a long transfer is not taken for a hang. */
static inline void waiter_note_progress(struct waiter *waiter)
{
    const uint64_t progress = atomic_load_explicit(&waiter->progress, memory_order_relaxed);
    atomic_store_explicit(&waiter->progress, progress + 1, memory_order_relaxed);
}

cohort_status waiter_complete(struct waiter *waiter, MPI_Request *request);

#endif
