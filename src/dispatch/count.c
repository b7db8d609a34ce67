#include "dispatch/count.h"

#include "dispatch/halo/halo.h"
#include "dispatch/persistent/state.h"

static void count_messages(const struct monitor *monitor, const struct call *call)
{
    for (int i = 0; i < call->messages->counts[SEND]; i++) {
        const cohort_outgoing *message = &call->messages->sends[i];
        if (message->peer != COHORT_NO_PEER)
            monitor_count_sent(monitor, message->peer, message->count * type_size(call->type),
                               true);
    }
}

static void count_halo(const struct monitor *monitor, const struct call *call)
{
    const cohort_halo *halo = call->fields->halo;
    for (int i = 0; i < halo->pattern.neighbour_count; i++) {
        const struct neighbour *neighbour = &halo->pattern.neighbours[i];
        const size_t bytes =
            halo_points(neighbour, call->kind, SEND)->count * halo->point_bytes * call->count;
        if (bytes)
            monitor_count_sent(monitor, neighbour->rank, bytes, true);
    }
}

static void count_blocks(const struct monitor *monitor, const struct call *call)
{
    for (int peer = 0; peer < monitor->layout->size; peer++) {
        const size_t bytes = call_count(call, SEND, peer) * type_size(call->type);
        if (bytes && peer != monitor->layout->rank)
            monitor_count_sent(monitor, peer, bytes, false);
    }
}

static void count_collective(const struct monitor *monitor, const struct call *call)
{
    if (shape_of(call)->is_halo)
        count_halo(monitor, call);
    else if (call->kind == CALL_ALLTOALL || call->kind == CALL_ALLTOALLV)
        count_blocks(monitor, call);
}

static void count_persistent(const struct monitor *monitor, const cohort_plan *persistent)
{
    for (const struct planned_call *each = persistent->first; each; each = each->next)
        count_collective(monitor, &each->call);
    for (int i = 0; i < persistent->messages.count; i++) {
        const struct transfer *message = &persistent->messages.items[i];
        if (message->side == SEND)
            monitor_count_sent(monitor, message->peer, message->bytes, true);
    }
}

void count_call(struct monitor *monitor, const struct call *call, enum route route)
{
    monitor_count_call(monitor, call, route);
    if (!monitor->profile)
        return;
    if (shape_of(call)->is_message)
        count_messages(monitor, call);
    else if (call->kind == CALL_PLAN_RUN)
        count_persistent(monitor, call->persistent);
    else
        count_collective(monitor, call);
}
