/* Starts, waits for, tests and frees the program's requests. A wait must be able to tell the
 * watcher which requests are left. So it is a loop around the matching test, unless it has the
 * progress hook. */
#pragma once

#include "pmpi/device/staging.h"
#include "pmpi/requests.h"
#include "pmpi/watch/pending.h"
#include "pmpi/watch/progress_hook.h"

/* Has the program used a persistent request? Relaxed: its thread is synchronised with the waiting
 * one. */
extern HIDDEN _Atomic bool requests_have_been_started;

/* A test looks at every request, but lets MPI move only a few messages. */
enum { REQUESTS_PER_DRIVE = 64 };

#if HAS_MPI_4_1
#define TEST_SEVERAL(quorum, call, ...)                                                   \
    (has_trait((call)->function, INSPECTS)                                                \
         ? PMPI_Request_get_status_##quorum((call)->count, (call)->requests, __VA_ARGS__) \
         : PMPI_Test##quorum((call)->count, (call)->requests, __VA_ARGS__))
#else
#define TEST_SEVERAL(quorum, call, ...) \
    PMPI_Test##quorum((call)->count, (call)->requests, __VA_ARGS__)
#endif

/* One test. Even a call that has no flag sets `*done`. */
static ALWAYS_INLINE int completion_test(enum quorum quorum, const struct completion *call,
                                         int *done)
{
    if (quorum == QUORUM_ONE)
        return has_trait(call->function, INSPECTS)
                   ? PMPI_Request_get_status(*call->requests, done, call->status)
                   : PMPI_Test(call->requests, done, call->status);
    if (quorum == QUORUM_ALL)
        return TEST_SEVERAL(all, call, done, call->status);
    if (quorum == QUORUM_ANY)
        return TEST_SEVERAL(any, call, call->indices, done, call->status);
    const int code = TEST_SEVERAL(some, call, call->done_count, call->indices, call->status);
    *done = code == MPI_SUCCESS && *call->done_count != 0;
    return code;
}

/* For the progress hook. It serves only MPI_Wait: inside its other waits, Open MPI 4 calls every
 * request complete when it is asked. */
extern HIDDEN struct blocked_wait {
    const struct mpi_function *function;
    MPI_Request request;
} blocked_wait;
COLD void completion_tell(void);

/* After a test that has failed: tells the watcher if it asks, and polls on if the call blocks. */
int completion_go_on(enum quorum quorum, const struct completion *call, int *done);

static ALWAYS_INLINE int completion_make(enum quorum quorum, const struct completion *call,
                                         int *done)
{
    const bool blocks = !has_trait(call->function, NONBLOCKING);
    if (blocks && quorum == QUORUM_ONE && layer.has_progress_hook && call->requests) {
        blocked_wait = (struct blocked_wait){call->function, *call->requests};
        *done = true;
        progress_hook_enter(call->function, completion_tell);
        return progress_hook_leave(PMPI_Wait(call->requests, call->status));
    }
    if (blocks)
        activity_count(activity_own(), call->function, 0);
    for (int polls = blocks && call->count < REQUESTS_PER_DRIVE ? layer.quick_polls : 1; polls > 0;
         polls--) {
        const int code = completion_test(quorum, call, done);
        if (code != MPI_SUCCESS || *done)
            return code;
    }
    if (!blocks && !activity_is_asked(activity_own()))
        return MPI_SUCCESS;
    const struct completion copy = *call; /* so that the caller's can stay in registers */
    return completion_go_on(quorum, &copy, done);
}

/* For a call after which the layer must see the statuses. */
int completion_run_with_statuses(enum quorum quorum, const struct completion *call, int *done);

/* Open MPI's waits report that a persistent receive was truncated, but these two of its tests may
 * not. */
static ALWAYS_INLINE bool completion_may_lose_error(enum quorum quorum,
                                                    const struct completion *call)
{
    return is_open_mpi && (quorum == QUORUM_ALL || quorum == QUORUM_ANY) &&
           !has_trait(call->function, NONBLOCKING) &&
           atomic_load_explicit(&requests_have_been_started, memory_order_relaxed);
}

static ALWAYS_INLINE int completion_run_untimed(enum quorum quorum, const struct completion *call)
{
    int own_flag = 0, *done = has_trait(call->function, NONBLOCKING) && quorum != QUORUM_SOME
                                  ? call->flag
                                  : &own_flag;
    int code = MPI_SUCCESS;
    if (staging_has_requests() || completion_may_lose_error(quorum, call)) {
        const struct completion copy = *call;
        code = completion_run_with_statuses(quorum, &copy, done);
    } else {
        code = completion_make(quorum, call, done);
    }
    staging_attend_to_freed_requests();
    return code;
}

int completion_run_timed(enum quorum quorum, const struct completion *call);

static ALWAYS_INLINE int completion_run(enum quorum quorum, const struct completion *call)
{
    if (UNLIKELY(layer.profile)) {
        const struct completion copy = *call;
        return completion_run_timed(quorum, &copy);
    }
    return completion_run_untimed(quorum, call);
}

/* MPI's functions of these names. */
int request_start(MPI_Request *request);
int request_start_all(int count, MPI_Request *requests);
int request_free(MPI_Request *request);
