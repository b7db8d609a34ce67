#include "pmpi/intercept.h"

#include "pmpi/detour.h"
#include "pmpi/mirror.h"
#include "runtime/adopt.h"

static const int on_host[2] = {NO_GPU, NO_GPU};

static ALWAYS_INLINE int route(const struct comm_state *state, struct plan *plan, const int gpus[2])
{
    cohort_group *group = state->slot->group;
    const cohort_status status =
        plan_is_direct(plan) ? run_direct(group, &plan->call, gpus) : detour_run(group, plan, gpus);
    return intercept_result(state, status);
}

int intercept_forward_in_group(const struct mpi_call *given, cohort_group *group)
{
    if (group->broken)
        return mpi_call_forward(given);
    const cohort_status status = adopt_begin_forwarding(group, given->kind);
    if (status != COHORT_OK)
        return layer_fail(given->comm, status);
    const int code = mpi_call_forward(given);
    adopt_end_forwarding(group, given->kind, code == MPI_SUCCESS);
    return code;
}

/* ---- Device buffers ---- */

static int run_mirrored(const struct mpi_call *given, const struct comm_state *state,
                        struct plan *plan, enum reason reason, const int gpus[2])
{
    struct mirror mirror;
    int code = MPI_SUCCESS;
    cohort_status status = mirror_open(&mirror, given, plan, gpus);
    if (status == COHORT_OK && reason == REASON_NONE)
        reason = plan_buffers(given->kind, plan, &mirror.call, state->rank, state->size);
    if (status == COHORT_OK)
        code =
            reason ? intercept_forward(&mirror.call, state, reason) : route(state, plan, on_host);
    if (status == COHORT_OK && code == MPI_SUCCESS)
        status = mirror_return(&mirror);
    mirror_close(&mirror);
    return status == COHORT_OK ? code : layer_fail(given->comm, status);
}

/* A group works on the GPU of the first device buffer that it is given. */
static bool group_can_take(struct group_slot *slot, const struct plan *plan, const int gpus[2])
{
    for (enum side side = SEND; side <= RECV; side++) {
        if (gpus[side] == NO_GPU)
            continue;
        if (slot->gpu == NO_GPU && adopt_gpu(slot->group, gpus[side]) == COHORT_OK)
            slot->gpu = gpus[side];
        if (gpus[side] != slot->gpu || !plan->sides[side].element.is_dense)
            return false;
    }
    return true;
}

static int run_on_device(const struct mpi_call *given, const struct comm_state *state,
                         struct plan *plan, enum reason reason, const int gpus[2])
{
    /* NCCL needs one launch order on every rank, which threads do not keep. So a process offers its
     * device buffers to one call at a time, and a call reaches NCCL only if all its ranks do. */
    static atomic_flag is_offering = ATOMIC_FLAG_INIT;
    const cohort_status status = pointers_load_runtime();
    if (status != COHORT_OK)
        return layer_fail(given->comm, status);
    if (reason || !group_can_take(state->slot, plan, gpus) ||
        atomic_flag_test_and_set(&is_offering))
        return run_mirrored(given, state, plan, reason, gpus);
    const int code = route(state, plan, gpus);
    atomic_flag_clear(&is_offering);
    return code;
}

/* True if a side lies on a GPU. */
static inline bool locate(const struct plan *plan, int gpus[2])
{
    for (enum side side = SEND; side <= RECV; side++) {
        const struct region *region = &plan->sides[side];
        if (side == RECV && plan->is_in_place)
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
static int run_lopsided(const struct mpi_call *given, const struct plan *plan, int rank)
{
    const enum side own = in_place_side(given->kind);
    struct mpi_call part = *given;
    part.sides[other_side(own)].base = region_block(&plan->sides[other_side(own)], rank);
    const int copied = mpi_call_alone(&part);
    part = *given;
    part.sides[own].base = MPI_IN_PLACE;
    const int code = intercept(&part);
    return code != MPI_SUCCESS ? code : layer_raise(given->comm, copied);
}

static ALWAYS_INLINE int run_as(enum call_kind kind, const struct mpi_call *given,
                                struct comm_state *state, struct plan *plan, enum reason reason)
{
    const enum reason of_buffers = plan_buffers(kind, plan, given, state->rank, state->size);
    if (reason_leaves_untouched(of_buffers))
        return intercept_forward(given, state, of_buffers);
    reason = reason ? reason : of_buffers;
    if (plan->is_lopsided)
        return reason ? intercept_forward(given, state, REASON_UNEQUAL_SIDES)
                      : run_lopsided(given, plan, state->rank);
    if (reason == REASON_NONE && !state->slot)
        reason = comm_note_use(state, plan->block_bytes);

    int gpus[2];
    const bool on_device = layer.has_driver && locate(plan, gpus);
    if (reason == REASON_NONE && plan_is_large(kind, plan->block_bytes, state->size)) {
        /* Only a rank itself knows whether it must pack, or has memory that MPI cannot take. */
        bool forwards = false;
        const cohort_status status = adopt_vote(state->slot->group, &plan->call,
                                                !plan_is_direct(plan), on_device, &forwards);
        if (status != COHORT_OK)
            return layer_fail(given->comm, status);
        if (forwards)
            return intercept_forward(given, state, REASON_TOO_LARGE_TO_PACK);
    }
    if (on_device)
        return run_on_device(given, state, plan, reason, gpus);
    plan->call.kind = kind; /* as it was, but now the compiler knows */
    return reason ? intercept_forward(given, state, reason) : route(state, plan, on_host);
}

/* With a constant kind, most of the work folds away, which shows in the quickest calls. */
int intercept_buffers(const struct mpi_call *given, struct comm_state *state, enum reason reason)
{
    struct plan plan;
    plan_begin(&plan.call, given);
    return given->kind == CALL_ALLREDUCE   ? run_as(CALL_ALLREDUCE, given, state, &plan, reason)
           : given->kind == CALL_BROADCAST ? run_as(CALL_BROADCAST, given, state, &plan, reason)
           : given->kind == CALL_BARRIER   ? run_as(CALL_BARRIER, given, state, &plan, reason)
                                           : run_as(given->kind, given, state, &plan, reason);
}

/* NOLINTEND(misc-no-recursion) */
