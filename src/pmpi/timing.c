#include "pmpi/timing.h"

#include "base/call_site.h"
#include "device/pointers.h"
#include "pmpi/blocks.h"
#include "pmpi/datatypes.h"
#include "pmpi/requests.h"
#include "pmpi/type_layout.h"

static _Thread_local struct {
    enum route routed; /* ROUTE_NONE if MPI has run the call */
    bool is_staged;
    /* A wait does not say what it is for, so it is taken to be for the latest series of requests.
     */
    size_t posted_bytes;
    bool has_waited;
    /* MPI may call the program back, whose calls then lie within this one. */
    double counted_seconds;
} thread __attribute__((tls_model("initial-exec")));

void timing_note_route(enum route route)
{
    thread.routed = route;
}

void timing_note_gpu(const int gpus[2], bool is_staged)
{
    const int gpu = gpus[SEND] != NO_GPU ? gpus[SEND] : gpus[RECV];
    if (!layer.profile || gpu == NO_GPU)
        return;
    atomic_store_explicit(&layer.profile->gpu, gpu, memory_order_relaxed);
    thread.is_staged = thread.is_staged || is_staged;
}

/* ---- Any call ---- */

struct timing timing_begin(const struct mpi_function *function)
{
    thread.routed = ROUTE_NONE;
    thread.is_staged = false;
    return (struct timing){function, call_site, thread.counted_seconds, profile_now(layer.profile)};
}

static ALWAYS_INLINE void count(const struct timing *timing, double end, unsigned traits,
                                size_t bytes, size_t awaited_bytes)
{
    const struct mpi_function *function = timing->function;
    const struct timed_call call = {timing->site,
                                    function->name,
                                    thread.routed ? function->kind : CALL_NONE,
                                    thread.is_staged ? ROUTE_STAGED
                                    : thread.routed  ? thread.routed
                                                     : ROUTE_MPI,
                                    traits,
                                    bytes,
                                    awaited_bytes};
    const double start = timing->start + (thread.counted_seconds - timing->counted_seconds);
    thread.counted_seconds += end - start;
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

static void note_posted(size_t bytes)
{
    thread.posted_bytes = (thread.has_waited ? 0 : thread.posted_bytes) + bytes;
    thread.has_waited = false;
}

/* A persistent call moves nothing until it is started. */
static ALWAYS_INLINE void count_transfer(const struct timing *timing, double end, unsigned traits,
                                         size_t bytes)
{
    if (has_trait(timing->function, PERSISTENT)) {
        count(timing, end, 0, 0, 0);
        return;
    }
    if (has_trait(timing->function, NONBLOCKING))
        note_posted(bytes);
    count(timing, end, traits, bytes, bytes);
}

static void count_sent(const struct context *context, int peer, size_t bytes, bool is_message)
{
    const int rank = context ? members_at(context_peers(context), peer) : MPI_UNDEFINED;
    if ((unsigned)rank < (unsigned)layer.layout->size)
        profile_count_sent(layer.profile, rank, bytes, is_message);
}

int timing_end_wait(const struct timing *timing, int code)
{
    const bool is_probe = timing->function->kind == CALL_RECV;
    thread.has_waited = thread.has_waited || !is_probe;
    count(timing, profile_now(layer.profile),
          has_trait(timing->function, NONBLOCKING) ? IS_POLL : 0, 0,
          is_probe ? 0 : thread.posted_bytes);
    return code;
}

int timing_end_other(const struct timing *timing, MPI_Count elements, MPI_Datatype type, int code)
{
    const double end = profile_now(layer.profile);
    count_transfer(timing, end, has_trait(timing->function, LOCAL) ? IS_LOCAL : MAY_BE_SLOW,
                   code == MPI_SUCCESS ? bytes_of(elements, type) : 0);
    return code;
}

/* ---- Messages ---- */

static ALWAYS_INLINE size_t count_send(const struct mpi_call *call)
{
    const struct operand *send = &call->sides[SEND];
    /* MPI_Sendrecv_replace has one buffer for both. */
    const struct operand *data = send->type ? send : &call->sides[RECV];
    if (call->function->kind == CALL_RECV || send->peer == MPI_PROC_NULL)
        return 0;
    const size_t bytes = bytes_of(data->count, data->type);
    if (!has_trait(call->function, PERSISTENT))
        count_sent(comm_find(call->comm)->context, send->peer, bytes, true);
    return bytes;
}

/* What has come is known only to a call that blocks. */
static ALWAYS_INLINE size_t bytes_received(const struct mpi_call *call)
{
    const struct operand *recv = &call->sides[RECV];
    MPI_Count bytes = 0;
    if (call->function->kind == CALL_SEND || recv->peer == MPI_PROC_NULL)
        return 0;
    if (gives_request(call->function))
        return bytes_of(recv->count, recv->type);
    PMPI_Get_elements_x(call->status, MPI_BYTE, &bytes);
    return bytes > 0 ? (size_t)bytes : 0;
}

int timing_message(const struct mpi_call *given, mpi_runner *run)
{
    MPI_Status status;
    struct mpi_call with_status;
    const struct mpi_call *call = given;
    if (given->status == MPI_STATUS_IGNORE && given->function->kind != CALL_SEND) {
        with_status = *given;
        with_status.status = &status;
        call = &with_status;
    }
    const struct timing timing = timing_begin(call->function);
    const int code = run(call);
    const double end = profile_now(layer.profile);
    count_transfer(&timing, end, 0,
                   code == MPI_SUCCESS ? max_size(count_send(call), bytes_received(call)) : 0);
    return code;
}

int timing_end_start(const struct timing *timing, int request_count, const MPI_Request *requests,
                     int code)
{
    const double end = profile_now(layer.profile);
    size_t total = 0;
    for (int i = 0; i < request_count && code == MPI_SUCCESS; i++) {
        struct operation started;
        if (!requests_find((uintptr_t)requests[i], &started) || started.count <= 0)
            continue;
        const bool is_message = function_is_message(started.function);
        if (is_message && started.peers[SEND] == MPI_PROC_NULL &&
            started.peers[RECV] == MPI_PROC_NULL)
            continue;
        const size_t bytes = (size_t)started.count *
                             ((size_t)started.derived_size + datatype_entry(started.type)->size);
        total += bytes;
        if (is_message && started.context && started.context->id == started.context_id)
            count_sent(started.context, started.peers[SEND], bytes, true);
    }
    note_posted(total);
    count(timing, end, 0, total, total);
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
static size_t count_collective(const struct mpi_call *call)
{
    const struct mpi_function *function = call->function;
    const struct call_shape *shape = &call_shapes[function->kind];
    const struct comm_state *state = comm_find(call->comm);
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
    const bool is_blocking_allreduce = function->kind == CALL_ALLREDUCE && !gives_request(function);
    count_transfer(&timing, end,
                   IS_COLLECTIVE | (is_blocking_allreduce ? IS_BLOCKING_ALLREDUCE : 0),
                   code == MPI_SUCCESS ? count_collective(call) : 0);
    return code;
}
