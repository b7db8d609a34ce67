/* The one path that every intercepted collective takes, from C and from Fortran. */
#pragma once

#include "pmpi/comms.h"
#include "pmpi/profilers.h"
#include "pmpi/translate.h"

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

/* The rest of the path, for a call that may be routed or may have device buffers. */
int intercept_buffers(const struct mpi_call *given, struct comm_state *state, enum reason reason);

/* Inlined where the kind is a constant, so that a forwarded call costs little. */
/* NOLINTNEXTLINE(misc-no-recursion): a call in place is never lopsided. */
static ALWAYS_INLINE int intercept(const struct mpi_call *given)
{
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
    struct call call;
    enum reason reason = translate_op(&call, given);
    if ((lacks_group || reason_is_lasting(state->reason)) && state->reason > reason)
        reason = state->reason;
    if (reason_leaves_untouched(reason) || (reason && !layer.has_driver))
        return intercept_forward(given, state, reason);

    /* A copy, so that forwarding can keep the original in registers. */
    const struct mpi_call copy = *given;
    return intercept_buffers(&copy, state, reason);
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
