/* Stages any set of transfers, without deadlock.
 *
 * Each peer that this rank sends to has a lane of its own in the bounce buffers, so a slow receiver
 * holds up nobody else. A receiver takes only pieces that have already been sent, so its two
 * buffers serve all peers. The sender alone picks the size of a piece, except of a message's. */
#include "staged/staging.h"

#include <string.h>

/* The transfers with one peer on one side. */
struct lane {
    int peer;
    const struct transfer *current, *end;
    size_t offset, pieces;
    size_t start, room; /* of a sender's part of each bounce buffer */
    size_t filled;      /* bytes copied in and not yet sent */
    MPI_Request sends[2];
};

struct traffic {
    struct staging *staging;
    const enum memory_kind *kinds;
    int tag;
    struct lane *lanes[2];
    int lane_counts[2], unfinished[2]; /* the unfinished lanes come first */
    size_t received_pieces;
    bool has_moved;
};

void piece_write_header(char *piece, const struct transfer *transfer)
{
    memset(piece, 0, PIECE_HEADER_BYTES);
    memcpy(piece, &transfer->bytes, sizeof transfer->bytes);
}

cohort_status piece_check_header(const char *piece, const struct transfer *transfer)
{
    size_t whole = 0;
    memcpy(&whole, piece, sizeof whole);
    if (whole != transfer->bytes)
        return fail_for_size(transfer->peer, whole, transfer->bytes);
    return COHORT_OK;
}

static size_t longest_piece(const struct traffic *traffic)
{
    return traffic->tag == TAG_STAGED_MESSAGE
               ? MESSAGE_PIECE_BYTES
               : max_size(BOUNCE_BYTES / (size_t)traffic->lane_counts[SEND], LEAST_PIECE_BYTES);
}

static cohort_status make_lanes(struct traffic *traffic, struct transfers *list)
{
    struct buffer *memory = &traffic->staging->lanes;
    TRY(buffer_reserve(memory, (size_t)list->count * sizeof(struct lane)));
    transfers_sort_by_peer(list);
    struct lane *const lanes = memory->data;
    for (int i = 0, count = 0; i < list->count; i++) {
        const struct transfer *transfer = &list->items[i];
        if (i == 0 || transfer->peer != transfer[-1].peer || transfer->side != transfer[-1].side) {
            lanes[count++] = (struct lane){transfer->peer, transfer,
                                           .sends = {MPI_REQUEST_NULL, MPI_REQUEST_NULL}};
            traffic->unfinished[transfer->side] = ++traffic->lane_counts[transfer->side];
        }
        lanes[count - 1].end = transfer + 1;
        lanes[count - 1].room =
            max_size(lanes[count - 1].room, PIECE_HEADER_BYTES + transfer->bytes);
    }
    const size_t senders = (size_t)traffic->lane_counts[SEND];
    traffic->lanes[SEND] = lanes;
    traffic->lanes[RECV] = lanes + senders;

    size_t total = 0;
    for (struct lane *lane = lanes; lane < lanes + senders; total += lane++->room) {
        lane->start = total;
        lane->room = min_size(lane->room, longest_piece(traffic));
    }
    return staging_reserve(traffic->staging, total, traffic->kinds);
}

static void advance(struct traffic *traffic, struct lane *lane, size_t bytes)
{
    traffic->has_moved = true;
    lane->pieces++;
    lane->offset += bytes;
    if (lane->offset == lane->current->bytes) {
        lane->offset = 0;
        lane->current++;
    }
}

static void set_finished_aside(struct traffic *traffic, enum side side)
{
    struct lane *lanes = traffic->lanes[side];
    for (int i = traffic->unfinished[side]; i-- > 0;) {
        if (lanes[i].current < lanes[i].end)
            continue;
        const struct lane finished = lanes[i];
        lanes[i] = lanes[--traffic->unfinished[side]];
        lanes[traffic->unfinished[side]] = finished;
    }
}

static char *next_piece(const struct traffic *traffic, const struct lane *lane)
{
    return staging_buffer(traffic->staging, SEND, lane->pieces) + lane->start;
}

static cohort_status fill(const struct traffic *traffic, struct lane *lane)
{
    int is_free = 0;
    TRY_MPI(MPI_Test, &lane->sends[lane->pieces % 2], &is_free, MPI_STATUS_IGNORE);
    if (!is_free)
        return COHORT_OK;
    const struct transfer *transfer = lane->current;
    char *piece = next_piece(traffic, lane);
    lane->filled = min_size(lane->room - PIECE_HEADER_BYTES, transfer->bytes - lane->offset);
    piece_write_header(piece, transfer);
    return staging_copy(traffic->staging, piece + PIECE_HEADER_BYTES, transfer->data + lane->offset,
                        lane->filled, traffic->kinds[SEND]);
}

static cohort_status send_pieces(struct traffic *traffic)
{
    struct lane *const first = traffic->lanes[SEND];
    struct lane *const end = first + traffic->unfinished[SEND];
    bool any_filled = false;
    for (struct lane *lane = first; lane < end; lane++) {
        TRY(fill(traffic, lane));
        any_filled = any_filled || lane->filled;
    }
    if (any_filled)
        TRY(staging_flush(traffic->staging, traffic->kinds[SEND]));
    for (struct lane *lane = first; lane < end; lane++) {
        if (!lane->filled)
            continue;
        TRY_MPI(MPI_Isend, next_piece(traffic, lane), (int)(PIECE_HEADER_BYTES + lane->filled),
                MPI_BYTE, lane->peer, traffic->tag, traffic->staging->comm,
                &lane->sends[lane->pieces % 2]);
        advance(traffic, lane, lane->filled);
        lane->filled = 0;
    }
    return COHORT_OK;
}

static cohort_status receive_piece(struct traffic *traffic, struct lane *lane)
{
    struct staging *staging = traffic->staging;
    const struct transfer *transfer = lane->current;
    int found = 0;
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Status status;
    TRY_MPI(MPI_Improbe, lane->peer, traffic->tag, staging->comm, &found, &message, &status);
    if (!found)
        return COHORT_OK;

    int length = 0;
    PMPI_Get_count(&status, MPI_BYTE, &length);
    const size_t parity = traffic->received_pieces++;
    const enum memory_kind kind = traffic->kinds[RECV];
    char *piece = staging_buffer(staging, RECV, parity);
    MPI_Request request = MPI_REQUEST_NULL;
    TRY(staging_await(staging, RECV, parity, kind));
    TRY_MPI(MPI_Imrecv, piece, length, MPI_BYTE, &message, &request);
    TRY(waiter_complete(staging->waiter, &request));

    TRY(piece_check_header(piece, transfer));
    const size_t bytes = (size_t)length - PIECE_HEADER_BYTES;
    TRY(staging_copy(staging, transfer->data + lane->offset, piece + PIECE_HEADER_BYTES, bytes,
                     kind));
    advance(traffic, lane, bytes);
    return staging_mark(staging, RECV, parity, kind);
}

cohort_status staging_transfer(struct staging *staging, struct transfers *list,
                               const enum memory_kind kinds[2], int tag)
{
    struct traffic traffic = {staging, kinds, tag, .has_moved = false};
    struct waiter *waiter = staging->waiter;
    TRY(make_lanes(&traffic, list));
    for (struct wait wait = {0}; traffic.unfinished[SEND] || traffic.unfinished[RECV];) {
        waiter->peer = traffic.lanes[traffic.unfinished[RECV] ? RECV : SEND]->peer;
        traffic.has_moved = false;
        TRY(send_pieces(&traffic));
        for (int lane = 0; lane < traffic.unfinished[RECV]; lane++)
            TRY(receive_piece(&traffic, &traffic.lanes[RECV][lane]));
        set_finished_aside(&traffic, SEND);
        set_finished_aside(&traffic, RECV);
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
    waiter->peer = -1;
    TRY(staging_await(staging, RECV, traffic.received_pieces + 1, kinds[RECV]));
    buffer_trim(&staging->lanes, KEPT_ENTRIES * sizeof(struct lane));
    staging_release(staging);
    return COHORT_OK;
}
