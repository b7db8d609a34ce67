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

size_t shm_reserve_step(struct shm *shm, const struct call *call, const struct shm_plan *plan)
{
    if (!channel_reserve(&shm->channel, plan->post))
        return 0;
    const size_t capacity = shm->channel.capacity;
    return plan->post <= capacity ? plan->step : shm_step_within(shm, call, capacity);
}

/* Where data flows one way, its readers can start as soon as a first short step is posted. */
static size_t pipelined_step(const struct shm *shm, const struct call *call, size_t longest)
{
    enum { STEPS = 8 };
    const bool is_one_way =
        shape_of(call)->is_rooted || call->kind == CALL_SCAN || call->kind == CALL_EXSCAN;
    const size_t wanted = max_size(longest / STEPS, shm->thresholds->pipeline);
    return is_one_way ? min_size(longest, wanted / LINE_BYTES * LINE_BYTES) : longest;
}

void shm_plan_steps(struct shm_plan *plan, const struct shm *shm, const struct call *call)
{
    if (call->kind == CALL_ALLTOALL && shm->channel.size > 2 && plan->post > CHUNK_BYTES) {
        plan->algorithm = shm_alltoall_in_pieces;
        plan->post = CHUNK_BYTES;
        return;
    }
    plan->step = pipelined_step(shm, call, plan->longest);
    if (shm_post_bytes(shm, call, plan->step) > CHUNK_BYTES)
        plan->step = shm_step_bytes(shm, call);
    plan->post = shm_post_bytes(shm, call, plan->step);
}

cohort_status shm_run(struct shm *shm, const struct call *call)
{
    if (shm->channel.size == 1) {
        if (call->count && call->kind != CALL_EXSCAN)
            call_copy_own_block(call, 0, 0, SIZE_MAX);
        return COHORT_OK;
    }
    struct shm_plan plan;
    shm_plan(&plan, shm, call, call->count * type_size(call->type));
    return shm_run_plan(shm, call, &plan);
}
