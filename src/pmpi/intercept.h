/* The one path that every intercepted collective takes, from C and from Fortran. */
#ifndef PMPI_INTERCEPT_H
#define PMPI_INTERCEPT_H

#include "pmpi/comms.h"
#include "pmpi/plain.h"

static ALWAYS_INLINE int intercept_forward(const struct mpi_call *given, enum reason reason)
{
    if (layer.keeps_stats)
        reasons_count(given->kind, reason);
    return mpi_call_forward(given);
}

static inline int intercept_result(const struct comm_state *state, cohort_status status)
{
    return status == COHORT_OK ? MPI_SUCCESS : layer_fail(state->comm, status);
}

/* True if the call plainly cannot earn its communicator a group. It has then been counted. */
static ALWAYS_INLINE bool intercept_note_slight_use(const struct mpi_call *given,
                                                    struct comm_state *state)
{
    if (state->slot || reason_is_lasting(state->reason))
        return false;
    const size_t bytes = plan_guess_bytes(given, state->rank);
    return (bytes || given->kind == CALL_BARRIER) && comm_note_slight_use(state, bytes);
}

/* The rest of the path, for a call that may be routed or may have device buffers. */
int intercept_buffers(const struct mpi_call *given, struct comm_state *state, enum reason reason);

/* Inlined where the kind is a constant, so that a forwarded call costs little. */
/* NOLINTNEXTLINE(misc-no-recursion): a call in place is never lopsided. */
static ALWAYS_INLINE int intercept(const struct mpi_call *given)
{
    if (!layer.is_running)
        return mpi_call_forward(given);
    struct comm_state *state = comm_find(given->comm);
    if (!state)
        return layer_fail(given->comm, COHORT_ERR_MEMORY);
    const bool is_slight = intercept_note_slight_use(given, state);
    if (is_slight && !layer.has_driver && !layer.keeps_stats)
        return mpi_call_forward(given);
    struct call call;
    enum reason reason = plan_begin(&call, given);
    if ((is_slight || reason_is_lasting(state->reason)) && state->reason > reason)
        reason = state->reason;
    if (reason_leaves_untouched(reason) || (reason && !layer.has_driver))
        return intercept_forward(given, reason);

    if (state->slot && !layer.has_driver && plain_call(given, state->slot->group, &call))
        return intercept_result(state, express_on_host(state->slot->group, &call));
    /* A copy, so that the quicker paths above can keep the original in registers. */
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

#endif
