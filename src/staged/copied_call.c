/* Gives a call host copies of its sides that lie on the device, with their blocks packed. */
#include "staged/staging.h"

static cohort_status copy_blocks(struct staging *staging, const struct call *call,
                                 const struct copied_call *copy, enum side side)
{
    for (int peer = 0; peer < staging_block_count(staging, call, side); peer++) {
        const struct block own = call_block(call, side, peer);
        char *copied = call_block(&copy->call, side, peer).data;
        TRY(staging_copy_now(staging, side, side == SEND ? copied : own.data,
                             side == SEND ? own.data : copied, own.bytes, IN_DEVICE));
    }
    return COHORT_OK;
}

static cohort_status make_room(struct copied_call *copy, const struct layout *layout,
                               enum side side)
{
    const struct call *call = &copy->call;
    const size_t bytes =
        call_side_count(call, side, layout->rank, layout->size) * type_size(call->type);
    if (!(copy->sides[side] = allocate(bytes, 1)))
        return COHORT_ERR_MEMORY;
    if (side == SEND)
        copy->call.send = copy->sides[side];
    else
        copy->call.recv = copy->sides[side];
    if (shape_of(call)->extent[side] != UNEVEN_BLOCKS)
        return COHORT_OK;
    size_t *offsets = allocate((size_t)layout->size, sizeof *offsets);
    copy->uneven.offsets[side] = copy->offsets[side] = offsets;
    for (int peer = 1; offsets && peer < layout->size; peer++)
        offsets[peer] = offsets[peer - 1] + copy->uneven.counts[side][peer - 1];
    return offsets ? COHORT_OK : COHORT_ERR_MEMORY;
}

cohort_status staging_load_copy(struct staging *staging, const struct call *call,
                                const enum memory_kind kinds[2], struct copied_call *copy)
{
    *copy = (struct copied_call){*call, *call->uneven, .sides = {NULL}};
    copy->call.uneven = &copy->uneven;
    for (enum side side = SEND; side <= RECV; side++)
        if (kinds[side] == IN_DEVICE)
            TRY(make_room(copy, staging->host->layout, side));
    TRY(staging_follow(staging, call->when, kinds));
    return copy->sides[SEND] ? copy_blocks(staging, call, copy, SEND) : COHORT_OK;
}

cohort_status staging_store_copy(struct staging *staging, const struct call *call,
                                 const struct copied_call *copy)
{
    return copy->sides[RECV] ? copy_blocks(staging, call, copy, RECV) : COHORT_OK;
}

void staging_free_copy(struct copied_call *copy)
{
    for (enum side side = SEND; side <= RECV; side++) {
        free(copy->sides[side]);
        free(copy->offsets[side]);
    }
}
