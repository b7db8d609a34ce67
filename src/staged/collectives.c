/* Stages a collective with even blocks: piece n is the same call on the nth part of every block. */
#include "staged/staging.h"

struct staged {
    struct staging *staging;
    const struct call *call;
    const enum memory_kind *kinds;
    int blocks[2];
    size_t step; /* bytes of each block in a piece */
};

static size_t piece_bytes(const struct staged *staged, size_t piece)
{
    const size_t bytes = staged->call->count * type_size(staged->call->type);
    return min_size(staged->step, bytes - min_size(bytes, piece * staged->step));
}

static cohort_status copy_piece(const struct staged *staged, enum side side, size_t piece)
{
    const size_t bytes = piece_bytes(staged, piece);
    const enum memory_kind kind = staged->kinds[side];
    char *bounce = staging_buffer(staged->staging, side, piece);
    /* Whole blocks lie side by side in both places, and need only one copy. */
    const size_t block_bytes = staged->call->count * type_size(staged->call->type);
    const bool is_whole = bytes == block_bytes;
    const int copies = is_whole && staged->blocks[side] > 1 ? 1 : staged->blocks[side];
    const size_t length = is_whole ? bytes * (size_t)staged->blocks[side] : bytes;
    for (int block = 0; bytes && block < copies; block++, bounce += bytes) {
        char *data =
            call_buffer(staged->call, side) + (size_t)block * block_bytes + piece * staged->step;
        TRY(staging_copy(staged->staging, side == SEND ? bounce : data,
                         side == SEND ? data : bounce, length, kind));
    }
    return staging_mark(staged->staging, side, piece, kind);
}

static cohort_status run_piece(const struct staged *staged, size_t piece)
{
    struct staging *staging = staged->staging;
    const size_t bytes = piece_bytes(staged, piece);
    char *send = staging_buffer(staging, SEND, piece);
    char *recv = staging_buffer(staging, RECV, piece);
    struct call call = call_on(staged->call, send, recv, bytes);
    if (shape_of(&call)->reduces)
        call.count = type_count(call.type, bytes);
    else
        call.type = COHORT_U8;
    if (call.kind == CALL_BROADCAST)
        call.send = call.recv = staged->blocks[SEND] ? send : recv;
    return host_run(staging->host, call, NULL);
}

static cohort_status run_pieces(const struct staged *staged)
{
    struct staging *staging = staged->staging;
    TRY(copy_piece(staged, SEND, 0));
    size_t piece = 0;
    for (; piece_bytes(staged, piece) > 0; piece++) {
        TRY(copy_piece(staged, SEND, piece + 1));
        TRY(staging_await(staging, SEND, piece, staged->kinds[SEND]));
        TRY(staging_await(staging, RECV, piece, staged->kinds[RECV]));
        TRY(run_piece(staged, piece));
        TRY(copy_piece(staged, RECV, piece));
    }
    return staging_await(staging, RECV, piece + 1, staged->kinds[RECV]);
}

int staging_block_count(const struct staging *staging, const struct call *call, enum side side)
{
    const struct layout *layout = staging->host->layout;
    /* A root's own block is in place already, and its buffer may be read-only. */
    if (side == RECV && shape_of(call)->root_only[SEND] && layout->rank == call->root &&
        call_is_in_place(call, layout->rank))
        return 0;
    return call_block_count(call, side, layout->rank, layout->size);
}

cohort_status staging_run(struct staging *staging, const struct call *call,
                          const enum memory_kind kinds[2])
{
    TRY(staging_follow(staging, call->when, kinds));
    if (call->kind == CALL_BARRIER) {
        TRY(staging_flush(staging, kinds[SEND]));
        return host_run(staging->host, *call, NULL);
    }
    const struct layout *layout = staging->host->layout;
    const struct call_shape *shape = shape_of(call);
    const size_t sharers = (size_t)(shape->has_block_per_rank ? layout->size : 1);
    const size_t share = max_size(BOUNCE_BYTES / sharers, LEAST_PIECE_BYTES);
    struct staged staged = {
        staging, call, kinds,
        .step = min_size(share - share % LARGEST_REDUCIBLE, call->count * type_size(call->type))};
    for (enum side side = SEND; side <= RECV; side++)
        staged.blocks[side] = staging_block_count(staging, call, side);
    TRY(staging_reserve(staging, staged.step * sharers, kinds));
    TRY(run_pieces(&staged));
    staging_release(staging);
    return COHORT_OK;
}
