/* Launches calls in one order, and follows them to their end. */
#include "base/helper_thread.h"
#include "device/device.h"
#include "device/nccl/state.h"

#include <sched.h>

struct launches launches = {.lock = PTHREAD_MUTEX_INITIALIZER};

struct launch {
    struct nccl_route *route;
    const struct call *call;
    const struct transfers *transfers;
    uint64_t label;
    bool on_stream, capturing;
};

cohort_status nccl_enter_thread(const struct nccl_route *route)
{
    capture_relax();
    return CALL_CUDA(cudaSetDevice, route->ordinal);
}

cohort_status nccl_check_error(const struct nccl_route *route)
{
    for (; !atomic_load(&route->cancelled); sched_yield()) {
        ncclResult_t state = ncclSuccess;
        TRY_NCCL(ncclCommGetAsyncError, route->comm, &state);
        if (state != ncclInProgress)
            return status_of_nccl(state, "NCCL's work in the background");
    }
    return FAIL(COHORT_ERR_DEVICE, "the NCCL communicator has been given up");
}

cohort_status nccl_retire_finished(struct nccl_route *route)
{
    for (bool done = true; done && route->completed < route->launched; route->completed += done)
        TRY(event_is_done(route->events[route->completed % TRACKED_CALLS], &done));
    return COHORT_OK;
}

struct nccl_abilities nccl_abilities(const struct nccl_route *route)
{
    return (struct nccl_abilities){nccl.has_block_copies, !route->is_nonblocking};
}

cohort_status nccl_check_stream(const struct nccl_route *route, void *stream)
{
    if (route->is_nonblocking && stream == cudaStreamPerThread)
        return FAIL(COHORT_ERR_UNSUPPORTED, "under NCCL_COMM_BLOCKING=0, NCCL would take "
                                            "cudaStreamPerThread for another thread's stream");
    return COHORT_OK;
}

/* When the ring is full its newest event moves on, so a launch never waits for room. */
static inline cudaEvent_t track(struct nccl_route *route, uint64_t label)
{
    if (route->launched - route->completed < TRACKED_CALLS)
        route->launched++;
    const size_t index = (route->launched - 1) % TRACKED_CALLS;
    route->labels[index] = label;
    return route->events[index];
}

static ALWAYS_INLINE cohort_status launch_locked(const struct launch *launch)
{
    struct nccl_route *route = launch->route;
    const bool on_stream = launch->on_stream;
    cudaStream_t stream = on_stream ? launch->call->when.target : route->stream.handle;

    /* An error in this call must not be blamed on stream calls that are over. */
    if (!on_stream)
        TRY(nccl_retire_finished(route));
    /* Kernels of two communicators that overtake each other can deadlock. NCCL orders those of one,
     * but not a call that is only a copy, so every change of stream is ordered here. */
    if (UNLIKELY(launches.latest != route || launches.latest_stream != stream) && launches.latest &&
        !launch->capturing)
        TRY_CUDA(cudaStreamWaitEvent, stream, launches.latest_event, 0);
    if (launch->transfers && launch->call->recv)
        TRY(nccl_enqueue_own_block(launch->call, route->rank, stream));
    TRY(launch->transfers ? nccl_enqueue_transfers(route->comm, launch->transfers, stream)
                          : nccl_enqueue(route, launch->call, stream));
    if (route->is_nonblocking)
        TRY(nccl_check_error(route));

    if (launch->capturing) {
        route->was_captured = true;
        return COHORT_OK;
    }
    launches.latest = route;
    launches.latest_stream = stream;
    launches.latest_event = on_stream ? track(route, launch->label) : route->done;
    return CALL_CUDA(cudaEventRecord, launches.latest_event, stream);
}

static ALWAYS_INLINE cohort_status launch_here(const struct launch *launch)
{
    pthread_mutex_lock(&launches.lock);
    const cohort_status status = launch_locked(launch);
    pthread_mutex_unlock(&launches.lock);
    return status;
}

static cohort_status launch_in_helper(void *argument)
{
    const struct launch *launch = argument;
    TRY(nccl_enter_thread(launch->route));
    return launch_here(launch);
}

/* NCCL connects lazily, for each peer and each algorithm, and blocks while it does. */
static bool is_first_use(const struct launch *launch)
{
    struct nccl_route *route = launch->route;
    const struct call *call = launch->call;
    bool first = false;
    for (int i = 0; launch->transfers && i < launch->transfers->count; i++) {
        const struct transfer *transfer = &launch->transfers->items[i];
        const unsigned char bit = transfer->side == SEND ? 1 : 2;
        first = first || !(route->used_peers[transfer->peer] & bit);
        route->used_peers[transfer->peer] |= bit;
    }
    if (!launch->transfers) {
        const uint64_t bytes = call->count * type_size(call->type);
        /* Which peers a gather or a scatter needs depends on its root. */
        const int index = call->kind == CALL_GATHER || call->kind == CALL_SCATTER
                              ? call->root
                              : __builtin_clzll(bytes | 1);
        const uint64_t bit = index < 64 ? UINT64_C(1) << index : 0;
        uint64_t *used = shape_of(call)->reduces
                             ? &route->used_sizes[call->kind][call->type][call->op - COHORT_SUM]
                             : &route->used_sizes[call->kind][0][0];
        first = !(*used & bit);
        *used |= bit;
    }
    return first;
}

static cohort_status check_for_error(const struct nccl_route *route, bool must_look)
{
    if (must_look)
        pthread_mutex_lock(&launches.lock);
    else if (pthread_mutex_trylock(&launches.lock) != 0)
        return COHORT_OK;
    const cohort_status status = nccl_check_error(route);
    pthread_mutex_unlock(&launches.lock);
    return status;
}

static cohort_status await(const struct nccl_route *route, cudaEvent_t event)
{
    enum { POLLS_PER_CHECK = 256 };
    for (struct wait wait = {.yields = true};;) {
        bool done = false;
        TRY(event_is_done(event, &done));
        /* An aborted kernel completes its event too, but the abort keeps the lock. */
        if (done || wait.polls % POLLS_PER_CHECK == POLLS_PER_CHECK - 1)
            TRY(check_for_error(route, done));
        if (done)
            return COHORT_OK;
        TRY(waiter_pause(route->waiter, &wait));
    }
}

cohort_status nccl_start_on_stream(struct nccl_route *route, const struct call *call,
                                   const struct transfers *transfers, uint64_t label)
{
    bool capturing = false;
    TRY(stream_is_capturing(call->when.target, &capturing));
    return launch_here(&(struct launch){route, call, transfers, label, true, capturing});
}

cohort_status nccl_start(struct nccl_route *route, const struct call *call,
                         const struct transfers *transfers)
{
    struct launch launch = {route, call, transfers, .on_stream = false};
    TRY(stream_follow(&route->stream, cudaStreamLegacy));
    return is_first_use(&launch) ? helper_run(launch_in_helper, &launch, route->waiter)
                                 : launch_here(&launch);
}

cohort_status nccl_wait(const struct nccl_route *route)
{
    return await(route, route->done);
}

bool nccl_has_stream_calls(struct nccl_route *route)
{
    pthread_mutex_lock(&launches.lock);
    const bool has_calls = route->completed < route->launched;
    pthread_mutex_unlock(&launches.lock);
    return has_calls;
}

cohort_status nccl_drain(struct nccl_route *route)
{
    /* Only this thread changes `launched`. */
    if (!route->comm || route->launched == 0)
        return COHORT_OK;
    for (size_t i = 0; i < TRACKED_CALLS && i < route->launched; i++)
        TRY(await(route, route->events[i]));
    pthread_mutex_lock(&launches.lock);
    route->completed = route->launched;
    pthread_mutex_unlock(&launches.lock);
    return COHORT_OK;
}

static cohort_status poll_locked(struct nccl_route *route)
{
    const bool has_calls = route->completed < route->launched;
    if (!route->comm || (!has_calls && !route->was_captured))
        return COHORT_OK;
    if (has_calls) {
        TRY(nccl_enter_thread(route));
        TRY(nccl_retire_finished(route));
    }
    return nccl_check_error(route);
}

cohort_status nccl_poll(struct nccl_route *route, struct stream_progress *progress)
{
    pthread_mutex_lock(&launches.lock);
    cohort_status status = poll_locked(route);
    if (status != COHORT_OK && device_has_shut_down()) {
        route->completed = route->launched;
        status = COHORT_OK;
    }
    *progress = (struct stream_progress){route->launched, route->completed,
                                         route->labels[route->completed % TRACKED_CALLS],
                                         route->was_captured};
    pthread_mutex_unlock(&launches.lock);
    return status;
}
