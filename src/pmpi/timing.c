#include "pmpi/timing.h"

#include "device/pointers.h"
#include "pmpi/blocks.h"
#include "pmpi/datatypes.h"
#include "pmpi/requests.h"
#include "pmpi/type_layout.h"
#include "pmpi/watch/activity.h"

void timing_note_route(enum route route)
{
    activity_own()->timing.routed = route;
}

void timing_note_gpu(const int gpus[2], bool is_staged)
{
    const int gpu = gpus[SEND] != NO_GPU ? gpus[SEND] : gpus[RECV];
    if (!layer.profile || gpu == NO_GPU)
        return;
    if (!layer.profile->has_used_gpu)
        internal_note_gpu(layer.world, gpu);
    activity_own()->timing.is_staged |= is_staged;
}

/* ---- Any call ---- */

struct timing timing_begin(const struct mpi_function *function)
{
    struct activity *activity = activity_own();
    struct thread_timing *thread = &activity->timing;
    thread->routed = ROUTE_NONE;
    thread->is_staged = false;
    return (struct timing){function, activity->caller, thread, thread->counted_seconds,
                           profile_now(layer.profile)};
}

static ALWAYS_INLINE void count(const struct timing *timing, double end, unsigned traits,
                                uint64_t comm, size_t bytes, size_t awaited_bytes)
{
    const struct mpi_function *function = timing->function;
    struct thread_timing *thread = timing->thread;
    const struct timed_call call = {timing->site,
                                    function->name,
                                    thread->routed ? function->kind : CALL_NONE,
                                    thread->is_staged ? ROUTE_STAGED
                                    : thread->routed  ? thread->routed
                                                      : ROUTE_MPI,
                                    traits,
                                    comm,
                                    bytes,
                                    awaited_bytes};
    const double start = timing->start + (thread->counted_seconds - timing->counted_seconds);
    thread->counted_seconds += end - start;
    profile_count(layer.profile, &call, start, end);
}

/* Once MPI has accepted the type. */
static ALWAYS_INLINE size_t bytes_of(MPI_Count elements, MPI_Datatype type)
{
    if (elements <= 0 || !type)
        return 0;
    const unsigned size = datatype_entry(type)->size;
    const struct type_layout *layout = size ? NULL : type_layout_of(type);
    return (size_t)elements * (layout ? (size_t)layout->footprint.size : size);
}

static void note_posted(struct thread_timing *thread, uint64_t comm, size_t bytes)
{
    thread->posted_comm = comm;
    thread->posted_bytes = (thread->has_waited ? 0 : thread->posted_bytes) + bytes;
    thread->has_waited = false;
}

/* A persistent call moves nothing until it is started. */
static ALWAYS_INLINE void count_transfer(const struct timing *timing, double end, unsigned traits,
                                         uint64_t comm, size_t bytes)
{
    if (has_trait(timing->function, PERSISTENT)) {
        count(timing, end, 0, comm, 0, 0);
        return;
    }
    if (has_trait(timing->function, NONBLOCKING))
        note_posted(timing->thread, comm, bytes);
    count(timing, end, traits, comm, bytes, bytes);
}

static void count_sent(const struct context *context, int peer, size_t bytes, bool is_message)
{
    if (context)
        profile_count_sent(layer.profile, members_at(context_peers(context), peer), bytes,
                           is_message);
}

static ALWAYS_INLINE uint64_t id_of(const struct context *context)
{
    return context ? atomic_load_explicit(&context->id, memory_order_relaxed) : 0;
}

static unsigned traits_of_wait(const struct mpi_function *function)
{
    return has_trait(function, NONBLOCKING) ? IS_POLL : 0;
}

int timing_end_wait(const struct timing *timing, int code)
{
    struct thread_timing *thread = timing->thread;
    thread->has_waited = true;
    count(timing, profile_now(layer.profile), traits_of_wait(timing->function), thread->posted_comm,
          0, thread->posted_bytes);
    return code;
}

int timing_end_other(const struct timing *timing, uint64_t comm, MPI_Count elements,
                     MPI_Datatype type, int code)
{
    const double end = profile_now(layer.profile);
    if (has_trait(timing->function, INSPECTS))
        count(timing, end, IS_POLL, comm, 0, 0);
    else
        count_transfer(timing, end, has_trait(timing->function, LOCAL) ? IS_LOCAL : MAY_BE_SLOW,
                       comm, code == MPI_SUCCESS ? bytes_of(elements, type) : 0);
    return code;
}

/* ---- Messages ---- */

static ALWAYS_INLINE size_t count_send(const struct mpi_call *call, const struct context *context)
{
    const struct operand *send = &call->sides[SEND];
    /* MPI_Sendrecv_replace has one buffer for both. */
    const struct operand *data = send->type ? send : &call->sides[RECV];
    if (!message_has_side(call->function, SEND) || send->peer == MPI_PROC_NULL)
        return 0;
    const size_t bytes = bytes_of(data->count, data->type);
    if (!has_trait(call->function, PERSISTENT))
        count_sent(context, send->peer, bytes, true);
    return bytes;
}

/* What has come is known only to a call that blocks. */
static ALWAYS_INLINE size_t bytes_received(const struct mpi_call *call)
{
    const struct operand *recv = &call->sides[RECV];
    int bytes = 0;
    if (!message_has_side(call->function, RECV) || recv->peer == MPI_PROC_NULL)
        return 0;
    if (gives_request(call->function))
        return bytes_of(recv->count, recv->type);
    /* It is quicker than MPI_Get_elements_x, but gives no count from 2 GiB on. */
    PMPI_Get_count(call->status, MPI_BYTE, &bytes);
    return bytes >= 0 ? (size_t)bytes : bytes_of(recv->count, recv->type);
}

int timing_message(const struct mpi_call *given, mpi_runner *run)
{
    MPI_Status status;
    struct mpi_call with_status;
    const struct mpi_call *call = given;
    if (given->status == MPI_STATUS_IGNORE && message_has_side(given->function, RECV)) {
        with_status = *given;
        with_status.status = &status;
        call = &with_status;
    }
    const struct timing timing = timing_begin(call->function);
    const int code = run(call);
    const double end = profile_now(layer.profile);
    const struct context *context = code == MPI_SUCCESS ? comm_find(call->comm)->context : NULL;
    count_transfer(&timing, end, 0, id_of(context),
                   code == MPI_SUCCESS ? max_size(count_send(call, context), bytes_received(call))
                                       : 0);
    return code;
}

int timing_probe(const struct mpi_call *call, mpi_runner *run)
{
    const struct timing timing = timing_begin(call->function);
    const int code = run(call);
    const double end = profile_now(layer.profile);
    count(&timing, end, traits_of_wait(call->function),
          code == MPI_SUCCESS ? id_of(comm_find(call->comm)->context) : 0, 0, 0);
    return code;
}

int timing_end_start(const struct timing *timing, int request_count, const MPI_Request *requests,
                     int code)
{
    const double end = profile_now(layer.profile);
    size_t total = 0;
    uint64_t comm = 0;
    for (int i = 0; i < request_count && code == MPI_SUCCESS; i++) {
        struct operation started;
        if (!requests_find((uintptr_t)requests[i], &started))
            continue;
        comm = started.context_id;
        const bool is_message = function_is_message(started.function);
        if (is_message && started.peers[SEND] == MPI_PROC_NULL &&
            started.peers[RECV] == MPI_PROC_NULL)
            continue;
        const size_t bytes = (size_t)operation_bytes(&started);
        total += bytes;
        if (is_message)
            count_sent(operation_context(&started), started.peers[SEND], bytes, true);
    }
    note_posted(timing->thread, comm, total);
    count(timing, end, 0, comm, total, total);
    return code;
}

/* ---- Collectives ---- */

/* On one side. The blocks of an all-to-all call count as traffic too. */
static size_t count_blocks(const struct mpi_call *call, const struct comm_state *state,
                           enum side side, bool is_traffic)
{
    const struct operand *operand = &call->sides[side];
    const int blocks = blocks_count(call, state, side);
    if (!is_traffic && !operand->counts && !has_trait(call->function, NEIGHBOURS | COUNT_ARRAY))
        return blocks ? (size_t)blocks * bytes_of(operand->count, operand->type) : 0;
    size_t total = 0;
    for (int index = 0; index < blocks; index++) {
        const struct typed_block block = blocks_at(call, state, side, index);
        const size_t bytes = bytes_of(block.count, block.type);
        total += bytes;
        if (is_traffic && bytes && (state->is_inter || index != state->rank))
            count_sent(state->context, index, bytes, false);
    }
    return total;
}

/* Those of the fuller side, as in cohort's own calls. */
static size_t count_collective(const struct mpi_call *call, const struct comm_state *state)
{
    const struct mpi_function *function = call->function;
    const struct call_shape *shape = &call_shapes[function->kind];
    if (function->kind == CALL_ALLREDUCE || !shape->has_data)
        return bytes_of(call->sides[RECV].count, call->sides[RECV].type);
    const bool is_in_place = call->sides[in_place_side(function->kind)].base == MPI_IN_PLACE;
    const bool is_all_to_all =
        (function->kind == CALL_ALLTOALL || function->kind == CALL_ALLTOALLV) &&
        !has_trait(function, NEIGHBOURS | PERSISTENT);
    size_t bytes = 0;
    for (enum side side = SEND; side <= RECV; side++)
        /* The other arguments of a side that is in place may be anything, except in a reduction. */
        if (call->sides[side].base != MPI_IN_PLACE || shape->reduces)
            bytes = max_size(bytes, count_blocks(call, state, side,
                                                 is_all_to_all && (is_in_place || side == SEND)));
    return bytes;
}

int timing_collective(const struct mpi_call *call, mpi_runner *run)
{
    const struct mpi_function *function = call->function;
    const struct timing timing = timing_begin(function);
    const int code = run(call);
    const double end = profile_now(layer.profile);
    const struct comm_state *state = code == MPI_SUCCESS ? comm_find(call->comm) : NULL;
    const bool is_blocking_allreduce = function->kind == CALL_ALLREDUCE && !gives_request(function);
    count_transfer(&timing, end,
                   IS_COLLECTIVE | (is_blocking_allreduce ? IS_BLOCKING_ALLREDUCE : 0),
                   state ? id_of(state->context) : 0, state ? count_collective(call, state) : 0);
    return code;
}
