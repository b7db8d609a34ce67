/* Every movement between pairs: messages, and the blocks of collectives that a route has no call
 * for. Each transfer gets a transport, and both ends of it pick the same. */
#ifndef DISPATCH_EXCHANGE_H
#define DISPATCH_EXCHANGE_H

#include "dispatch/locate.h"
#include "dispatch/plan.h"

/* ---- Planning ---- */

/* Where messages are listed at first. A stream call then has to move none. */
static ALWAYS_INLINE struct transfers *exchange_first_list(cohort_group *group,
                                                           const struct call *call)
{
    group->scratch.by_mpi.count = group->scratch.by_device.count = 0;
    return locate_is_needed(group, call) ? &group->scratch.by_device : &group->scratch.by_mpi;
}

/* A message's transport follows from its memory, which both ends have alike. */
static ALWAYS_INLINE cohort_status exchange_plan_messages(struct plan *plan,
                                                          const struct call *call)
{
    cohort_group *group = plan->group;
    struct transfers *by_device = &group->scratch.by_device;
    int moved = 0;
    for (int i = 0; i < by_device->count; i++) {
        const struct transfer *transfer = &by_device->items[i];
        enum memory_kind kind;
        TRY(locate_buffer(group, call, SEND, transfer->data, &kind));
        if (kind == IN_HOST) {
            TRY(transfers_add(&group->scratch.by_mpi, *transfer));
            moved++;
        } else if (moved) {
            by_device->items[i - moved] = *transfer;
        }
    }
    by_device->count -= moved;
    plan->method = METHOD_EXCHANGE;
    plan->route = ROUTE_MPI;
    if (by_device->count) {
        plan->kinds[SEND] = plan->kinds[RECV] = IN_DEVICE;
        plan->route = group->device.nccl ? ROUTE_NCCL : ROUTE_STAGED;
    }
    return COHORT_OK;
}

/* A block's transport is the plan's route. On the shm route it is MPI for a block that does not fit
 * one step, whose size both ends know. */
cohort_status exchange_plan_blocks(struct plan *plan);

/* ---- Starting ---- */

/* NCCL's own call, or `transfers`. A mismatch would hang there, so the node looks for one first. */
static ALWAYS_INLINE cohort_status start_on_nccl(struct plan *plan, const struct call *call,
                                                 const struct transfers *transfers)
{
    struct monitor *monitor = &plan->group->monitor;
    struct nccl_route *nccl = plan->group->device.nccl;
    const bool on_stream = call->when.kind == WHEN_ON_STREAM;
    if (!shape_of(call)->is_message)
        TRY(on_stream ? monitor_compare_quickly(monitor) : monitor_compare(monitor, NEARBY_PEERS));
    else if (monitor->checks.follows_refusal) /* NCCL would pair it with a peer's gather */
        TRY(monitor_compare(monitor, ALL_PEERS));
    if (!on_stream)
        return nccl_start(nccl, &plan->call, transfers);
    TRY(nccl_start_on_stream(nccl, &plan->call, transfers, watch_label(&monitor->watch)));
    watch_note_stream_call(&monitor->watch);
    return COHORT_OK;
}

/* For the transfers that MPI and NCCL do not take, and a collective's own block. */
cohort_status exchange_run_rest(struct plan *plan);

/* MPI's transfers go first, so that they move while the others do. */
static ALWAYS_INLINE cohort_status exchange_start(struct plan *plan, const struct call *call)
{
    cohort_group *group = plan->group;
    const bool is_message = shape_of(call)->is_message;
    if (group->scratch.by_mpi.count)
        TRY(pending_post(plan->pending, &group->scratch.by_mpi, TAG_MESSAGE,
                         is_message ? group->control : group->collectives, &group->waiter));
    if (plan->route != ROUTE_NCCL)
        return is_message && plan->route == ROUTE_MPI ? COHORT_OK : exchange_run_rest(plan);
    if (is_message)
        watch_await_transfers(&group->monitor.watch, &group->scratch.by_device);
    return start_on_nccl(plan, call, &group->scratch.by_device);
}

#endif
