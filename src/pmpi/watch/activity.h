/* What each thread is doing in MPI. A call only leaves a few words here, and the watcher samples
 * them. The watcher may not call MPI, so what only MPI can tell, it asks of the waiting thread. */
#pragma once

#include "base/call_site.h"
#include "pmpi/timing.h"
#include "pmpi/watch/operation.h"

enum { MAX_PENDING = 8 };

/* What a thread that polls is still waiting for. */
struct pending {
    const struct mpi_function *function; /* the call that polls */
    const void *site;
    uint64_t state; /* the activity's, at that time */
    double time;
    int count;
    bool is_partial; /* the call may also end by a request that is not listed */
    struct pending_operation {
        struct operation operation;
        bool has_stray; /* a receive's source has sent a message with another tag */
        int stray_source, stray_tag;
    } at[MAX_PENDING];
};

enum { INSIDE = 1 };

struct activity {
    /* Relaxed, all five: they matter only once they have long been still. */
    _Atomic uint64_t state;     /* counts the calls that can block, above INSIDE */
    struct operation operation; /* the latest of them; each member is atomic */
    const void *_Atomic site;   /* of that call */
    _Atomic bool is_asked;      /* for `pending` */
    _Atomic bool has_thread;

    /* The thread's own. */
    const void *caller; /* the site of its latest call, whether or not that can block */
    MPI_Comm send_comm; /* MPI_COMM_NULL unless the operation is a send on it */
    struct thread_timing timing;

    pthread_mutex_t lock;
    struct pending pending;

    /* The watcher's own. */
    uint64_t seen_state;
    double seconds; /* for which the state has been that */
    double next_warning, next_ending;

    struct activity *_Atomic next; /* none is ever removed */
};

/* The first in the list. It serves all threads unless several may be in MPI at once. */
extern HIDDEN struct activity first_activity;

/* A rank that is inside this has no more to give to the others. */
extern const struct mpi_function finalize_function;

void activities_start(void);
struct activity *activity_of_thread(void);

static ALWAYS_INLINE struct activity *activity_own(void)
{
    return UNLIKELY(layer.has_threads) ? activity_of_thread() : &first_activity;
}

#define ACTIVITY_SET(activity, member, value) \
    __atomic_store_n(&(activity)->operation.member, value, __ATOMIC_RELAXED)

/* Counts a call, which is then `INSIDE` or not. The rest of the operation stays as it was. */
static ALWAYS_INLINE void activity_count(struct activity *activity,
                                         const struct mpi_function *function, unsigned inside)
{
    ACTIVITY_SET(activity, function, function);
    atomic_store_explicit(&activity->site, activity->caller, memory_order_relaxed);
    const uint64_t state = atomic_load_explicit(&activity->state, memory_order_relaxed);
    atomic_store_explicit(&activity->state, (state | INSIDE) + 1 + inside, memory_order_relaxed);
}

static ALWAYS_INLINE void activity_enter(struct activity *activity,
                                         const struct operation *operation)
{
#define STORE(member) ACTIVITY_SET(activity, member, operation->member);
    OPERATION_MEMBERS(STORE)
#undef STORE
    activity->send_comm = MPI_COMM_NULL;
    activity_count(activity, operation->function, INSIDE);
}

static ALWAYS_INLINE void activity_leave(struct activity *activity)
{
    const uint64_t state = atomic_load_explicit(&activity->state, memory_order_relaxed);
    atomic_store_explicit(&activity->state, state & ~(uint64_t)INSIDE, memory_order_relaxed);
}

/* Its members may be of several calls, unless the state has long been still. */
struct operation activity_operation(const struct activity *activity);

/* ---- For a call that polls ---- */

static ALWAYS_INLINE bool activity_is_asked(const struct activity *activity)
{
    return UNLIKELY(atomic_load_explicit(&activity->is_asked, memory_order_relaxed));
}

/* The answer: `function` is waiting for these. */
COLD void activity_tell(struct activity *activity, const struct mpi_function *function,
                        const struct operation *operations, int count, bool is_partial);

/* Call it between the polls of a blocking call, after the quick ones. */
void activity_pause(void);
