/* Follows launches to their end, and finds NCCL's errors on the way. */
#include "device/device.h"
#include "device/nccl/state.h"

#include <sched.h>

cohort_status nccl_check_error(const struct nccl_route *route)
{
    if (route->failure != COHORT_OK)
        return FAIL(route->failure, "%s", route->failure_text);
    for (; !atomic_load(&route->cancelled); sched_yield()) {
        ncclResult_t state = ncclSuccess;
        TRY_NCCL(ncclCommGetAsyncError, route->comm, &state);
        if (state != ncclInProgress)
            return status_of_nccl(state, "NCCL's work in the background");
    }
    return FAIL(COHORT_ERR_DEVICE, "the NCCL communicator has been given up");
}

static cohort_status look_for_error(const struct nccl_route *route)
{
    if (pthread_mutex_trylock(&launches.lock) != 0)
        return COHORT_OK;
    const cohort_status status = nccl_check_error(route);
    pthread_mutex_unlock(&launches.lock);
    return status;
}

cohort_status nccl_look(struct nccl_route *route, uint64_t *completed)
{
    if (pthread_mutex_trylock(&launches.lock) != 0)
        return COHORT_OK;
    cohort_status status = nccl_retire_finished(route);
    if (status == COHORT_OK)
        status = nccl_check_error(route);
    *completed = route->completed;
    pthread_mutex_unlock(&launches.lock);
    return status;
}

cohort_status nccl_test_event(const struct nccl_route *route, cudaEvent_t event, unsigned *tests,
                              bool *done)
{
    enum { TESTS_PER_LOOK = 256 };
    TRY(event_is_done(event, done));
    if (!*done && ++*tests % TESTS_PER_LOOK)
        return COHORT_OK;
    TRY(look_for_error(route));
    /* An aborted kernel completes its event too. */
    *done = *done && !atomic_load(&launches.are_aborted);
    return COHORT_OK;
}

static cohort_status await(const struct nccl_route *route, cudaEvent_t event)
{
    unsigned tests = 0;
    for (struct wait wait = {.yields = true};;) {
        bool done = false;
        TRY(nccl_test_event(route, event, &tests, &done));
        if (done)
            return COHORT_OK;
        TRY(waiter_pause(route->site.waiter, &wait));
    }
}

bool nccl_has_stream_calls(struct nccl_route *route)
{
    nccl_queue_await(route->site.waiter);
    return route->completed < route->launched;
}

cohort_status nccl_drain(struct nccl_route *route)
{
    /* Only this thread changes `launched`. */
    if (!route->comm || route->launched == 0)
        return COHORT_OK;
    nccl_queue_await(route->site.waiter);
    for (uint64_t n = 0; n < route->capacity && n < route->launched; n++)
        TRY(await(route, nccl_tracked(route, route->launched - 1 - n)->event));
    nccl_retire_all(route);
    return COHORT_OK;
}

/* Only the holder of the launch lock may ask the communicator for its error. */
static cohort_status poll_route(struct nccl_route *route, bool has_lock)
{
    const bool has_calls = route->completed < route->launched;
    /* Their errors are for the calls that test them. */
    if (route->tickets_finished < route->tickets_launched && nccl_enter_thread(route) == COHORT_OK)
        nccl_follow_tickets(route);
    if (has_calls) {
        TRY(nccl_enter_thread(route));
        TRY(nccl_retire_finished(route));
    }
    return has_lock && route->comm && (has_calls || route->was_captured) ? nccl_check_error(route)
                                                                         : COHORT_OK;
}

cohort_status nccl_poll(struct nccl_route *route, struct stream_progress *progress)
{
    /* A first use can keep the lock for long. NCCL keeps its error until the lock is free. */
    const bool has_lock = pthread_mutex_trylock(&launches.lock) == 0;
    cohort_status status = poll_route(route, has_lock);
    if (has_lock)
        pthread_mutex_unlock(&launches.lock);
    if (status != COHORT_OK && device_has_shut_down()) {
        nccl_retire_all(route);
        status = COHORT_OK;
    }
    *progress = nccl_stream_progress(route);
    return status;
}
