/* Checks a call's arguments, finds its memory, and decides how it will run. */
#pragma once

#include "dispatch/agreement.h"
#include "dispatch/exchange.h"
#include "dispatch/halo/halo.h"
#include "dispatch/persistent/persistent.h"
#include "dispatch/validate.h"

/* ---- Choosing ---- */

static ALWAYS_INLINE cohort_status plan_as_host_chose(struct plan *plan)
{
    const enum host_algorithm algorithm = plan->host->algorithm;
    plan->route = plan->host->route;
    plan->method =
        plan->shape->is_uneven && algorithm == HOST_UNDECIDED ? METHOD_AGREE_ON_SIZE : METHOD_HOST;
    return !plan->shape->reduces && algorithm == HOST_PAIRWISE ? exchange_plan_blocks(plan)
                                                               : COHORT_OK;
}

static ALWAYS_INLINE cohort_status plan_on_host(struct plan *plan)
{
    plan->method = METHOD_EXACT_SUM;
    if (plan->kind == CALL_SUM_EXACT)
        return COHORT_OK;
    host_plan(plan->host, &plan->group->host, plan->call);
    return plan_as_host_chose(plan);
}

/* Refuses a call that must not be staged, and announces one that NCCL might have been expected to
 * take. `is_mixed` if some rank has a host buffer. */
cohort_status plan_check_staging(const cohort_group *group, const struct call *call, bool is_mixed);

/* A stream is each rank's own. Refusing it here, before the call begins, keeps the rank's next call
 * from pairing with this one of its peers. */
static ALWAYS_INLINE cohort_status plan_check_route(const struct plan *plan, bool is_mixed)
{
    const struct device_routes *routes = &plan->group->device;
    if (plan->route == ROUTE_STAGED)
        return plan_check_staging(plan->group, plan->call, is_mixed);
    if (plan->route == ROUTE_NCCL && plan->when == WHEN_ON_STREAM &&
        !routes->abilities.takes_any_stream)
        return nccl_check_stream(routes->nccl, plan->call->when.target);
    return COHORT_OK;
}

static ALWAYS_INLINE cohort_status plan_on_device(struct plan *plan, bool is_mixed)
{
    const struct device_routes *routes = &plan->group->device;
    const enum call_kind kind = plan->kind;
    const bool by_nccl =
        routes->nccl && !is_mixed && nccl_serves(kind, plan->call->type, plan->call->op);
    plan->route = by_nccl ? ROUTE_NCCL : ROUTE_STAGED;
    plan->method = METHOD_NOTHING;
    if (kind != CALL_BARRIER && !plan->shape->is_uneven && plan->call->count == 0)
        return COHORT_OK;
    TRY(plan_check_route(plan, is_mixed));
    /* Planning sends nothing, so NCCL starts once the call has begun, and the plan is made again.
     */
    if (UNLIKELY(!by_nccl) && routes->awaits_nccl && plan->when != WHEN_NOW) {
        plan->method = METHOD_AGREE_ON_MEMORY;
        return COHORT_OK;
    }
    plan->method = by_nccl                  ? METHOD_NCCL
                   : kind == CALL_SUM_EXACT ? METHOD_EXACT_SUM
                                            : METHOD_STAGED;
    /* A barrier has no buffer, but must still wait for its stream. */
    if (UNLIKELY(!by_nccl) && kind == CALL_BARRIER && routes->gpu >= 0)
        plan->kinds[SEND] = IN_DEVICE;
    /* Only the two ends of a pair know its count, so uneven blocks travel pair by pair. So do
     * those that a route has no call for. */
    if (plan->shape->is_uneven ||
        (by_nccl
             ? !nccl_has_call(kind, routes->abilities)
             : plan->when == WHEN_LATER && !mpi_route_serves(&plan->group->host.mpi, plan->call)))
        return exchange_plan_blocks(plan);
    return COHORT_OK;
}

/* Collective, in a call that has begun: these learn what an undecided plan lacks, and decide. */
cohort_status plan_agree_on_memory(struct plan *plan);

static ALWAYS_INLINE cohort_status plan_agree_on_size(struct plan *plan)
{
    TRY(host_agree(plan->host, &plan->group->host, plan->call));
    return plan_as_host_chose(plan);
}

/* ---- The steps ---- */

/* For a call without buffers, where locating has had nothing to refuse. */
static ALWAYS_INLINE cohort_status plan_check_gpus(const struct plan *plan)
{
    if (plan->when != WHEN_ON_STREAM || plan->group->device.are_open)
        return COHORT_OK;
    return REFUSE("when is cohort_on_stream, but the group %s; use cohort_now or cohort_later",
                  plan->group->settings.memory == MEMORY_HOST ? "has the setting memory=host"
                                                              : "has no GPU");
}

static ALWAYS_INLINE cohort_status plan_messages(struct plan *plan, bool may_use_gpus)
{
    struct scratch *scratch = &plan->group->scratch;
    scratch->by_mpi.count = 0;
    plan->method = METHOD_EXCHANGE;
    plan->route = ROUTE_MPI;
    TRY(validate_messages(plan->call, plan->group->layout.size,
                          may_use_gpus ? &scratch->by_device : &scratch->by_mpi, &plan->bytes));
    if (may_use_gpus) {
        if (plan->when == WHEN_ON_STREAM)
            TRY(plan_select_gpu(plan));
        TRY(exchange_plan_messages(plan));
        if (plan->route != ROUTE_MPI)
            return plan_check_route(plan, false);
    }
    plan->route = host_exchange_route(&plan->group->host, &scratch->by_mpi);
    return plan_check_gpus(plan);
}

static ALWAYS_INLINE cohort_status plan_locate_collective(struct plan *plan,
                                                          const enum memory_kind *kinds)
{
    const struct layout *layout = &plan->group->layout;
    const void *const data[2] = {call_first_byte(plan->call, SEND, layout->rank, layout->size),
                                 call_first_byte(plan->call, RECV, layout->rank, layout->size)};
    if (kinds) {
        plan->kinds[SEND] = kinds[SEND];
        plan->kinds[RECV] = kinds[RECV];
    }
    if (plan->when == WHEN_ON_STREAM || plan_has_device_memory(plan) ||
        plan->group->device.assumed == IN_DEVICE)
        TRY(plan_select_gpu(plan));
    if (!kinds)
        TRY(locate_sides(plan, data));
    return data[SEND] || data[RECV] ? COHORT_OK : plan_check_gpus(plan);
}

/* Does this rank know, without a word from the others, that a collective runs on the host? */
static ALWAYS_INLINE bool plan_starts_on_host(struct plan *plan)
{
    const cohort_group *group = plan->group;
    if (plan_takes_only_host_memory(plan) ||
        (plan->when != WHEN_ON_STREAM && call_is_empty(plan->call)))
        return true;
    plan->shows_kind = plan->when == WHEN_NOW &&
                       (plan->kinds[SEND] | plan->kinds[RECV]) == IN_HOST &&
                       !group->device.agreed.kinds && agreement_is_in_shm(group, plan->call);
    return plan->shows_kind;
}

static ALWAYS_INLINE cohort_status plan_collective(struct plan *plan, bool may_use_gpus,
                                                   const enum memory_kind *kinds)
{
    cohort_group *group = plan->group;
    const struct call *call = plan->call;
    const int rank = group->layout.rank, size = group->layout.size;
    TRY(validate_collective(call, rank, size, &plan->bytes));
    if (plan->shape->is_uneven) {
        size_t bytes = 0;
        TRY(validate_uneven(call, rank, size, &group->scratch.offsets, &group->scratch.by_mpi,
                            &bytes));
        plan->bytes = bytes;
    }
    if (may_use_gpus) {
        TRY(plan_locate_collective(plan, kinds));
        if (!plan_starts_on_host(plan)) {
            plan->method = METHOD_AGREE_ON_MEMORY;
            return plan->when == WHEN_NOW ? COHORT_OK : plan_on_device(plan, false);
        }
    }
    return plan_on_host(plan);
}

/* It sends nothing. Takes a plan with what is given, for a usable group and a valid `when`. `kinds`
 * is NULL unless the caller knows where each side lies; CUDA is then left alone for host memory. */
static ALWAYS_INLINE cohort_status plan_make(struct plan *plan, const enum memory_kind *kinds)
{
    if (plan->shape->is_halo)
        return halo_plan(plan);
    if (plan->kind == CALL_PLAN_RUN)
        return persistent_plan(plan);
    const bool may_use_gpus = plan->when == WHEN_ON_STREAM || plan->group->device.are_open;
    return plan->shape->is_message ? plan_messages(plan, may_use_gpus)
                                   : plan_collective(plan, may_use_gpus, kinds);
}
