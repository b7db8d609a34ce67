/* Ends communicators, in ways that a failed peer cannot hang. */
#include "base/helper_thread.h"
#include "device/device.h"
#include "device/nccl/state.h"

#include <string.h>

/* ---- What runs on a helper thread ---- */

struct aborted {
    ncclComm_t comm;
    int ordinal;
};

/* It owns its argument, since it may outlive the route. */
static cohort_status abort_comm(void *argument)
{
    const struct aborted aborted = *(struct aborted *)argument;
    free(argument);
    cuda.cudaSetDevice(aborted.ordinal);
    return CALL_NCCL(ncclCommAbort, aborted.comm);
}

static cohort_status destroy(void *argument)
{
    struct nccl_route *route = argument;
    if (nccl_enter_thread(route) == COHORT_OK) {
        if (route->comm)
            nccl.ncclCommDestroy(route->comm);
        if (route->scratch)
            cuda.cudaFree(route->scratch);
        stream_destroy(&route->stream);
        nccl_free_tickets(route);
        nccl_free_tracked(route);
    }
    free(route->used_peers);
    free(route);
    return COHORT_OK;
}

bool nccl_discard(struct nccl_route *route)
{
    return !route->is_held && helper_try(destroy, route, TEARDOWN_SECONDS);
}

/* ---- Aborting ---- */

/* Aborted kernels just exit. The program's own wait on its stream would then succeed over
 * garbage, so such a communicator is left for the end of the process to clear away. */
static bool program_may_be_waiting(struct nccl_route *route)
{
    char error[ERROR_CAPACITY];
    memcpy(error, error_text(), sizeof error);
    nccl_retire_finished(route);
    error_set("%s", error);
    return route->was_captured || route->completed < route->launched;
}

/* Under the launch lock. */
static void forget_launches(const struct nccl_route *route)
{
    if (route->order->route == route)
        route->order->route = NULL;
}

bool nccl_abort(struct nccl_route *route)
{
    route->is_in_doubt = true;
    /* A launch that waits for a peer keeps the lock. If it is another route's, closing tries again.
     */
    for (const double end = clock_seconds() + TEARDOWN_SECONDS; launches.queued; clock_sleep(0.001))
        if (clock_seconds() > end)
            return atomic_load(&launches.queue_serves) != route;
    pthread_mutex_lock(&launches.lock);
    struct aborted *aborted = !route->is_held && route->comm && !program_may_be_waiting(route)
                                  ? malloc(sizeof *aborted)
                                  : NULL;
    if (aborted) {
        *aborted = (struct aborted){route->comm, route->site.ordinal};
        route->comm = NULL;
        /* The poller then leaves them alone. Its query could block behind the abort. */
        route->tickets_finished = route->tickets_started;
        forget_launches(route);
    } else if (route->is_held || route->comm) {
        device_note_failure();
    }
    pthread_mutex_unlock(&launches.lock);
    if (aborted)
        helper_try(abort_comm, aborted, TEARDOWN_SECONDS);
    return true;
}

void nccl_abort_all(void)
{
    pthread_mutex_lock(&launches.lock);
    launches.are_aborted = true;
    if (launches.routes)
        nccl_enter_thread(launches.routes);
    for (struct nccl_route *route = launches.routes; route; route = route->next)
        if (program_may_be_waiting(route))
            return;
    /* One abort can hang behind another communicator's kernel, unless they are grouped. */
    const bool grouped = launches.routes && nccl.version >= GROUPED_ABORT_VERSION;
    if (grouped)
        nccl.ncclGroupStart();
    for (const struct nccl_route *route = launches.routes; route; route = route->next)
        if (!route->is_held && route->comm)
            nccl.ncclCommAbort(route->comm);
    if (grouped)
        nccl.ncclGroupEnd();
}

/* ---- Closing ---- */

static void unlist(struct nccl_route *route)
{
    nccl_queue_await(route->site.waiter);
    pthread_mutex_lock(&launches.lock);
    struct nccl_route **link = &launches.routes;
    while (*link != route)
        link = &(*link)->next;
    *link = route->next;
    forget_launches(route);
    pthread_mutex_unlock(&launches.lock);
}

void nccl_release(struct nccl_route *route)
{
    struct waiter *waiter = route->site.waiter;
    struct helper *helper = NULL;
    unlist(route);
    if (helper_start(&helper, destroy, route) != COHORT_OK)
        return;
    const double end = clock_seconds() + TEARDOWN_SECONDS;
    for (struct wait wait = {.yields = true}; !helper_is_done(helper) && clock_seconds() < end;)
        if (waiter_pause(waiter, &wait) != COHORT_OK)
            break;
    helper_finish_within(helper, 0);
}

bool nccl_close(struct nccl_route *route)
{
    unlist(route);
    /* Destroying waits for the kernels of other communicators too. */
    if (route->was_captured || route->is_in_doubt || device_has_failed())
        return nccl_discard(route);
    return helper_run(destroy, route, route->site.waiter) == COHORT_OK;
}
