#include "pmpi/host_copy.h"

#include "base/buffer.h"
#include "device/pointers.h"

#include <string.h>

static cohort_status copy_side(struct copied_side *side, bool has_input)
{
    const struct region *region = &side->region;
    const MPI_Count elements = (MPI_Count)region->block.count * region->blocks;
    const MPI_Count last = (elements - 1) * region->element.extent;
    side->first = region->element.first + (last < 0 ? last : 0);
    side->bytes = (size_t)(region->element.span + (last < 0 ? -last : last));
    if (!(side->copy = malloc(side->bytes)))
        return fail_for_memory(side->bytes);
    if (!has_input)
        return COHORT_OK;
    return pointer_copy(side->copy, region->block.base + side->first, side->bytes, side->gpu);
}

cohort_status host_copy_open(struct host_copy *copy, const struct mpi_call *given,
                             const struct translation *work, const int gpus[2])
{
    *copy = (struct host_copy){.call = *given};
    for (enum side side = SEND; side <= RECV; side++) {
        if (gpus[side] == NO_GPU || (work->is_in_place && side == in_place_side(given->kind)))
            continue;
        struct copied_side *own = &copy->sides[side];
        *own = (struct copied_side){.region = work->sides[side], .gpu = gpus[side]};
        if (work->is_in_place && work->sides[SEND].blocks > own->region.blocks)
            own->region.blocks = work->sides[SEND].blocks;
        TRY(copy_side(own, side == SEND || work->is_in_place));
        copy->call.sides[side].base = own->copy - own->first;
        if (given->kind == CALL_BROADCAST)
            copy->call.sides[other_side(side)] = copy->call.sides[side];
    }
    return COHORT_OK;
}

/* Sets the bytes of `mask` that the type covers, by unpacking ones into it. */
static cohort_status mark_covered(const struct copied_side *side, char *mask)
{
    struct region region = side->region;
    region.block.base = mask - side->first;
    const size_t bytes = (size_t)region.element.size;
    char *ones = bytes <= INT32_MAX ? malloc(bytes) : NULL;
    if (!ones)
        return fail_for_memory(bytes);
    memset(ones, 1, bytes);
    cohort_status status = COHORT_OK;
    const MPI_Count elements = (MPI_Count)region.block.count * region.blocks;
    for (MPI_Count i = 0; i < elements && status == COHORT_OK; i++) {
        int position = 0;
        status = CALL_MPI(MPI_Unpack, ones, (int)bytes, &position,
                          region.block.base + i * region.element.extent, 1, region.block.type,
                          layer.self);
    }
    free(ones);
    return status;
}

/* The gaps are not the call's to write, not even with what they held: a kernel may be at them. */
static cohort_status return_covered(const struct copied_side *side, char *device)
{
    char *mask = calloc(side->bytes + 1, 1);
    if (!mask)
        return fail_for_memory(side->bytes);
    cohort_status status = mark_covered(side, mask);
    for (size_t at = 0; at < side->bytes && status == COHORT_OK; at++) {
        const size_t run = strlen(mask + at);
        if (run > 0)
            status = pointer_copy(device + at, side->copy + at, run, side->gpu);
        at += run;
    }
    free(mask);
    return status;
}

cohort_status host_copy_return(const struct host_copy *copy)
{
    const struct copied_side *side = &copy->sides[RECV];
    if (!side->copy)
        return COHORT_OK;
    char *device = side->region.block.base + side->first;
    return side->region.element.is_dense ? pointer_copy(device, side->copy, side->bytes, side->gpu)
                                         : return_covered(side, device);
}

void host_copy_close(struct host_copy *copy)
{
    free(copy->sides[SEND].copy);
    free(copy->sides[RECV].copy);
}
