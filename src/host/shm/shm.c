#include "host/shm/shm.h"

#include "base/buffer.h"

cohort_status shm_open_route(struct shm *shm, const struct window *window, int rank,
                             const struct locality *localities, struct waiter *waiter)
{
    const int size = window->parts;
    shm->channel =
        (struct channel){.window = *window, .rank = rank, .size = size, .waiter = waiter};
    shm->inputs = allocate((size_t)size, sizeof *shm->inputs);
    return shm->inputs ? tree_make(&shm->tree, rank, size, localities) : COHORT_ERR_MEMORY;
}

void shm_close_route(struct shm *shm)
{
    free((void *)shm->inputs);
    shm->inputs = NULL;
}

bool shm_copy_alone(struct shm *shm, const struct call *call, size_t offset, size_t bytes)
{
    (void)shm;
    if (bytes && call->kind != CALL_EXSCAN)
        call_copy_own_block(call, 0, offset, bytes);
    return true;
}
