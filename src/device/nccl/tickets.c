/* Launches on the route's own stream, for calls that block or are deferred. */
#include "device/nccl/state.h"

/* ---- First uses. NCCL connects lazily, for each peer and algorithm, and blocks meanwhile. ---- */

enum peer_use { SENT_TO = 1, RECEIVED_FROM = 2, GATHERED_AT = 4, SCATTERED_FROM = 8 };

static bool note_size(uint64_t *used, uint64_t bytes)
{
    const uint64_t bit = UINT64_C(1) << __builtin_clzll(bytes | 1);
    const bool is_first = !(*used & bit);
    *used |= bit;
    return is_first;
}

static bool note_peer(const struct nccl_route *route, int peer, enum peer_use use)
{
    const bool is_first = !(route->used_peers[peer] & use);
    route->used_peers[peer] |= (unsigned char)use;
    return is_first;
}

static bool note_peers(const struct nccl_route *route, const struct transfers *transfers)
{
    bool is_first = false;
    for (int i = 0; i < transfers->count; i++) {
        const struct transfer *transfer = &transfers->items[i];
        is_first |=
            note_peer(route, transfer->peer, transfer->side == SEND ? SENT_TO : RECEIVED_FROM);
    }
    return is_first;
}

static bool note_call(struct nccl_route *route, const struct call *call, uint64_t bytes)
{
    /* Which peers a gather or a scatter needs depends on its root. */
    if (call->kind == CALL_GATHER || call->kind == CALL_SCATTER)
        return note_peer(route, call->root,
                         call->kind == CALL_GATHER ? GATHERED_AT : SCATTERED_FROM);
    return note_size(shape_of(call)->reduces
                         ? &route->used_sizes[call->kind][call->type][call->op - COHORT_SUM]
                         : &route->used_sizes[call->kind][0][0],
                     bytes);
}

static bool is_first_use(struct nccl_route *route, const struct nccl_batch *batch)
{
    bool is_first = false;
    uint64_t total = 0;
    for (int i = 0; i < batch->part_count; i++) {
        const struct nccl_part *part = &batch->parts[i];
        if (part->transfers) {
            is_first |= note_peers(route, part->transfers);
            continue;
        }
        const uint64_t bytes = part->call->count * type_size(part->call->type);
        is_first |= note_call(route, part->call, bytes);
        total += bytes;
    }
    /* NCCL may pick the algorithm for several calls of a group by their joint size. */
    if (batch->part_count > 1 && total)
        is_first |= note_size(&route->used_joint_sizes, total);
    return is_first;
}

/* NCCL shares a registered buffer with the peers at its first use. With NVLink SHARP it meets the
 * node's ranks in every call on one. */
static bool has_registered_buffer(const struct nccl_route *route, const struct nccl_batch *batch)
{
    bool found = false;
    for (int i = 0; route->registered && i < batch->part_count; i++) {
        const struct nccl_part *part = &batch->parts[i];
        if (!part->transfers)
            found |= nccl_is_registered(route, part->call->send) ||
                     nccl_is_registered(route, part->call->recv);
        for (int j = 0; part->transfers && j < part->transfers->count; j++)
            found |= nccl_is_registered(route, part->transfers->items[j].data);
    }
    return found;
}

/* ---- Tickets ---- */

static cohort_status add_spare_ticket(struct nccl_route *route)
{
    struct nccl_ticket *ticket = allocate(1, sizeof *ticket);
    if (!ticket)
        return COHORT_ERR_MEMORY;
    ticket->route = route;
    ticket->older = route->tickets;
    route->tickets = ticket;
    TRY(events_create(&ticket->event, 1));
    route->spare_tickets = ticket;
    return COHORT_OK;
}

void nccl_free_tickets(const struct nccl_route *route)
{
    for (struct nccl_ticket *ticket = route->tickets, *older = NULL; ticket; ticket = older) {
        older = ticket->older;
        events_destroy(&ticket->event, 1);
        free(ticket);
    }
}

cohort_status nccl_start(struct nccl_route *route, const struct nccl_batch *batch,
                         struct nccl_ticket **ticket)
{
    if (!route->spare_tickets)
        TRY(add_spare_ticket(route));
    *ticket = route->spare_tickets;
    route->spare_tickets = (*ticket)->next_spare;
    route->tickets_started++;
    TRY_CUDA(cudaEventRecord, (*ticket)->event, cudaStreamLegacy);
    if (is_first_use(route, batch) || has_registered_buffer(route, batch) ||
        atomic_load(&launches.queued))
        return nccl_queue_add(batch, *ticket);
    pthread_mutex_lock(&launches.lock);
    const cohort_status status = nccl_launch_ticket(batch, *ticket);
    pthread_mutex_unlock(&launches.lock);
    return status;
}

/* Tickets end in the order of their numbers. */
static void note_finished(struct nccl_route *route, uint64_t number)
{
    uint64_t seen = route->tickets_finished;
    while (seen < number && !atomic_compare_exchange_weak(&route->tickets_finished, &seen, number))
        continue;
}

void nccl_follow_tickets(struct nccl_route *route)
{
    for (const struct nccl_ticket *each = route->tickets; each; each = each->older) {
        /* Read first: the ticket may be finished and launched again meanwhile. */
        const uint64_t number = each->number;
        bool done = false;
        if (number > route->tickets_finished && event_is_done(each->event, &done) == COHORT_OK &&
            done)
            note_finished(route, number);
    }
}

struct backlog nccl_ticket_backlog(const struct nccl_route *route)
{
    const uint64_t finished = route->tickets_finished;
    return (struct backlog){finished, route->tickets_started - finished};
}

cohort_status nccl_test(struct nccl_ticket *ticket, bool *done)
{
    struct nccl_route *route = ticket->route;
    *done = false;
    if (atomic_load(&ticket->is_queued))
        return COHORT_OK;
    if (route->failure != COHORT_OK)
        return nccl_check_error(route);
    TRY(nccl_test_event(route, ticket->event, &ticket->tests, done));
    if (*done) {
        note_finished(route, ticket->number);
        nccl_queue_join_if_idle();
        ticket->next_spare = route->spare_tickets;
        route->spare_tickets = ticket;
    }
    return COHORT_OK;
}

cohort_status nccl_wait(struct nccl_ticket *ticket)
{
    for (struct wait wait = {.yields = true};;) {
        bool done = false;
        TRY(nccl_test(ticket, &done));
        if (done)
            return COHORT_OK;
        /* Nothing can abort a launch that waits for a peer, so that is left to the watchdog. */
        const cohort_status status = waiter_pause(ticket->route->site.waiter, &wait);
        if (status != COHORT_OK && !atomic_load(&ticket->is_queued))
            return status;
    }
}
