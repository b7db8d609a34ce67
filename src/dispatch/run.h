/* The one path of every collective and message: plan, begin, start, wait, end. */
#ifndef DISPATCH_RUN_H
#define DISPATCH_RUN_H

#include "dispatch/planner.h"

/* Any method that has been decided, but for METHOD_HOST. */
cohort_status plan_start_other(struct plan *plan);

static ALWAYS_INLINE cohort_status plan_start(struct plan *plan, const struct call *call)
{
    cohort_group *group = plan->group;
    if (shape_of(call)->is_message)
        return exchange_start(plan, call);
    if (plan->method == METHOD_NCCL)
        return start_on_nccl(plan, call, NULL);
    host_sign(&group->host, group->monitor.signature);
    if (plan->method < METHOD_NOTHING)
        TRY(plan_agree(plan));
    if (plan->method != METHOD_HOST)
        return plan_start_other(plan);
    const cohort_status status = host_start(&group->host, &plan->call, &plan->host, plan->pending);
    plan->route = plan->host.route;
    return status;
}

/* Once its MPI requests are done. Shared memory has compared the ranks' calls on its way. MPI
 * notices most mismatches in what it only moves, but not a different op. */
static ALWAYS_INLINE cohort_status plan_finish(struct plan *plan, const struct call *call)
{
    struct monitor *monitor = &plan->group->monitor;
    if (shape_of(call)->reduces && plan->method == METHOD_HOST)
        host_finish_reduction(&plan->call, &plan->host, plan->pending);
    if (shape_of(call)->is_message || plan->route == ROUTE_SHM || plan->method == METHOD_NOTHING)
        return COHORT_OK;
    const bool only_moved =
        plan->route == ROUTE_MPI && call->when.kind == WHEN_NOW && !shape_of(call)->reduces;
    return only_moved ? monitor_compare_quickly(monitor) : monitor_compare(monitor, NEARBY_PEERS);
}

/* For a call that is not deferred. One that NCCL runs on the caller's stream is left to that. */
static ALWAYS_INLINE cohort_status plan_wait(struct plan *plan, const struct call *call)
{
    if (plan->route == ROUTE_NCCL) {
        if (call->when.kind == WHEN_ON_STREAM)
            return COHORT_OK;
        TRY(nccl_wait(plan->group->device.nccl));
    }
    if (plan->pending->count)
        TRY(pending_wait(plan->pending, &plan->group->waiter));
    return plan_finish(plan, call);
}

static ALWAYS_INLINE cohort_status plan_run(struct plan *plan, const struct call *call)
{
    cohort_group *group = plan->group;
    struct monitor *monitor = &group->monitor;
    monitor_start_clock(monitor);
    monitor_begin(monitor, call, plan->bytes);
    cohort_status status = COHORT_OK;
    if (!shape_of(call)->is_message && UNLIKELY(monitor->checks.is_due))
        status = cross_check_run(monitor, &plan->call);
    if (status == COHORT_OK)
        status = plan_start(plan, call);
    if (status == COHORT_OK && call->when.kind != WHEN_LATER)
        status = plan_wait(plan, call);
    group->last_route = plan->route;
    /* A call on a stream must stay out of MPI. */
    if (status == COHORT_OK && call->when.kind != WHEN_ON_STREAM)
        waiter_keep_mpi_moving(&group->waiter);
    status = group_end_call(group, call->kind, status);
    if (status == COHORT_OK && UNLIKELY(monitor->is_timed))
        monitor_count_call(monitor, &plan->call, plan->route);
    return status;
}

/* Plans a call in `plan`, and runs it. The arguments are as for plan_make. */
static ALWAYS_INLINE cohort_status dispatch_in(struct plan *plan, struct pending *pending,
                                               cohort_group *group, const struct call *call,
                                               const enum memory_kind *kinds)
{
    plan->call = *call;
    plan->group = group;
    plan->pending = pending;
    cohort_status status = plan_make(plan, call, kinds);
    if (status != COHORT_OK) {
        status = group_refuse(group, &plan->call, status);
    } else {
        const bool is_marked = call->when.kind == WHEN_ON_STREAM || plan_has_device_memory(plan);
        if (is_marked)
            device_range_begin(shape_of(call)->name);
        status = plan_run(plan, call);
        if (is_marked)
            device_range_end();
    }
    if (plan->previous_device >= 0)
        device_restore(plan->previous_device);
    return status;
}

/* For any call. A deferred one keeps its plan in a request. */
cohort_status dispatch_any(cohort_group *group, struct call call, const enum memory_kind *kinds);

/* The same, inlined for a kind of call that is a constant, and once for each `when` that waits. */
static ALWAYS_INLINE cohort_status dispatch(cohort_group *group, const struct call *call,
                                            const enum memory_kind *kinds)
{
    struct plan plan;
    if (group_is_usable(group) && call->when.kind == WHEN_NOW)
        return dispatch_in(&plan, &group->scratch.pending, group, call, kinds);
    if (group_is_usable(group) && call->when.kind == WHEN_ON_STREAM)
        return dispatch_in(&plan, &group->scratch.pending, group, call, kinds);
    return dispatch_any(group, *call, kinds);
}

#endif
