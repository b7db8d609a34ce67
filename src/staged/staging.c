#include "staged/staging.h"

#include <string.h>

enum { STAGING_BYTES = STAGING_SLOTS * STAGING_SLOT_BYTES };

cohort_status staging_open(cohort_group *group, int ordinal)
{
    if (ordinal >= 0)
        TRY(device_open(&group->device, ordinal, STAGING_BYTES));
    group->staging = group->device ? device_staging(group->device) : malloc(STAGING_BYTES);
    return group->staging ? COHORT_OK : fail_for_memory(STAGING_BYTES);
}

void staging_close(cohort_group *group)
{
    if (!group->device)
        free(group->staging);
    /* A broken group's copies may never finish, so no other group should get its stream. */
    if (!group->broken)
        device_close(group->device);
    group->device = NULL;
    group->staging = NULL;
}

cohort_status staging_copy(cohort_group *group, void *to, const void *from, size_t bytes,
                           enum memory_kind kind)
{
    if (kind == IN_DEVICE)
        return device_copy(group->device, to, from, bytes);
    memcpy(to, from, bytes);
    return COHORT_OK;
}

static int mark_of(enum side side, size_t parity)
{
    return 2 * (int)side + (int)(parity % 2);
}

cohort_status staging_mark(cohort_group *group, enum side side, size_t parity,
                           enum memory_kind kind)
{
    return kind == IN_DEVICE ? device_mark(group->device, mark_of(side, parity)) : COHORT_OK;
}

cohort_status staging_await(cohort_group *group, enum side side, size_t parity,
                            enum memory_kind kind)
{
    return kind == IN_DEVICE ? device_await(group->device, mark_of(side, parity), &group->waiter)
                             : COHORT_OK;
}

/* ---- Even collectives: piece n is the same call on the nth part of every block ---- */

struct staged {
    cohort_group *group;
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
    char *slot = staging_slot(staged->group, side, piece);
    /* Whole blocks lie side by side in both places, and need only one copy. */
    const size_t block_bytes = staged->call->count * type_size(staged->call->type);
    const bool is_whole = bytes == block_bytes;
    const int copies = is_whole && staged->blocks[side] > 1 ? 1 : staged->blocks[side];
    const size_t length = is_whole ? bytes * (size_t)staged->blocks[side] : bytes;
    for (int block = 0; bytes && block < copies; block++, slot += bytes) {
        char *data =
            call_buffer(staged->call, side) + (size_t)block * block_bytes + piece * staged->step;
        TRY(staging_copy(staged->group, side == SEND ? slot : data, side == SEND ? data : slot,
                         length, kind));
    }
    return staging_mark(staged->group, side, piece, kind);
}

static cohort_status run_piece(const struct staged *staged, size_t piece)
{
    cohort_group *group = staged->group;
    const size_t bytes = piece_bytes(staged, piece);
    char *send = staging_slot(group, SEND, piece);
    char *recv = staging_slot(group, RECV, piece);
    struct call call = call_on(staged->call, send, recv, bytes);
    if (shape_of(&call)->reduces)
        call.count = type_count(call.type, bytes);
    else
        call.type = COHORT_U8;
    if (call.kind == CALL_BROADCAST)
        call.send = call.recv = staged->blocks[SEND] ? send : recv;
    enum route unused = ROUTE_NONE;
    return host_run(&group->host, &call, &unused);
}

static cohort_status run_even(cohort_group *group, const struct call *call,
                              const enum memory_kind kinds[2])
{
    const struct layout *layout = &group->layout;
    const struct call_shape *shape = shape_of(call);
    const size_t share =
        STAGING_SLOT_BYTES / (size_t)(shape->has_block_per_rank ? layout->size : 1);
    struct staged staged = {group, call, kinds, .step = share - share % LARGEST_REDUCIBLE};
    if (staged.step == 0)
        return FAIL(COHORT_ERR_UNSUPPORTED, "%d ranks are too many to stage", layout->size);
    for (enum side side = SEND; side <= RECV; side++)
        staged.blocks[side] = call_block_count(call, side, layout->rank, layout->size);
    /* A root's own block is in place already, and its buffer may be read-only. */
    if (shape->root_only[SEND] && staged.blocks[SEND] &&
        call_block(call, SEND, layout->rank).data == call->recv)
        staged.blocks[RECV] = 0;

    TRY(copy_piece(&staged, SEND, 0));
    size_t piece = 0;
    for (; piece_bytes(&staged, piece) > 0; piece++) {
        TRY(copy_piece(&staged, SEND, piece + 1));
        TRY(staging_await(group, SEND, piece, kinds[SEND]));
        TRY(staging_await(group, RECV, piece, kinds[RECV]));
        TRY(run_piece(&staged, piece));
        TRY(copy_piece(&staged, RECV, piece));
    }
    return staging_await(group, RECV, piece + 1, kinds[RECV]);
}

/* Only the two ends of a pair know its count, so uneven blocks travel pair by pair. */
static cohort_status run_uneven(cohort_group *group, const struct call *call,
                                const enum memory_kind kinds[2])
{
    const int rank = group->layout.rank;
    struct transfers *list = &group->device_messages;
    TRY(transfers_list(list, call, rank, group->layout.size));
    const bool has_own = call_connects(call, rank, rank) &&
                         call_block(call, SEND, rank).data != call_block(call, RECV, rank).data;
    for (enum side side = SEND; has_own && side <= RECV; side++) {
        const struct block own = call_block(call, side, rank);
        TRY(transfers_add(list, (struct transfer){own.data, own.bytes, rank, 0, side}));
    }
    return staging_transfer(group, list, kinds, TAG_STAGED_BLOCK);
}

cohort_status staging_run(cohort_group *group, const struct call *call,
                          const enum memory_kind kinds[2])
{
    if (call->kind == CALL_BARRIER) {
        enum route unused = ROUTE_NONE;
        TRY(staging_mark(group, SEND, 0, kinds[SEND]));
        TRY(staging_await(group, SEND, 0, kinds[SEND]));
        return host_run(&group->host, call, &unused);
    }
    return shape_of(call)->is_uneven ? run_uneven(group, call, kinds)
                                     : run_even(group, call, kinds);
}
