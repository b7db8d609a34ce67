#include "pmpi/intercept.h"

#include "pmpi/host_copy.h"

int intercept_forward_in_group(const struct mpi_call *given, cohort_group *group)
{
    const cohort_status status = internal_begin_external(group, given->kind);
    if (status != COHORT_OK)
        return layer_fail(given->comm, status);
    const int code = mpi_call_forward(given);
    internal_end_external(group, given->kind, code == MPI_SUCCESS);
    return code;
}

/* ---- Device buffers ---- */

static int run_on_host_copies(const struct mpi_call *given, const struct comm_state *state,
                              struct translation *work, enum reason reason, const int gpus[2])
{
    struct host_copy copy;
    int code = MPI_SUCCESS;
    cohort_status status = host_copy_open(&copy, given, work, gpus);
    if (status == COHORT_OK && reason == REASON_NONE)
        reason = translate_buffers(given->kind, work, &copy.call, state->rank, state->size);
    if (status == COHORT_OK)
        code = reason ? intercept_forward(&copy.call, state, reason)
                      : intercept_route(state, work, (const int[]){NO_GPU, NO_GPU});
    if (status == COHORT_OK && code == MPI_SUCCESS)
        status = host_copy_return(&copy);
    host_copy_close(&copy);
    return status == COHORT_OK ? code : layer_fail(given->comm, status);
}

/* A group works on the GPU of the first device buffer that it is given. */
static bool group_can_take(struct cached_group *entry, const struct translation *work,
                           const int gpus[2])
{
    for (enum side side = SEND; side <= RECV; side++) {
        if (gpus[side] == NO_GPU)
            continue;
        if (entry->gpu == NO_GPU && internal_use_gpu(entry->group, gpus[side]) == COHORT_OK)
            entry->gpu = gpus[side];
        if (gpus[side] != entry->gpu || !work->sides[side].element.is_dense)
            return false;
    }
    return true;
}

int intercept_on_device(const struct mpi_call *given, const struct comm_state *state,
                        struct translation *work, enum reason reason, const int gpus[2])
{
    /* NCCL needs one launch order on every rank, which threads do not keep. So a process offers its
     * device buffers to one call at a time, and a call reaches NCCL only if all its ranks do. */
    static atomic_flag is_offering = ATOMIC_FLAG_INIT;
    const cohort_status status = pointers_load_runtime();
    if (status != COHORT_OK)
        return layer_fail(given->comm, status);
    if (reason || !group_can_take(state->cached, work, gpus) ||
        atomic_flag_test_and_set(&is_offering))
        return run_on_host_copies(given, state, work, reason, gpus);
    const int code = intercept_route(state, work, gpus);
    atomic_flag_clear(&is_offering);
    return code;
}

/* ---- Erroneous calls ---- */

/* Only this rank may know that the call is erroneous. So it lets MPI copy or refuse its own block,
 * and joins its peers in place. */
int intercept_lopsided(const struct mpi_call *given, const struct translation *work, int rank)
{
    const enum side own = in_place_side(given->kind);
    struct mpi_call part = *given;
    part.sides[other_side(own)].base = region_block(&work->sides[other_side(own)], rank);
    const int copied = mpi_call_alone(&part);
    part = *given;
    part.sides[own].base = MPI_IN_PLACE;
    const int code = intercept(&part);
    return code != MPI_SUCCESS ? code : layer_raise(given->comm, copied);
}
