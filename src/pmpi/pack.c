#include "pmpi/pack.h"

#include "base/buffer.h"

#include <string.h>

/* Without the room on the GPU, `*gpu` becomes NO_GPU. */
static cohort_status allocate_near(void **data, size_t bytes, int *gpu)
{
    if (*gpu != NO_GPU && pointer_allocate(data, bytes, *gpu) == COHORT_OK)
        return COHORT_OK;
    *gpu = NO_GPU;
    *data = malloc(bytes);
    return *data ? COHORT_OK : fail_for_memory(bytes);
}

/* Fills `flat` from the send side, or empties it into the receive side. */
static cohort_status transfer(const struct translation *work, enum side side, char *flat, int gpu)
{
    const struct region *region = &work->sides[side];
    if (region->element.is_dense) {
        char *to = side == SEND ? flat : region->block.base;
        const char *from = side == SEND ? region->block.base : flat;
        const size_t bytes = work->block_bytes * (size_t)region->blocks;
        if (gpu != NO_GPU)
            return pointer_copy(to, from, bytes, gpu);
        memcpy(to, from, bytes);
        return COHORT_OK;
    }
    /* Among like machines, MPI packs the elements' bytes and nothing else. */
    const int bytes = (int)work->block_bytes;
    const int count = (int)region->block.count;
    for (int i = 0; i < region->blocks; i++, flat += bytes) {
        int position = 0;
        if (side == SEND)
            TRY_MPI(MPI_Pack, region_block(region, i), count, region->block.type, flat, bytes,
                    &position, layer.self);
        else
            TRY_MPI(MPI_Unpack, flat, bytes, &position, region_block(region, i), count,
                    region->block.type, layer.self);
    }
    return COHORT_OK;
}

cohort_status pack_and_run(cohort_group *group, struct translation *work, const int gpus[2])
{
    const enum side smaller = work->sides[SEND].blocks <= work->sides[RECV].blocks ? SEND : RECV;
    void *flat[2] = {NULL, NULL};
    int flat_gpus[2] = {gpus[SEND], gpus[RECV]};
    cohort_status status = COHORT_OK;
    for (enum side side = SEND; side <= RECV && status == COHORT_OK; side++)
        if (!work->sides[side].element.is_dense || (work->sides_clash && side == smaller))
            status =
                allocate_near(&flat[side], work->block_bytes * (size_t)work->sides[side].blocks,
                              &flat_gpus[side]);

    struct call call = call_on(&work->call, flat[SEND] ? flat[SEND] : work->call.send,
                               flat[RECV] ? flat[RECV] : work->call.recv, work->call.count);
    if (status == COHORT_OK && flat[SEND])
        status = transfer(work, SEND, flat[SEND], gpus[SEND]);
    if (status == COHORT_OK)
        status = run_direct(group, &call, flat_gpus);
    /* The send buffer of a scatter in place may be read-only. */
    if (status == COHORT_OK && flat[RECV] && !(work->is_in_place && call.kind == CALL_SCATTER))
        status = transfer(work, RECV, flat[RECV], gpus[RECV]);

    for (enum side side = SEND; side <= RECV; side++) {
        if (flat[side] && flat_gpus[side] != NO_GPU)
            pointer_free(flat[side], flat_gpus[side]);
        else
            free(flat[side]);
    }
    return status;
}
