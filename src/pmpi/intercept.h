/* The one path that every intercepted collective takes, from C and from Fortran. */
#pragma once

#include "pmpi/comms.h"
#include "pmpi/pack.h"
#include "pmpi/profilers.h"

/* Forwards a call on a communicator with a group, whose other ranks may be routing theirs. */
int intercept_forward_in_group(const struct mpi_call *given, cohort_group *group);

/* Has the call data for MPI to move, and has the group not counted it yet? */
static ALWAYS_INLINE bool intercept_needs_peers(const struct mpi_call *given, enum reason reason)
{
    return reason != REASON_EMPTY && reason != REASON_ERRONEOUS &&
           reason != REASON_TOO_LARGE_TO_PACK &&
           (!call_shapes[given->kind].reduces || given->sides[RECV].count > 0);
}

static ALWAYS_INLINE int intercept_forward(const struct mpi_call *given,
                                           const struct comm_state *state, enum reason reason)
{
    if (layer.keeps_stats)
        reasons_count(given->kind, reason);
    if (!state->cached || !intercept_needs_peers(given, reason))
        return mpi_call_forward(given);
    const struct mpi_call copy = *given;
    return intercept_forward_in_group(&copy, state->cached->group);
}

/* Counts a call of predefined types on a communicator without a group, whatever its op, so that
 * ranks that differ in that still ask for a group together. True if it is left without one. */
static ALWAYS_INLINE bool intercept_note_use(const struct mpi_call *given, struct comm_state *state)
{
    if (state->cached || reason_is_lasting(state->reason))
        return false;
    const size_t bytes = guess_block_bytes(given, state->rank);
    return (bytes || given->kind == CALL_BARRIER) && comm_note_use(state, bytes) != REASON_NONE;
}

static ALWAYS_INLINE int intercept_route(const struct comm_state *state, struct translation *work,
                                         const int gpus[2])
{
    cohort_group *group = state->cached->group;
    const cohort_status status = needs_no_packing(work) ? run_direct(group, &work->call, gpus)
                                                        : pack_and_run(group, work, gpus);
    return status == COHORT_OK ? MPI_SUCCESS : layer_fail(state->comm, status);
}

int intercept_on_device(const struct mpi_call *given, const struct comm_state *state,
                        struct translation *work, enum reason reason, const int gpus[2]);
int intercept_lopsided(const struct mpi_call *given, const struct translation *work, int rank);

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

/* The rest of the path, for a call that may be routed or may have device buffers. */
static ALWAYS_INLINE int intercept_buffers(enum call_kind kind, const struct mpi_call *given,
                                           struct comm_state *state, struct translation *work,
                                           enum reason reason)
{
    const enum reason of_buffers = translate_buffers(kind, work, given, state->rank, state->size);
    if (reason_leaves_untouched(of_buffers))
        return intercept_forward(given, state, of_buffers);
    reason = reason ? reason : of_buffers;
    if (work->is_lopsided)
        return reason ? intercept_forward(given, state, REASON_UNEQUAL_SIDES)
                      : intercept_lopsided(given, work, state->rank);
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
        return intercept_on_device(given, state, work, reason, gpus);
    return reason ? intercept_forward(given, state, reason)
                  : intercept_route(state, work, (const int[]){NO_GPU, NO_GPU});
}

/* Inlined where the kind is a constant, so that most of it folds away. */
static ALWAYS_INLINE int intercept(const struct mpi_call *given)
{
    const enum call_kind kind = given->kind;
    if (!layer.is_running) {
        profilers_warn_if_layer_is_off();
        return mpi_call_forward(given);
    }
    struct comm_state *state = comm_find(given->comm);
    if (!state)
        return layer_fail(given->comm, COHORT_ERR_MEMORY);
    const bool lacks_group = intercept_note_use(given, state);
    if (lacks_group && !layer.has_driver && !layer.keeps_stats)
        return mpi_call_forward(given);
    struct translation work;
    enum reason reason = translate_op(&work.call, given);
    if ((lacks_group || reason_is_lasting(state->reason)) && state->reason > reason)
        reason = state->reason;
    if (reason_leaves_untouched(reason) || (reason && !layer.has_driver))
        return intercept_forward(given, state, reason);

    return intercept_buffers(kind, given, state, &work, reason);
}

/* A broadcast, or a call that only moves blocks. */
static ALWAYS_INLINE int intercept_move(enum call_kind kind, struct operand send,
                                        struct operand recv, int root, MPI_Comm comm)
{
    const struct mpi_call call = {.kind = kind, .root = root, .comm = comm, .sides = {send, recv}};
    return intercept(&call);
}

static ALWAYS_INLINE int intercept_reduce(enum call_kind kind, const void *send,
                                          struct operand recv, MPI_Op op, int root, MPI_Comm comm)
{
    const struct mpi_call call = {
        kind, root, comm, op, {{(char *)send, recv.count, recv.type}, recv}};
    return intercept(&call);
}
