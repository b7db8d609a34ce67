/* Checks a call's arguments, finds its memory, and decides how it will run. It sends nothing. */
#ifndef DISPATCH_PLANNER_H
#define DISPATCH_PLANNER_H

#include "core/failure.h"
#include "dispatch/exchange.h"

/* Follows the choice in `plan->host`. */
static ALWAYS_INLINE cohort_status plan_as_host_chose(struct plan *plan)
{
    plan->route = plan->host.route;
    plan->method = plan->host.algorithm == HOST_UNDECIDED ? METHOD_AGREE_ON_SIZE : METHOD_HOST;
    return plan->host.algorithm == HOST_PAIRWISE ? exchange_plan_blocks(plan) : COHORT_OK;
}

static ALWAYS_INLINE cohort_status plan_on_host(struct plan *plan, const struct call *call)
{
    if (call->kind == CALL_SUM_EXACT) {
        plan->method = METHOD_EXACT_SUM;
        plan->route = ROUTE_NONE; /* it is that of its allreduces */
        return COHORT_OK;
    }
    host_plan(&plan->host, &plan->group->host, call);
    if (shape_of(call)->reduces)
        plan->call.reduction = &plan->host.reduction;
    return plan_as_host_chose(plan);
}

/* A stream is each rank's own. Refusing it before the call begins keeps the rank's next call from
 * pairing with this one of its peers. */
cohort_status plan_check_capture(const struct plan *plan);

static ALWAYS_INLINE cohort_status plan_check_stream(const struct plan *plan,
                                                     const struct call *call)
{
    const struct device_routes *routes = &plan->group->device;
    if (call->when.kind != WHEN_ON_STREAM || plan->route == ROUTE_MPI)
        return COHORT_OK;
    if (plan->route == ROUTE_STAGED)
        return plan_check_capture(plan);
    return routes->abilities.takes_any_stream ? COHORT_OK
                                              : nccl_check_stream(routes->nccl, call->when.target);
}

/* `is_mixed` if some rank has a host buffer. */
cohort_status plan_staged(struct plan *plan, bool is_mixed);

static ALWAYS_INLINE cohort_status plan_on_device(struct plan *plan, const struct call *call,
                                                  bool is_mixed)
{
    const struct device_routes *routes = &plan->group->device;
    const bool by_nccl = routes->nccl && !is_mixed && nccl_serves(call);
    plan->route = by_nccl ? ROUTE_NCCL : ROUTE_STAGED;
    plan->method = METHOD_NOTHING;
    if (call_is_empty(call) && call->kind != CALL_BARRIER)
        return COHORT_OK;
    if (!by_nccl)
        return plan_staged(plan, is_mixed);
    TRY(plan_check_stream(plan, call));
    plan->method = METHOD_NCCL;
    return nccl_needs_transfers(call, routes->abilities) ? exchange_plan_blocks(plan) : COHORT_OK;
}

static ALWAYS_INLINE cohort_status plan_route(struct plan *plan, const struct call *call)
{
    const cohort_group *group = plan->group;
    if (call->when.kind == WHEN_ON_STREAM)
        return plan_on_device(plan, call, false);
    if (!group->device.are_open || call->when.kind == WHEN_LATER || call_is_empty(call))
        return plan_on_host(plan, call);
    if (group->settings.memory == MEMORY_DEVICE)
        return plan_on_device(plan, call, false);
    plan->method = METHOD_AGREE_ON_MEMORY;
    plan->route = ROUTE_NONE;
    return COHORT_OK;
}

static ALWAYS_INLINE cohort_status plan_arguments(struct plan *plan, const struct call *call)
{
    cohort_group *group = plan->group;
    const int rank = group->layout.rank, size = group->layout.size;
    if (shape_of(call)->is_message)
        return validate_messages(call, size, exchange_first_list(group, call), &plan->bytes);
    TRY(validate_collective(call, rank, size, &plan->bytes));
    if (!shape_of(call)->is_uneven)
        return COHORT_OK;
    TRY(validate_uneven(*call, rank, size, &group->scratch.offsets, &group->scratch.by_mpi));
    plan->bytes = call_bytes(&plan->call, rank, size);
    return COHORT_OK;
}

/* The group must be usable and `when` valid. `kinds` is NULL unless the caller knows where each
 * side lies; CUDA is then left alone for host memory. Even a plan that fails has `previous_device`.
 */
static ALWAYS_INLINE cohort_status plan_make(struct plan *plan, const struct call *call,
                                             const enum memory_kind *kinds)
{
    cohort_group *group = plan->group;
    plan->previous_device = -1;
    plan->kinds[SEND] = kinds ? kinds[SEND] : 0;
    plan->kinds[RECV] = kinds ? kinds[RECV] : 0;
    TRY(plan_arguments(plan, call));
    const struct device *device = group->device.staging.device;
    if (device && (!kinds || plan_has_device_memory(plan)))
        TRY(device_select(device, &plan->previous_device));
    if (shape_of(call)->is_message)
        TRY(exchange_plan_messages(plan, call));
    else if (!kinds && locate_is_needed(group, call))
        TRY(locate_sides(group, call, plan->kinds));
    if (call->when.kind == WHEN_ON_STREAM && !group->device.are_open) {
        explain_stream_without_gpus(group);
        return COHORT_ERR_ARGUMENT;
    }
    return shape_of(call)->is_message ? plan_check_stream(plan, call) : plan_route(plan, call);
}

/* Collective, in a call that has begun: learns what an undecided plan lacks, and decides. */
cohort_status plan_agree(struct plan *plan);

#endif
