/* The kinds of call, and what their buffers look like. The table is in a header so that the
 * compiler can fold it away where the kind is known. */
#pragma once

#include <stdbool.h>

enum call_kind {
    CALL_NONE,
    CALL_BARRIER,
    CALL_BROADCAST,
    CALL_ALLREDUCE,
    CALL_REDUCE,
    CALL_REDUCE_SCATTER,
    CALL_SCAN,
    CALL_EXSCAN,
    CALL_ALLGATHER,
    CALL_ALLTOALL,
    CALL_GATHER,
    CALL_SCATTER,
    CALL_ALLGATHERV,
    CALL_GATHERV,
    CALL_SCATTERV,
    CALL_ALLTOALLV,
    CALL_EXCHANGE,
    CALL_SEND,
    CALL_RECV,
    CALL_SUM_EXACT,   /* its count is that of the fields; the routes see only its allreduces */
    CALL_HALO_UPDATE, /* these two count their fields, and have the halo's number for a root */
    CALL_HALO_REDUCE,
    CALL_PLAN_RUN, /* it has the plan's number for a root */
    /* No route runs these, but they are recorded, compared and watched like the others. */
    CALL_INIT,
    CALL_SPLIT,
    CALL_SELECT,
    CALL_EXPORT_ENV,
    CALL_FIND_SENDERS,
    CALL_HALO_GRID,
    CALL_HALO_MESH,
    CALL_HALO_FREE,
    CALL_PLAN_COMMIT,
    CALL_PLAN_FREE,
    CALL_MEMORY_ALLOC,
    CALL_MEMORY_FREE,
    CALL_WAIT_STREAM,
    CALL_FREE,
    CALL_FINALIZE,
    CALL_KIND_COUNT
};

enum extent { NO_BLOCK, ONE_BLOCK, BLOCK_PER_RANK, UNEVEN_BLOCKS };

/* All that checking, routing and staging need to know of a kind of call. */
struct call_shape {
    const char *name;
    unsigned char extent[2];
    bool root_only[2];
    bool reduces, in_place, is_message, has_data, is_rooted, is_uneven, has_block_per_rank;
    bool is_halo; /* collective, but it waits only for neighbours */
};

#define SHAPE(label, send, senders, recv, receivers, reducing, own_block_in_place)        \
    {                                                                                     \
        .name = (label), .extent = {send, recv}, .root_only = {senders, receivers},       \
        .reduces = (reducing), .in_place = (own_block_in_place), .has_data = true,        \
        .is_rooted = (senders) + (receivers) > 0,                                         \
        .is_uneven = ((send) == UNEVEN_BLOCKS) + ((recv) == UNEVEN_BLOCKS) > 0,           \
        .has_block_per_rank = ((send) == BLOCK_PER_RANK) + ((recv) == BLOCK_PER_RANK) > 0 \
    }

/* clang-format off */
static const struct call_shape call_shapes[CALL_KIND_COUNT] = {
    /* Name; send blocks, and on the root only? recv likewise; does it reduce? can it be in place? */
    [CALL_BROADCAST]      = SHAPE("broadcast",      ONE_BLOCK,      true,  ONE_BLOCK,      false, false, true),
    [CALL_ALLREDUCE]      = SHAPE("allreduce",      ONE_BLOCK,      false, ONE_BLOCK,      false, true,  true),
    [CALL_REDUCE]         = SHAPE("reduce",         ONE_BLOCK,      false, ONE_BLOCK,      true,  true,  true),
    [CALL_REDUCE_SCATTER] = SHAPE("reduce_scatter", BLOCK_PER_RANK, false, ONE_BLOCK,      false, true,  true),
    [CALL_SCAN]           = SHAPE("scan",           ONE_BLOCK,      false, ONE_BLOCK,      false, true,  true),
    [CALL_EXSCAN]         = SHAPE("exscan",         ONE_BLOCK,      false, ONE_BLOCK,      false, true,  true),
    [CALL_ALLGATHER]      = SHAPE("allgather",      ONE_BLOCK,      false, BLOCK_PER_RANK, false, false, true),
    [CALL_ALLTOALL]       = SHAPE("alltoall",       BLOCK_PER_RANK, false, BLOCK_PER_RANK, false, false, false),
    [CALL_GATHER]         = SHAPE("gather",         ONE_BLOCK,      false, BLOCK_PER_RANK, true,  false, true),
    [CALL_SCATTER]        = SHAPE("scatter",        BLOCK_PER_RANK, true,  ONE_BLOCK,      false, false, true),
    [CALL_ALLGATHERV]     = SHAPE("allgatherv",     ONE_BLOCK,      false, UNEVEN_BLOCKS,  false, false, true),
    [CALL_GATHERV]        = SHAPE("gatherv",        ONE_BLOCK,      false, UNEVEN_BLOCKS,  true,  false, true),
    [CALL_SCATTERV]       = SHAPE("scatterv",       UNEVEN_BLOCKS,  true,  ONE_BLOCK,      false, false, true),
    [CALL_ALLTOALLV]      = SHAPE("alltoallv",      UNEVEN_BLOCKS,  false, UNEVEN_BLOCKS,  false, false, false),
    [CALL_SUM_EXACT]      = SHAPE("sum_exact",      ONE_BLOCK,      false, ONE_BLOCK,      false, false, false),
    [CALL_EXCHANGE]       = {.name = "exchange", .is_message = true, .has_data = true},
    [CALL_SEND]           = {.name = "send", .is_message = true, .has_data = true},
    [CALL_RECV]           = {.name = "recv", .is_message = true, .has_data = true},
    [CALL_HALO_UPDATE]    = {.name = "halo_update", .is_halo = true, .has_data = true},
    [CALL_HALO_REDUCE]    = {.name = "halo_reduce", .is_halo = true, .has_data = true, .reduces = true},
    [CALL_PLAN_RUN]       = {.name = "plan_run"},
    [CALL_NONE]           = {.name = "no call"},
    [CALL_BARRIER]        = {.name = "barrier"},
    [CALL_INIT]           = {.name = "init"},
    [CALL_SPLIT]          = {.name = "group_split"},
    [CALL_SELECT]         = {.name = "group_select"},
    [CALL_EXPORT_ENV]     = {.name = "export_env"},
    [CALL_FIND_SENDERS]   = {.name = "find_senders"},
    [CALL_HALO_GRID]      = {.name = "halo_grid"},
    [CALL_HALO_MESH]      = {.name = "halo_mesh"},
    [CALL_HALO_FREE]      = {.name = "halo_free"},
    [CALL_PLAN_COMMIT]    = {.name = "plan_commit"},
    [CALL_PLAN_FREE]      = {.name = "plan_free"},
    [CALL_MEMORY_ALLOC]   = {.name = "alloc"},
    [CALL_MEMORY_FREE]    = {.name = "free"},
    [CALL_WAIT_STREAM]    = {.name = "wait_stream", .is_message = true}, /* it has no number */
    [CALL_FREE]           = {.name = "group_free"},
    [CALL_FINALIZE]       = {.name = "finalize"},
};
/* clang-format on */
#undef SHAPE
