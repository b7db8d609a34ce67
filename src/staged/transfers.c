/* Stages any set of transfers through fixed memory, without deadlock.
 *
 * Each peer that this rank sends to has a lane of its own in the send slots, so a slow receiver
 * holds up nobody else. A receiver takes only pieces that have already been sent, so its two slots
 * serve all peers. The sender alone picks the size of a piece. */
#include "staged/staging.h"

#include <string.h>

/* Each piece starts with the size of its whole transfer, for the receiver to check. */
enum { HEADER_BYTES = 16 };

struct lane {
    int peer;
    int transfer; /* the current one with this peer on this side; list->count when all are done */
    size_t offset, pieces;
    size_t filled; /* bytes copied in and not yet sent */
    char *slots[2];
    MPI_Request sends[2];
};

struct traffic {
    cohort_group *group;
    const struct transfers *list;
    const enum memory_kind *kinds;
    int tag;
    struct lane *lanes[2];
    int lane_counts[2];
    size_t lane_bytes, received_pieces;
    bool has_moved;
};

static bool same_lane(const struct transfer *a, const struct transfer *b)
{
    return a->peer == b->peer && a->side == b->side;
}

static cohort_status make_lanes(struct traffic *traffic)
{
    const struct transfers *list = traffic->list;
    struct buffer *memory = &traffic->group->lanes;
    TRY(buffer_reserve(memory, 2 * (size_t)list->count * sizeof(struct lane)));
    traffic->lanes[SEND] = memory->data;
    traffic->lanes[RECV] = traffic->lanes[SEND] + list->count;
    for (int i = 0; i < list->count; i++) {
        const enum side side = list->items[i].side;
        struct lane *lanes = traffic->lanes[side];
        int lane = 0;
        while (lane < traffic->lane_counts[side] && lanes[lane].peer != list->items[i].peer)
            lane++;
        if (lane == traffic->lane_counts[side])
            lanes[traffic->lane_counts[side]++] =
                (struct lane){.peer = list->items[i].peer,
                              .transfer = i,
                              .sends = {MPI_REQUEST_NULL, MPI_REQUEST_NULL}};
    }

    const size_t senders = (size_t)traffic->lane_counts[SEND];
    traffic->lane_bytes = STAGING_SLOT_BYTES / max_size(senders, 1) & ~(size_t)(HEADER_BYTES - 1);
    if (traffic->lane_bytes <= HEADER_BYTES)
        return FAIL(COHORT_ERR_MEMORY, "%zu peers are too many to stage at once", senders);
    for (size_t lane = 0; lane < senders; lane++)
        for (size_t parity = 0; parity < 2; parity++)
            traffic->lanes[SEND][lane].slots[parity] =
                staging_slot(traffic->group, SEND, parity) + lane * traffic->lane_bytes;
    return COHORT_OK;
}

static void advance(struct traffic *traffic, struct lane *lane, size_t bytes)
{
    const struct transfers *list = traffic->list;
    const struct transfer *current = &list->items[lane->transfer];
    traffic->has_moved = true;
    lane->pieces++;
    lane->offset += bytes;
    if (lane->offset < current->bytes)
        return;
    lane->offset = 0;
    do
        lane->transfer++;
    while (lane->transfer < list->count && !same_lane(&list->items[lane->transfer], current));
}

static cohort_status fill(const struct traffic *traffic, struct lane *lane)
{
    int is_free = 0;
    TRY_MPI(MPI_Test, &lane->sends[lane->pieces % 2], &is_free, MPI_STATUS_IGNORE);
    if (!is_free || lane->transfer == traffic->list->count)
        return COHORT_OK;
    const struct transfer *transfer = &traffic->list->items[lane->transfer];
    char *slot = lane->slots[lane->pieces % 2];
    lane->filled = min_size(traffic->lane_bytes - HEADER_BYTES, transfer->bytes - lane->offset);
    memcpy(slot, &transfer->bytes, sizeof transfer->bytes);
    return staging_copy(traffic->group, slot + HEADER_BYTES, transfer->data + lane->offset,
                        lane->filled, traffic->kinds[SEND]);
}

static cohort_status send_pieces(struct traffic *traffic)
{
    struct lane *const first = traffic->lanes[SEND];
    struct lane *const end = first + traffic->lane_counts[SEND];
    bool any_filled = false;
    for (struct lane *lane = first; lane < end; lane++) {
        TRY(fill(traffic, lane));
        any_filled = any_filled || lane->filled;
    }
    if (!any_filled)
        return COHORT_OK;
    TRY(staging_mark(traffic->group, SEND, 0, traffic->kinds[SEND]));
    TRY(staging_await(traffic->group, SEND, 0, traffic->kinds[SEND]));
    for (struct lane *lane = first; lane < end; lane++) {
        if (!lane->filled)
            continue;
        TRY_MPI(MPI_Isend, lane->slots[lane->pieces % 2], (int)(HEADER_BYTES + lane->filled),
                MPI_BYTE, lane->peer, traffic->tag, traffic->group->control,
                &lane->sends[lane->pieces % 2]);
        advance(traffic, lane, lane->filled);
        lane->filled = 0;
    }
    return COHORT_OK;
}

static cohort_status receive_piece(struct traffic *traffic, struct lane *lane)
{
    cohort_group *group = traffic->group;
    const struct transfer *transfer = &traffic->list->items[lane->transfer];
    int found = 0;
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Status status;
    TRY_MPI(MPI_Improbe, transfer->peer, traffic->tag, group->control, &found, &message, &status);
    if (!found)
        return COHORT_OK;

    int length = 0;
    PMPI_Get_count(&status, MPI_BYTE, &length);
    const size_t parity = traffic->received_pieces++;
    const enum memory_kind kind = traffic->kinds[RECV];
    char *slot = staging_slot(group, RECV, parity);
    MPI_Request request = MPI_REQUEST_NULL;
    TRY(staging_await(group, RECV, parity, kind));
    TRY_MPI(MPI_Imrecv, slot, length, MPI_BYTE, &message, &request);
    TRY(waiter_complete(&group->waiter, &request));

    size_t whole = 0;
    memcpy(&whole, slot, sizeof whole);
    if (whole != transfer->bytes)
        return FAIL(COHORT_ERR_MISMATCH, "rank %d sent %zu bytes, not the %zu expected",
                    transfer->peer, whole, transfer->bytes);
    const size_t bytes = (size_t)length - HEADER_BYTES;
    TRY(staging_copy(group, transfer->data + lane->offset, slot + HEADER_BYTES, bytes, kind));
    advance(traffic, lane, bytes);
    return staging_mark(group, RECV, parity, kind);
}

/* A peer with a transfer that is not through yet, or -1. */
static int awaited_peer(const struct traffic *traffic)
{
    int peer = -1;
    for (enum side side = SEND; side <= RECV; side++)
        for (int lane = 0; lane < traffic->lane_counts[side]; lane++)
            if (traffic->lanes[side][lane].transfer < traffic->list->count)
                peer = traffic->lanes[side][lane].peer;
    return peer;
}

cohort_status staging_transfer(cohort_group *group, const struct transfers *list,
                               const enum memory_kind kinds[2], int tag)
{
    struct traffic traffic = {group, list, kinds, tag, .has_moved = false};
    struct waiter *waiter = &group->waiter;
    TRY(make_lanes(&traffic));
    for (struct wait wait = {0}; (waiter->peer = awaited_peer(&traffic)) >= 0;) {
        traffic.has_moved = false;
        TRY(send_pieces(&traffic));
        for (int lane = 0; lane < traffic.lane_counts[RECV]; lane++)
            if (traffic.lanes[RECV][lane].transfer < list->count)
                TRY(receive_piece(&traffic, &traffic.lanes[RECV][lane]));
        if (traffic.has_moved)
            waiter_note_progress(waiter);
        else
            TRY(waiter_pause_in_mpi(waiter, &wait));
    }

    for (int i = 0; i < traffic.lane_counts[SEND]; i++) {
        struct lane *lane = &traffic.lanes[SEND][i];
        waiter->peer = lane->peer;
        TRY(waiter_complete(waiter, &lane->sends[0]));
        TRY(waiter_complete(waiter, &lane->sends[1]));
    }
    TRY(pending_add_trailers(&group->messages, list, group->control, waiter));
    TRY(pending_wait(&group->messages, waiter));
    return staging_await(group, RECV, traffic.received_pieces + 1, kinds[RECV]);
}
