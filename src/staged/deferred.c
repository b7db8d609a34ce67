/* Stages a deferred call. Its peers must be able to finish while this rank is elsewhere, so the
 * start copies all that is sent to the host, and gives a host route all of the call. The host copy
 * is not pinned, since pinning memory waits for every kernel on the GPU. */
#include "host/run.h"
#include "staged/staging.h"

#include <string.h>

/* A part of the host copy that goes to the caller's buffer once it has come. */
struct delivery {
    struct transfer transfer; /* the whole of it, in the caller's buffer */
    size_t offset, bytes;
    char *from;
    struct posted posted; /* of a piece, which has its header before `from` */
};

struct staged_call {
    struct staging *staging;
    enum memory_kind kinds[2];
    bool is_busy;
    struct buffer copy, deliveries;
    size_t delivery_count, delivered;
    struct pending pending;
    struct call call; /* an even collective on the host copy, or CALL_NONE */
    struct host_plan plan;
    struct staged_call *older, *next_spare;
};

/* ---- The host copy ---- */

static cohort_status copy_side(const struct staged_call *staged, enum side side, char *to,
                               const char *from, size_t bytes)
{
    return staging_copy_now(staged->staging, side, to, from, bytes, staged->kinds[side]);
}

static cohort_status add_delivery(struct staged_call *staged, struct delivery delivery)
{
    TRY(buffer_reserve(&staged->deliveries, (staged->delivery_count + 1) * sizeof delivery));
    ((struct delivery *)staged->deliveries.data)[staged->delivery_count++] = delivery;
    return COHORT_OK;
}

static cohort_status begin(struct staging *staging, const enum memory_kind kinds[2], size_t bytes,
                           struct staged_call **staged)
{
    struct staged_call *taken = staging->spare_calls;
    if (taken) {
        staging->spare_calls = taken->next_spare;
    } else if ((taken = allocate(1, sizeof *taken))) {
        *taken = (struct staged_call){staging, .older = staging->calls};
        staging->calls = taken;
    } else {
        return COHORT_ERR_MEMORY;
    }
    memcpy(taken->kinds, kinds, sizeof taken->kinds);
    taken->is_busy = true;
    taken->delivery_count = taken->delivered = 0;
    taken->call.kind = CALL_NONE;
    *staged = taken;
    TRY(buffer_reserve(&taken->copy, bytes));
    return staging_follow(staging, (cohort_when){WHEN_LATER, NULL}, kinds);
}

static void end(struct staged_call *staged)
{
    buffer_trim(&staged->copy, MAX_KEPT_BYTES);
    buffer_trim(&staged->deliveries, KEPT_ENTRIES * sizeof(struct delivery));
    staged->is_busy = false;
    staged->next_spare = staged->staging->spare_calls;
    staged->staging->spare_calls = staged;
}

void staging_free_calls(struct staging *staging)
{
    for (struct staged_call *staged = staging->calls, *older = NULL; staged; staged = older) {
        older = staged->older;
        /* After a failure MPI may still use it. */
        if (!staged->is_busy)
            buffer_free(&staged->copy);
        buffer_free(&staged->deliveries);
        pending_free(&staged->pending);
        free(staged);
    }
}

/* ---- Even collectives ---- */

cohort_status staging_start(struct staging *staging, const struct call *call,
                            const enum memory_kind kinds[2], struct staged_call **started)
{
    enum { ALIGNMENT = 64 };
    const size_t block = call->count * type_size(call->type);
    const size_t sent = block * (size_t)staging_block_count(staging, call, SEND);
    const size_t received = block * (size_t)staging_block_count(staging, call, RECV);
    const size_t recv_start = (sent + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    TRY(begin(staging, kinds, recv_start + max_size(received, block), started));

    struct staged_call *staged = *started;
    char *send = staged->copy.data, *recv = send + recv_start;
    TRY(copy_side(staged, SEND, send, call->send, sent));
    TRY(add_delivery(staged,
                     (struct delivery){{.data = call->recv}, .bytes = received, .from = recv}));
    staged->call = call_on(call, sent ? send : NULL, recv, call->count);
    if (call->kind == CALL_BROADCAST)
        staged->call.send = staged->call.recv = send;
    host_plan(&staged->plan, staging->host, &staged->call);
    return host_start(staging->host, &staged->call, &staged->plan, &staged->pending);
}

static cohort_status test_collective(struct staged_call *staged, bool *done)
{
    TRY(host_test(staged->staging->host, &staged->plan, &staged->pending, done));
    if (!*done)
        return COHORT_OK;
    if (shape_of(&staged->call)->reduces)
        host_finish_reduction(&staged->call, &staged->plan, &staged->pending);
    const struct delivery *all = staged->deliveries.data;
    return copy_side(staged, RECV, all->transfer.data, all->from, all->bytes);
}

/* ---- Transfers, in the pieces that staged/transfers.c gives a message ---- */

enum { PIECE_DATA_BYTES = MESSAGE_PIECE_BYTES - PIECE_HEADER_BYTES };

/* Moves `*room` past the pieces. */
static cohort_status post_pieces(struct staged_call *staged, const struct transfer *transfer,
                                 int tag, char **room)
{
    for (size_t offset = 0; offset < transfer->bytes; offset += PIECE_DATA_BYTES) {
        struct delivery part = {*transfer, offset,
                                min_size(PIECE_DATA_BYTES, transfer->bytes - offset),
                                .from = *room + PIECE_HEADER_BYTES};
        const struct transfer piece = {*room, PIECE_HEADER_BYTES + part.bytes, transfer->peer,
                                       .side = transfer->side};
        *room += piece.bytes;
        piece_write_header(piece.data, transfer);
        if (transfer->side == SEND)
            TRY(copy_side(staged, SEND, part.from, transfer->data + offset, part.bytes));
        TRY(pending_post_one(&staged->pending, &piece, MPI_PIECE_BYTES, tag, staged->staging->comm,
                             &part.posted));
        if (transfer->side == RECV)
            TRY(add_delivery(staged, part));
    }
    return COHORT_OK;
}

cohort_status staging_start_transfers(struct staging *staging, const struct transfers *list,
                                      const enum memory_kind kinds[2], int tag,
                                      struct staged_call **started)
{
    size_t bytes = 0;
    for (int i = 0; i < list->count; i++)
        bytes += list->items[i].bytes +
                 (list->items[i].bytes / PIECE_DATA_BYTES + 1) * PIECE_HEADER_BYTES;
    TRY(begin(staging, kinds, bytes, started));
    char *room = (*started)->copy.data;
    for (int i = 0; i < list->count; i++)
        TRY(post_pieces(*started, &list->items[i], tag, &room));
    return pending_add_trailers(&(*started)->pending, list, staging->comm, staging->waiter);
}

static cohort_status test_piece(struct staged_call *staged, struct delivery *part, bool *done)
{
    const struct transfer *transfer = &part->transfer;
    const cohort_status status =
        pending_test_some(&staged->pending, &part->posted, staged->staging->waiter, done);
    if (status == COHORT_ERR_MISMATCH || (status == COHORT_OK && *done))
        TRY(piece_check_header(part->from - PIECE_HEADER_BYTES, transfer));
    /* MPI need not deliver any of a piece that is too long. */
    if (status == COHORT_ERR_MISMATCH)
        return fail_for_excess(transfer->peer, transfer->bytes);
    return status;
}

static cohort_status test_transfers(struct staged_call *staged, bool *done)
{
    struct waiter *waiter = staged->staging->waiter;
    for (; staged->delivered < staged->delivery_count; staged->delivered++) {
        struct delivery *part = (struct delivery *)staged->deliveries.data + staged->delivered;
        waiter->peer = part->transfer.peer;
        TRY(test_piece(staged, part, done));
        if (!*done)
            return COHORT_OK;
        TRY(copy_side(staged, RECV, part->transfer.data + part->offset, part->from, part->bytes));
    }
    return pending_test(&staged->pending, waiter, done);
}

cohort_status staging_test(struct staged_call *staged, bool *done)
{
    TRY(staged->call.kind == CALL_NONE ? test_transfers(staged, done)
                                       : test_collective(staged, done));
    if (*done)
        end(staged);
    return COHORT_OK;
}
