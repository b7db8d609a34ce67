/* Starts a plan's work on NCCL, in any `when`, and follows it to its end. */
#pragma once

#include "dispatch/plan.h"

/* A mismatch would hang in NCCL, so the node looks for one first. */
static ALWAYS_INLINE cohort_status compare_before_nccl(const struct plan *plan)
{
    struct monitor *monitor = &plan->group->monitor;
    if (!plan->shape->is_message)
        return plan->when == WHEN_ON_STREAM && !plan->shape->is_uneven
                   ? monitor_compare_quickly(monitor)
                   : monitor_compare(monitor, NEARBY_PEERS);
    /* NCCL would pair it with a peer's gather. */
    return monitor->checks.follows_refusal ? monitor_compare(monitor, ALL_PEERS) : COHORT_OK;
}

static ALWAYS_INLINE cohort_status start_batch_on_nccl(struct plan *plan,
                                                       const struct nccl_batch *batch)
{
    struct nccl_route *route = plan->group->device.nccl;
    TRY(compare_before_nccl(plan));
    if (plan->when != WHEN_ON_STREAM) {
        struct nccl_ticket *ticket = NULL;
        TRY(nccl_start(route, batch, &ticket));
        plan->ticket = ticket;
        return COHORT_OK;
    }
    TRY(nccl_start_on_stream(route, batch, plan->call->when.target, plan->label));
    watch_note_stream_call(&plan->group->monitor.watch);
    return COHORT_OK;
}

/* The plan's call alone: NCCL's own, or `transfers`. */
static ALWAYS_INLINE cohort_status start_on_nccl(struct plan *plan,
                                                 const struct transfers *transfers)
{
    if (plan->when != WHEN_ON_STREAM)
        return start_batch_on_nccl(
            plan,
            &(struct nccl_batch){&(struct nccl_part){plan->call, transfers}, .part_count = 1});
    TRY(compare_before_nccl(plan));
    TRY(nccl_start_call_on_stream(plan->group->device.nccl, plan->call, transfers, plan->label));
    watch_note_stream_call(&plan->group->monitor.watch);
    return COHORT_OK;
}

/* A plan with nothing launched, or with its launch on the caller's stream, is `*done`. With `waits`
 * any is, unless it fails. */
static ALWAYS_INLINE cohort_status poll_on_nccl(struct plan *plan, bool waits, bool *done)
{
    *done = true;
    if (plan->ticket)
        TRY(waits ? nccl_wait(plan->ticket) : nccl_test(plan->ticket, done));
    if (*done)
        plan->ticket = NULL;
    return COHORT_OK;
}
