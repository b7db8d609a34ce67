/* The one path of every collective and message: plan, begin, start, wait, end. */
#pragma once

#include "core/failure.h"
#include "dispatch/count.h"
#include "dispatch/planner.h"
#include "dispatch/requests.h"

/* For the methods that are inlined; plan_start takes any. It must give no function the plan's
 * address, or that of a member, even in a branch that is never taken. */
static ALWAYS_INLINE cohort_status plan_start_inline(struct plan *plan)
{
    if (plan->method == METHOD_AGREE_ON_SIZE)
        TRY(plan_agree_on_size(plan));
    if (plan->method == METHOD_NCCL)
        return start_on_nccl(plan, NULL);
    if (plan->method == METHOD_EXCHANGE)
        return exchange_start(plan);
    const cohort_status status =
        host_start(&plan->group->host, plan->call, plan->host, &plan->in_flight->pending);
    plan->route = plan->host->route;
    return status;
}

cohort_status plan_start(struct plan *plan);

/* For a deferred call: takes it further, without waiting, and finishes it once it is `*done`. */
cohort_status plan_test(struct plan *plan, bool *done);

/* `staging` serves the sides whose kind is IN_DEVICE. `route` is as for host_run. */
cohort_status exact_sum_run(struct host *host, struct staging *staging, const struct call *call,
                            const enum memory_kind kinds[2], enum route *route);

/* Once its MPI requests are done. Shared memory has compared the ranks' calls on its way. MPI
 * notices most mismatches in what it only moves, but not a different op. */
static ALWAYS_INLINE cohort_status plan_finish(const struct plan *plan)
{
    struct monitor *monitor = &plan->group->monitor;
    if (plan->shape->reduces && plan->method == METHOD_HOST)
        host_finish_reduction(plan->call, plan->host, &plan->in_flight->pending);
    if (plan->shape->is_message || plan->route == ROUTE_SHM || plan->method == METHOD_NOTHING)
        return COHORT_OK;
    const bool only_moved =
        plan->route == ROUTE_MPI && plan->when == WHEN_NOW && !plan->shape->reduces;
    return only_moved ? monitor_compare_quickly(monitor) : monitor_compare(monitor, NEARBY_PEERS);
}

/* For a call that is not deferred. One that NCCL runs on the caller's stream is left to that. */
static ALWAYS_INLINE cohort_status plan_wait_inline(struct plan *plan)
{
    if (plan->route == ROUTE_NCCL && plan->when == WHEN_ON_STREAM)
        return COHORT_OK;
    bool done = false;
    TRY(poll_on_nccl(plan, true, &done));
    if (plan->method == METHOD_EXCHANGE)
        TRY(host_exchange_wait(plan->in_flight, &plan->group->host));
    return plan_finish(plan);
}

cohort_status plan_wait(struct plan *plan);

static ALWAYS_INLINE cohort_status plan_run(struct plan *plan, bool is_inlined)
{
    cohort_group *group = plan->group;
    struct monitor *monitor = &group->monitor;
    const bool is_marked = plan->when == WHEN_ON_STREAM || plan_has_device_memory(plan);
    if (UNLIKELY(monitor->is_timed))
        monitor_read_clock(monitor, is_marked && group->device.gpu >= 0 ? plan->call : NULL);
    plan->label = monitor_begin(monitor, plan->shape->is_message,
                                record_of(plan->kind, plan->when, plan->call, group->layout.size),
                                plan->bytes);
    if (plan->method != METHOD_NCCL && !plan->shape->is_message)
        host_sign(&group->host, monitor->signature);
    if (is_marked)
        device_range_begin(plan->shape->name);
    cohort_status status = COHORT_OK;
    if (!plan->shape->is_message && UNLIKELY(monitor->checks.is_due))
        status = cross_check_run(monitor, plan->call);
    if (plan->shows_kind)
        kinds_show(&group->host.shm.channel, IN_HOST);
    if (status == COHORT_OK)
        status = is_inlined ? plan_start_inline(plan) : plan_start(plan);
    if (status == COHORT_OK && plan->when != WHEN_LATER)
        status = is_inlined ? plan_wait_inline(plan) : plan_wait(plan);
    if (is_marked)
        device_range_end();
    if (status != COHORT_OK)
        return group_abandon(group, plan->kind, status);
    group->last_route = plan->route;
    /* A call on a stream must stay out of MPI. */
    if (plan->when != WHEN_ON_STREAM)
        waiter_keep_mpi_moving(&group->waiter);
    monitor_leave(monitor);
    if (UNLIKELY(monitor->is_timed))
        count_call(monitor, plan->call, plan->route);
    return COHORT_OK;
}

/* Gives back the thread's GPU, and scratch that has grown with the size of the group. */
static ALWAYS_INLINE cohort_status plan_release(const struct plan *plan, cohort_status status)
{
    struct scratch *scratch = &plan->group->scratch;
    const bool lists_blocks = plan->shape->is_uneven ||
                              (plan->shape->has_block_per_rank && plan->method == METHOD_EXCHANGE);
    if (lists_blocks && plan->group->layout.size > KEPT_ENTRIES / 2) {
        buffer_trim(&scratch->offsets, KEPT_ENTRIES * sizeof(size_t));
        transfers_trim(&scratch->by_mpi, KEPT_ENTRIES);
        transfers_trim(&scratch->by_device, KEPT_ENTRIES);
    }
    if (plan->previous_device >= 0)
        device_restore(plan->previous_device);
    return status;
}

/* For any call. A deferred one keeps its plan in a request. */
cohort_status dispatch_any(cohort_group *group, struct call *call, const enum memory_kind *kinds);

/* A plan that does not suit it is slow anyway, and is made again out of line. */
static ALWAYS_INLINE bool plan_suits_fast_path(const struct plan *plan)
{
    return plan->when == WHEN_ON_STREAM
               ? plan->route == ROUTE_NCCL && plan->method != METHOD_NOTHING
               : !plan_has_device_memory(plan) && plan->method != METHOD_AGREE_ON_MEMORY &&
                     plan->route != ROUTE_NCCL && plan->route != ROUTE_STAGED;
}

static ALWAYS_INLINE cohort_status dispatch_again(const struct plan *plan)
{
    return dispatch_any(plan->group, plan->call,
                        (const enum memory_kind[]){plan->kinds[SEND], plan->kinds[RECV]});
}

static ALWAYS_INLINE cohort_status dispatch_inline(cohort_group *group, struct call *call,
                                                   const enum memory_kind *kinds,
                                                   enum when_kind when)
{
    struct host_plan host;
    struct plan plan;
    plan_init(&plan, group, call, when, &host, &group->scratch.in_flight);
    const bool is_inlined = plan.kind != CALL_PLAN_RUN;
    cohort_status status = plan_make(&plan, kinds);
    if (status != COHORT_OK)
        status = group_refuse(group, call, status);
    else if (plan_suits_fast_path(&plan))
        status = plan_run(&plan, is_inlined);
    else
        status = when == WHEN_ON_STREAM ? dispatch_any(group, call, kinds) : dispatch_again(&plan);
    return plan_release(&plan, status);
}

/* It takes the group's spare request only at the end, so that the plan stays in registers. */
static ALWAYS_INLINE cohort_status dispatch_later_inline(cohort_group *group, struct call *call,
                                                         const enum memory_kind *kinds)
{
    cohort_request *request = group->requests.spare;
    struct plan plan;
    plan_init(&plan, group, call, WHEN_LATER, &request->host, &request->in_flight);
    cohort_status status = plan_make(&plan, kinds);
    if (status == COHORT_OK && !plan_suits_fast_path(&plan))
        return plan_release(&plan, dispatch_again(&plan));
    status = status == COHORT_OK ? plan_run(&plan, true) : group_refuse(group, call, status);
    request_take(group, call);
    request->plan = plan;
    request->plan.call = &request->call;
    request_hand_over(request, status);
    return plan_release(&plan, status);
}

/* The deferred calls that shared memory can finish within a microsecond. */
static ALWAYS_INLINE bool is_quick_when_deferred(const struct call *call)
{
    return call->kind == CALL_ALLREDUCE || call->kind == CALL_BARRIER || shape_of(call)->is_message;
}

/* The fast path: dispatch_any inlined for a constant kind of call, on a stream or on the host. */
static ALWAYS_INLINE cohort_status dispatch(cohort_group *group, struct call *call,
                                            const enum memory_kind *kinds)
{
    if (group_is_usable(group) && call->when.kind == WHEN_ON_STREAM)
        return dispatch_inline(group, call, kinds, WHEN_ON_STREAM);
    if (group_is_usable(group) && call->when.kind == WHEN_NOW)
        return dispatch_inline(group, call, kinds, WHEN_NOW);
    if (group_is_usable(group) && call->when.kind == WHEN_LATER && is_quick_when_deferred(call) &&
        call->when.target && group->requests.spare)
        return dispatch_later_inline(group, call, kinds);
    return dispatch_any(group, call, kinds);
}
