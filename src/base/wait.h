/* How cohort waits: it spins briefly, then drives MPI, and in a long wait mostly sleeps. Now and
 * then it looks for a reason to give up. */
#pragma once

#include "base/clock.h"
#include "cohort.h"

#include <stdatomic.h>
#include <stdbool.h>

/* Tags on a group's own communicators. Nothing is ever sent with TAG_PROGRESS. */
enum {
    TAG_MESSAGE,
    TAG_STAGED_MESSAGE,
    TAG_STAGED_BLOCK,
    TAG_STRAGGLER_QUERY,
    TAG_STRAGGLER_ANSWER,
    TAG_NEW_COMM,
    TAG_WINDOW,
    TAG_TRAILER,
    TAG_PROGRESS,
    TAG_COLLECTIVE_MESSAGE,
    TAG_DEFERRED_REDUCTION,
    TAG_PROFILE,
    TAG_SENDERS,                   /* and the next, for rounds in turn */
    TAG_NUMBERED = TAG_SENDERS + 2 /* and all above; see host/exchange.c */
};

/* No transfer that is under way takes longer than this. */
static inline double longest_transfer_seconds(double bytes)
{
    return bytes / 10e6;
}

struct waiter {
    MPI_Comm comm;          /* probed, to drive MPI */
    bool oversubscribed;    /* another rank may need this core */
    bool mpi_yields;        /* MPI gives up the core itself when it finds nothing to do */
    bool flushes;           /* see host/mpi/pending.h */
    bool has_polled_mpi;    /* without success since the last pause, so MPI may have yielded */
    int peer;               /* whom a transfer is waiting for, or -1 */
    bool may_not_need_peer; /* for `inspect`: a GPU, or another request, may end the wait */
    cohort_status (*inspect)(void *context); /* an error ends the wait */
    void *context;
    _Atomic uint64_t progress; /* relaxed: the watchdog only asks whether it has changed */
    int calls_until_clock, calls_per_clock;
    double next_drive;
};

/* One wait's state; start it zeroed, but for `yields`. */
struct wait {
    bool yields; /* it is for a thread that may need this core, such as one of NCCL's */
    unsigned polls;
    uint64_t progress;
    double since, next_inspection;
    /* The rest serves a long wait. */
    double awake_until, last_sleep;
    double cpu_at_poll, cheapest_poll;
    long switches_at_poll;
    double work; /* MPI's, since the last sleep */
};

static inline void spin_once(void)
{
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

cohort_status waiter_give_way(struct waiter *waiter, struct wait *wait);

/* Call it between polls that do not call MPI. */
static inline cohort_status waiter_pause(struct waiter *waiter, struct wait *wait)
{
    enum { SPINS = 256 };
    if (++wait->polls > SPINS || waiter->oversubscribed)
        return waiter_give_way(waiter, wait);
    spin_once();
    return COHORT_OK;
}

void waiter_drive_mpi(struct waiter *waiter);
void waiter_drive_if_due(struct waiter *waiter);

/* Call it after each call, since the program's traffic must move even if this rank never waits. */
static inline void waiter_keep_mpi_moving(struct waiter *waiter)
{
    if (--waiter->calls_until_clock <= 0)
        waiter_drive_if_due(waiter);
}

/* Call it between tests of an MPI request. */
cohort_status waiter_pause_in_mpi(struct waiter *waiter, struct wait *wait);

/* Call it between polls that may or may not call MPI. */
static inline cohort_status waiter_pause_after_test(struct waiter *waiter, struct wait *wait)
{
    const cohort_status status =
        waiter->has_polled_mpi ? waiter_pause_in_mpi(waiter, wait) : waiter_pause(waiter, wait);
    waiter->has_polled_mpi = false;
    return status;
}

/* Restarts the deadline, so that a long transfer is not taken for a hang. */
static inline void waiter_note_progress(struct waiter *waiter)
{
    const uint64_t progress = atomic_load_explicit(&waiter->progress, memory_order_relaxed);
    atomic_store_explicit(&waiter->progress, progress + 1, memory_order_relaxed);
}

cohort_status waiter_complete(struct waiter *waiter, MPI_Request *request);
