/* The one path of every blocking collective that cohort has a counterpart for. */
#pragma once

#include "base/host_memory.h"
#include "pmpi/comms.h"
#include "pmpi/device/staging.h"
#include "pmpi/route/pack.h"
#include "pmpi/timing.h"

/* Forwards a call on a communicator with a group, whose other ranks may be routing theirs. */
int route_forward_in_group(const struct mpi_call *given, cohort_group *group);

/* Has the call data for MPI to move, and might the other ranks have routed it? */
static ALWAYS_INLINE bool route_needs_peers(enum call_kind kind, const struct mpi_call *given,
                                            enum reason reason)
{
    return !reason_is_shared(reason) && !call_shapes[kind].is_uneven &&
           (!call_shapes[kind].reduces || given->sides[RECV].count > 0);
}

static ALWAYS_INLINE int route_forward(const struct mpi_call *given, const struct comm_state *state,
                                       enum reason reason)
{
    const enum call_kind kind = given->function->kind;
    if (layer.profile)
        reasons_count(kind, reason);
    return state->cached && route_needs_peers(kind, given, reason)
               ? route_forward_in_group(given, state->cached->group)
               : staging_forward(given);
}

/* Counts a call of predefined types on a communicator without a group, whatever its op, so that
 * ranks that differ in that still ask for a group together. True if it is left without one. */
static ALWAYS_INLINE bool route_note_use(enum call_kind kind, const struct mpi_call *given,
                                         struct comm_state *state)
{
    if (state->cached || reason_is_lasting(state->reason))
        return false;
    const size_t bytes = guess_block_bytes(kind, given, state->rank);
    return (bytes || kind == CALL_BARRIER) && comm_note_use(state, bytes) != REASON_NONE;
}

/* `gpus` says where each side lies. */
static ALWAYS_INLINE cohort_status route_try(const struct comm_state *state,
                                             struct translation *work, const int gpus[2])
{
    cohort_group *group = state->cached->group;
    const cohort_status status = needs_no_packing(work)
                                     ? run_direct(group, &work->call, gpus, work->alias)
                                     : pack_and_run(group, work, gpus);
    if (UNLIKELY(layer.profile) && status == COHORT_OK)
        timing_note_route(internal_last_route(group));
    return status;
}

static ALWAYS_INLINE int route_run(const struct comm_state *state, struct translation *work,
                                   const int gpus[2])
{
    const cohort_status status = route_try(state, work, gpus);
    return status == COHORT_OK ? MPI_SUCCESS : layer_fail(state->comm, status);
}

/* For a call whose route depends on where its buffers lie, or on a vote. */
int route_decide(const struct mpi_call *given, const struct comm_state *state,
                 struct translation *work);

static ALWAYS_INLINE bool is_known_host_side(const struct translation *work, enum side side)
{
    return !work->sides[side].bytes || (work->sides[side].element.is_dense &&
                                        host_memory_is_known(call_buffer(&work->call, side)));
}

/* A rank without data may have to join its peers on NCCL. */
static ALWAYS_INLINE bool route_must_look_for_gpus(const struct translation *work)
{
    return layer.expects_gpus && work->call.kind != CALL_BARRIER &&
           (layer.mpi_takes_devices || shape_of(&work->call)->is_uneven ||
            !is_known_host_side(work, SEND) || !is_known_host_side(work, RECV));
}

static ALWAYS_INLINE int route_translated(const struct mpi_call *given,
                                          const struct comm_state *state, struct translation *work)
{
    return route_must_look_for_gpus(work) || translation_needs_vote(work)
               ? route_decide(given, state, work)
               : route_run(state, work, (const int[]){NO_GPU, NO_GPU});
}

int route_lopsided(const struct mpi_call *given, struct comm_state *state,
                   const struct translation *work);

/* For blocks of one size. Inlined where the kind is a constant, so that most of it folds away. */
static ALWAYS_INLINE int route_even(enum call_kind kind, const struct mpi_call *given,
                                    struct comm_state *state)
{
    const bool lacks_group = route_note_use(kind, given, state);
    if (lacks_group && !layer.profile)
        return staging_forward(given);
    struct translation work;
    enum reason reason = translate_op(kind, &work.call, given);
    if ((lacks_group || reason_is_lasting(state->reason)) && state->reason > reason)
        reason = state->reason;
    if (reason == REASON_NONE)
        reason = translate_buffers(kind, &work, given, state->rank, state->size);
    if (reason == REASON_NONE && work.is_lopsided)
        return route_lopsided(given, state, &work);
    if (reason == REASON_NONE && !state->cached)
        reason = comm_note_use(state, work.block_bytes);
    return reason ? route_forward(given, state, reason) : route_translated(given, state, &work);
}

/* For any kind. */
int route_any(const struct mpi_call *given, struct comm_state *state);
