#include "base/call.h"

#include <string.h>

const char *const route_names[ROUTE_COUNT] = {"", "nccl", "shm", "mpi", "staged"};

enum { ALL, ROOT };
#define SHAPE(label, send, senders, recv, receivers, reducing, own_block_in_place)  \
    {                                                                               \
        .name = (label), .extent = {send, recv}, .root_only = {senders, receivers}, \
        .reduces = (reducing), .in_place = (own_block_in_place), .has_data = true,  \
        .is_rooted = (senders) + (receivers) > 0,                                   \
        .is_uneven = ((send) == UNEVEN_BLOCKS) + ((recv) == UNEVEN_BLOCKS) > 0      \
    }

/* clang-format off */
const struct call_shape call_shapes[CALL_KIND_COUNT] = {
    /*                                              send           on    recv           on   reduces in place */
    [CALL_BROADCAST]      = SHAPE("broadcast",      ONE_BLOCK,      ROOT, ONE_BLOCK,      ALL,  false, true),
    [CALL_ALLREDUCE]      = SHAPE("allreduce",      ONE_BLOCK,      ALL,  ONE_BLOCK,      ALL,  true,  true),
    [CALL_REDUCE]         = SHAPE("reduce",         ONE_BLOCK,      ALL,  ONE_BLOCK,      ROOT, true,  true),
    [CALL_REDUCE_SCATTER] = SHAPE("reduce_scatter", BLOCK_PER_RANK, ALL,  ONE_BLOCK,      ALL,  true,  true),
    [CALL_SCAN]           = SHAPE("scan",           ONE_BLOCK,      ALL,  ONE_BLOCK,      ALL,  true,  true),
    [CALL_EXSCAN]         = SHAPE("exscan",         ONE_BLOCK,      ALL,  ONE_BLOCK,      ALL,  true,  true),
    [CALL_ALLGATHER]      = SHAPE("allgather",      ONE_BLOCK,      ALL,  BLOCK_PER_RANK, ALL,  false, true),
    [CALL_ALLTOALL]       = SHAPE("alltoall",       BLOCK_PER_RANK, ALL,  BLOCK_PER_RANK, ALL,  false, false),
    [CALL_GATHER]         = SHAPE("gather",         ONE_BLOCK,      ALL,  BLOCK_PER_RANK, ROOT, false, true),
    [CALL_SCATTER]        = SHAPE("scatter",        BLOCK_PER_RANK, ROOT, ONE_BLOCK,      ALL,  false, true),
    [CALL_ALLGATHERV]     = SHAPE("allgatherv",     ONE_BLOCK,      ALL,  UNEVEN_BLOCKS,  ALL,  false, true),
    [CALL_GATHERV]        = SHAPE("gatherv",        ONE_BLOCK,      ALL,  UNEVEN_BLOCKS,  ROOT, false, true),
    [CALL_SCATTERV]       = SHAPE("scatterv",       UNEVEN_BLOCKS,  ROOT, ONE_BLOCK,      ALL,  false, true),
    [CALL_ALLTOALLV]      = SHAPE("alltoallv",      UNEVEN_BLOCKS,  ALL,  UNEVEN_BLOCKS,  ALL,  false, false),
    [CALL_SUM_EXACT]      = SHAPE("sum_exact",      ONE_BLOCK,      ALL,  ONE_BLOCK,      ALL,  false, false),
    [CALL_EXCHANGE]       = {.name = "exchange", .is_message = true, .has_data = true},
    [CALL_SEND]           = {.name = "send", .is_message = true, .has_data = true},
    [CALL_RECV]           = {.name = "recv", .is_message = true, .has_data = true},
    [CALL_NONE]           = {.name = "no call"},
    [CALL_BARRIER]        = {.name = "barrier"},
    [CALL_INIT]           = {.name = "init"},
    [CALL_SPLIT]          = {.name = "group_split"},
    [CALL_SELECT]         = {.name = "group_select"},
    [CALL_EXPORT_ENV]     = {.name = "export_env"},
    [CALL_FREE]           = {.name = "group_free"},
    [CALL_FINALIZE]       = {.name = "finalize"},
};
/* clang-format on */

void call_copy_own_block(const struct call *call, int rank, size_t offset, size_t bytes)
{
    if (!call_connects(call, rank, rank))
        return;
    const struct block from = block_part(call_block(call, SEND, rank), offset, bytes);
    const struct block to = block_part(call_block(call, RECV, rank), offset, bytes);
    if (from.data && to.data && from.data != to.data)
        memcpy(to.data, from.data, to.bytes);
}

size_t call_side_count(const struct call *call, enum side side, int rank, int size)
{
    size_t count = 0;
    const int blocks = call_block_count(call, side, rank, size);
    if (shape_of(call)->is_message) {
        for (int i = 0; i < call->messages->counts[side]; i++)
            if (!message_is_skipped(call_message(call, side, i)))
                count += call_message(call, side, i).count;
    } else if (shape_of(call)->extent[side] == UNEVEN_BLOCKS) {
        for (int peer = 0; peer < blocks; peer++)
            count += call->uneven->counts[side][peer];
    } else {
        count = (size_t)blocks * call->count;
    }
    return count;
}

size_t call_bytes(const struct call *call, int rank, int size)
{
    return type_size(call->type) * max_size(call_side_count(call, SEND, rank, size),
                                            call_side_count(call, RECV, rank, size));
}

void *call_first_byte(const struct call *call, enum side side, int rank, int size)
{
    const int blocks = call_block_count(call, side, rank, size);
    char *data = NULL;
    for (int peer = 0; peer < blocks && !data; peer++)
        data = call_block(call, side, peer).data;
    return data;
}
