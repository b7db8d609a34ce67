#include "host/shm/shm.h"

#include "base/buffer.h"

cohort_status shm_open_route(struct shm *shm, const struct window *window, int rank,
                             const struct locality *localities, const struct thresholds *thresholds,
                             struct waiter *waiter)
{
    const int size = window->parts;
    shm->channel = (struct channel){
        .window = *window, .rank = rank, .size = size, .capacity = CHUNK_BYTES, .waiter = waiter};
    shm->thresholds = thresholds;
    shm->inputs = allocate((size_t)size, sizeof *shm->inputs);
    return shm->inputs ? tree_make(&shm->tree, rank, size, localities) : COHORT_ERR_MEMORY;
}

void shm_close_route(struct shm *shm)
{
    free((void *)shm->inputs);
    shm->inputs = NULL;
}

size_t shm_least_capacity(int size)
{
    return channel_capacity_for((size_t)(size - 1) * LARGEST_REDUCIBLE);
}

size_t shm_reserve_step(struct shm *shm, const struct call *call, struct shm_plan plan)
{
    const size_t bytes = shm_post_bytes(shm, call, &plan);
    if (!channel_reserve(&shm->channel, bytes))
        return 0;
    const size_t capacity = shm->channel.capacity;
    return bytes <= capacity ? plan.step
                             : min_size(plan.step, shm_step_within(shm, call, capacity));
}

bool shm_copy_alone(struct shm *shm, const struct call *call, size_t offset, size_t bytes)
{
    (void)shm;
    if (bytes && call->kind != CALL_EXSCAN)
        call_copy_own_block(call, 0, offset, bytes);
    return true;
}
