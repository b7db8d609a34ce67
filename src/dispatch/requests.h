/* Calls made with cohort_later. A group keeps finished requests for reuse. */
#pragma once

#include "dispatch/plan.h"

struct cohort_request {
    struct plan
        plan; /* its group is NULL once that has gone, and `status` tells how the call ended */
    struct call call;
    struct host_plan host;
    struct host_exchange in_flight;
    struct transfers on_nccl; /* a message's or a halo's, to name its peers in a report */
    cohort_status status;
    bool is_done;
    unsigned tests;
    cohort_request *next, *previous;

    /* In a wait for several. */
    int place, peer;
    cohort_request *next_lead;
};

/* NULL, with the error set, if there is no memory. */
cohort_request *request_take(cohort_group *group, const struct call *call);

/* After its start, whose status this is: gives the caller its handle, or NULL. */
void request_hand_over(cohort_request *request, cohort_status status);

/* cohort_test, or with `waits` cohort_wait. */
cohort_status request_poll(cohort_request **handle, bool waits, bool *done);

cohort_status requests_wait_all(cohort_request **handles, int count);
cohort_status requests_wait_any(cohort_request **handles, int count, int *index);

/* ---- The parts of a wait, for an unfinished request of a usable group ---- */

/* Starts its group's deadline. */
static inline void request_enter(const cohort_request *request)
{
    struct monitor *monitor = &request->plan.group->monitor;
    monitor_start_clock(monitor);
    if (request->on_nccl.count)
        watch_await_transfers(&monitor->watch, &request->on_nccl);
    monitor_enter(monitor, request->plan.label, request->plan.bytes);
}

/* Takes it further, without waiting for a peer, and may set `is_done`. If not, the waiter tells
 * whether it `has_polled_mpi`. */
cohort_status request_advance(cohort_request *request);

static inline bool request_needs_gpu(const cohort_request *request)
{
    return request->plan.route == ROUTE_NCCL || request->plan.route == ROUTE_STAGED;
}

/* For one that has failed, once its group has been left. It sets the handle to NULL. */
COLD cohort_status request_abandon(cohort_request **handle, cohort_status status);
