#include "pmpi/intercept.h"

#include "pmpi/host_copy.h"
#include "pmpi/pack.h"

static const int on_host[2] = {NO_GPU, NO_GPU};

static ALWAYS_INLINE int route(const struct comm_state *state, struct translation *work,
                               const int gpus[2])
{
    cohort_group *group = state->cached->group;
    const cohort_status status = needs_no_packing(work) ? run_direct(group, &work->call, gpus)
                                                        : pack_and_run(group, work, gpus);
    return status == COHORT_OK ? MPI_SUCCESS : layer_fail(state->comm, status);
}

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
        code = reason ? intercept_forward(&copy.call, state, reason) : route(state, work, on_host);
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

static int run_on_device(const struct mpi_call *given, const struct comm_state *state,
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
    const int code = route(state, work, gpus);
    atomic_flag_clear(&is_offering);
    return code;
}

/* True if a side lies on a GPU. */
static inline bool locate(const struct translation *work, int gpus[2])
{
    for (enum side side = SEND; side <= RECV; side++) {
        const struct region *region = &work->sides[side];
        if (side == RECV && work->is_in_place)
            gpus[RECV] = gpus[SEND];
        else
            gpus[side] =
                region->blocks ? pointer_gpu(region->block.base + region->element.first) : NO_GPU;
    }
    return gpus[SEND] != NO_GPU || gpus[RECV] != NO_GPU;
}

/* ---- The path ---- */

/* NOLINTBEGIN(misc-no-recursion): a call in place is never lopsided. */

/* Only this rank may know that the call is erroneous. So it lets MPI copy or refuse its own block,
 * and joins its peers in place. */
static int run_lopsided(const struct mpi_call *given, const struct translation *work, int rank)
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

static ALWAYS_INLINE int run_as(enum call_kind kind, const struct mpi_call *given,
                                struct comm_state *state, struct translation *work,
                                enum reason reason)
{
    const enum reason of_buffers = translate_buffers(kind, work, given, state->rank, state->size);
    if (reason_leaves_untouched(of_buffers))
        return intercept_forward(given, state, of_buffers);
    reason = reason ? reason : of_buffers;
    if (work->is_lopsided)
        return reason ? intercept_forward(given, state, REASON_UNEQUAL_SIDES)
                      : run_lopsided(given, work, state->rank);
    if (reason == REASON_NONE && !state->cached)
        reason = comm_note_use(state, work->block_bytes);

    int gpus[2];
    const bool on_device = layer.has_driver && locate(work, gpus);
    if (reason == REASON_NONE && is_too_large_to_pack(kind, work->block_bytes, state->size)) {
        /* Only a rank itself knows whether it must pack, or has memory that MPI cannot take. */
        bool forwards = false;
        const cohort_status status = internal_vote(state->cached->group, &work->call,
                                                   !needs_no_packing(work), on_device, &forwards);
        if (status != COHORT_OK)
            return layer_fail(given->comm, status);
        if (forwards)
            return intercept_forward(given, state, REASON_TOO_LARGE_TO_PACK);
    }
    if (on_device)
        return run_on_device(given, state, work, reason, gpus);
    work->call.kind = kind; /* as it was, but now the compiler knows */
    return reason ? intercept_forward(given, state, reason) : route(state, work, on_host);
}

/* With a constant kind, most of the work folds away, which shows in the quickest calls. */
int intercept_buffers(const struct mpi_call *given, struct comm_state *state, enum reason reason)
{
    struct translation work;
    translate_op(&work.call, given);
    return given->kind == CALL_ALLREDUCE   ? run_as(CALL_ALLREDUCE, given, state, &work, reason)
           : given->kind == CALL_BROADCAST ? run_as(CALL_BROADCAST, given, state, &work, reason)
           : given->kind == CALL_BARRIER   ? run_as(CALL_BARRIER, given, state, &work, reason)
                                           : run_as(given->kind, given, state, &work, reason);
}

/* NOLINTEND(misc-no-recursion) */
