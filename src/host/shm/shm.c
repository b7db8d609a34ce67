#include "host/shm/shm.h"

#include "base/buffer.h"

#include <string.h>

typedef bool algorithm(struct shm *shm, const struct call *call, size_t offset, size_t bytes);

cohort_status shm_open_route(struct shm *shm, const struct window *window, int rank,
                             const struct locality *localities, struct waiter *waiter)
{
    const int size = window->parts;
    shm->channel =
        (struct channel){.window = *window, .rank = rank, .size = size, .waiter = waiter};
    shm->inputs = calloc((size_t)size, sizeof *shm->inputs);
    if (!shm->inputs)
        return fail_for_memory((size_t)size * sizeof *shm->inputs);
    return tree_make(&shm->tree, rank, size, localities);
}

void shm_close_route(struct shm *shm)
{
    free((void *)shm->inputs);
    shm->inputs = NULL;
}

/* The tree takes half the hops, but its tops read every other top's whole buffer. */
static bool suits_tree(const struct shm *shm, size_t bytes)
{
    const int size = shm->channel.size;
    return size == 2 || bytes <= (size <= 4 ? 8192U : 1024U);
}

bool shm_combines_at_once(const struct shm *shm, const struct call *call)
{
    if (call->kind == CALL_SCAN || call->kind == CALL_EXSCAN)
        return false;
    return call->kind == CALL_REDUCE_SCATTER || shm->channel.size <= MAX_TOPS ||
           !suits_tree(shm, call->count * type_size(call->type));
}

size_t shm_agree_on_longest_block(struct shm *shm, const struct call *call)
{
    const struct channel *channel = &shm->channel;
    const enum side side = shape_of(call)->extent[RECV] == UNEVEN_BLOCKS ? RECV : SEND;
    uint64_t longest = 0;
    for (int peer = call_block_count(call, side, channel->rank, channel->size); peer-- > 0;)
        longest = max_size(longest, call->uneven->counts[side][peer]);
    if (call->kind == CALL_ALLGATHERV || channel->size == 1)
        return longest * type_size(call->type);

    /* A scatter's root knows every count, and so need not wait. */
    const bool root_tells = call->kind == CALL_SCATTERV;
    const struct call agree = {.kind = root_tells ? CALL_BROADCAST : CALL_ALLREDUCE,
                               .type = COHORT_U64,
                               .op = COHORT_MAX,
                               .root = call->root,
                               .send = &longest,
                               .recv = &longest,
                               .count = 1};
    if (!(root_tells ? shm_move_blocks : shm_reduce_by_tree)(shm, &agree, 0, sizeof longest))
        return 0;
    return longest * type_size(call->type);
}

static algorithm *algorithm_for(const struct shm *shm, const struct call *call, size_t bytes)
{
    switch (call->kind) {
    case CALL_ALLREDUCE:
    case CALL_REDUCE:
        return suits_tree(shm, bytes) ? shm_reduce_by_tree : shm_reduce_by_slices;
    case CALL_REDUCE_SCATTER:
        return shm_reduce_blocks;
    case CALL_SCAN:
    case CALL_EXSCAN:
        return shm_scan;
    default:
        return shm_move_blocks;
    }
}

size_t shm_step_bytes(const struct shm *shm, const struct call *call)
{
    const bool is_one = shape_of(call)->extent[SEND] == ONE_BLOCK;
    const size_t share = is_one ? CHUNK_BYTES : CHUNK_BYTES / (size_t)(shm->channel.size - 1);
    const size_t grain = share >= LINE_BYTES ? LINE_BYTES : LARGEST_REDUCIBLE;
    return (share & ~(grain - 1)) - shm_header_bytes(call);
}

cohort_status shm_run_blocks(struct shm *shm, const struct call *call, size_t longest)
{
    struct channel *channel = &shm->channel;
    if (channel->size == 1) {
        if (call->kind != CALL_EXSCAN)
            call_copy_own_block(call, 0, 0, SIZE_MAX);
        return COHORT_OK;
    }
    if (call->kind == CALL_BARRIER) {
        shm_reduce_by_tree(shm, call, 0, 0);
        return channel->status;
    }

    algorithm *const run = algorithm_for(shm, call, longest);
    const size_t step = longest <= LARGEST_REDUCIBLE ? longest : shm_step_bytes(shm, call);
    for (size_t offset = 0; offset < longest; offset += step)
        if (!run(shm, call, offset, min_size(step, longest - offset)))
            break;
    return channel->status;
}
