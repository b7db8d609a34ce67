/* Every movement between pairs: messages, and the blocks of collectives that a route has no call
 * for. Each transfer gets a transport, and both ends of it pick the same. */
#pragma once

#include "dispatch/locate.h"
#include "dispatch/on_nccl.h"

/* ---- Planning ---- */

/* A message's transport follows from its memory, which both ends have alike. Those that need
 * locating are in `by_device` at first, so that a stream call has to move none. */
static ALWAYS_INLINE cohort_status exchange_plan_messages(struct plan *plan)
{
    cohort_group *group = plan->group;
    struct transfers *by_device = &group->scratch.by_device;
    const struct transfer *const end = by_device->items + by_device->count;
    int moved = 0;
    for (struct transfer *transfer = by_device->items; transfer < end; transfer++) {
        enum memory_kind kind = 0;
        TRY(locate_buffer(plan, SEND, transfer->data, &kind));
        if (kind == IN_HOST) {
            TRY(transfers_add(&group->scratch.by_mpi, *transfer));
            moved++;
        } else if (moved) {
            transfer[-moved] = *transfer;
        }
    }
    if ((by_device->count -= moved)) {
        plan->kinds[SEND] = plan->kinds[RECV] = IN_DEVICE;
        plan->route = group->device.nccl ? ROUTE_NCCL : ROUTE_STAGED;
    }
    return COHORT_OK;
}

/* A block's transport is the plan's route. On the shm route it is MPI for a block that does not fit
 * one step, whose size both ends know. */
cohort_status exchange_list_blocks(cohort_group *group, const struct call *call, enum route route,
                                   const struct host_plan *host);

static ALWAYS_INLINE cohort_status exchange_plan_blocks(struct plan *plan)
{
    plan->method = METHOD_EXCHANGE;
    return exchange_list_blocks(plan->group, plan->call, plan->route, plan->host);
}

/* ---- Starting ---- */

static inline int exchange_staged_tag(const struct call_shape *shape)
{
    return shape->is_message ? TAG_STAGED_MESSAGE : TAG_STAGED_BLOCK;
}

/* For the transfers that MPI and NCCL do not take, and a collective's own block. */
cohort_status exchange_run_rest(cohort_group *group, const struct call *call, enum route route,
                                const enum memory_kind kinds[2], const struct host_plan *host);

/* MPI's transfers go first, so that they move while the others do. A call on a stream has none. */
static ALWAYS_INLINE cohort_status exchange_start(struct plan *plan)
{
    cohort_group *group = plan->group;
    const bool is_message = plan->shape->is_message;
    const struct transfers *on_host = &group->scratch.by_mpi;
    if (plan->when != WHEN_ON_STREAM)
        plan->in_flight->has_tags = plan->kind == CALL_EXCHANGE;
    /* A link to every peer is worth its memory only if it may spare the copies. */
    const bool takes_links =
        is_message || (plan->route == ROUTE_SHM && group->host.shm.allocations);
    if (plan->when != WHEN_ON_STREAM && on_host->count)
        TRY(takes_links
                ? host_exchange_start(plan->in_flight, &group->host, on_host,
                                      is_message ? CONTEXT_MESSAGES : CONTEXT_COLLECTIVES, NULL,
                                      plan->when == WHEN_LATER || plan_has_device_memory(plan) ||
                                          !is_message)
                : pending_post(&plan->in_flight->pending, on_host, TAG_MESSAGE, group->collectives,
                               &group->waiter));
    const enum memory_kind kinds[2] = {plan->kinds[SEND], plan->kinds[RECV]};
    if (plan->when == WHEN_LATER && plan->route == ROUTE_STAGED) {
        struct staged_call *staged = NULL;
        TRY(staging_start_transfers(&group->device.staging, &group->scratch.by_device, kinds,
                                    exchange_staged_tag(plan->shape), &staged));
        plan->staged = staged;
        return COHORT_OK;
    }
    if (plan->route != ROUTE_NCCL)
        return is_message && plan->route != ROUTE_STAGED
                   ? COHORT_OK
                   : exchange_run_rest(group, plan->call, plan->route, kinds, plan->host);
    if (is_message)
        watch_await_transfers(&group->monitor.watch, &group->scratch.by_device);
    return start_on_nccl(plan, &group->scratch.by_device);
}
