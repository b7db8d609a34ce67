/* Launches batches in one order. */
#include "device/nccl/state.h"

struct launches launches = {.lock = PTHREAD_MUTEX_INITIALIZER};

struct launch {
    struct nccl_route *route;
    struct nccl_batch batch;
    cudaStream_t stream;
    const struct nccl_ticket *ticket; /* NULL on the caller's stream */
    uint64_t label;
    bool capturing;
};

cohort_status nccl_enter_thread(const struct nccl_route *route)
{
    capture_relax();
    return CALL_CUDA(cudaSetDevice, route->site.ordinal);
}

struct nccl_abilities nccl_abilities(const struct nccl_route *route)
{
    return (struct nccl_abilities){nccl.has_block_copies, !route->is_nonblocking,
                                   route->order == &route->own_order};
}

cohort_status nccl_check_stream(const struct nccl_route *route, void *stream)
{
    if (route->is_nonblocking && stream == cudaStreamPerThread)
        return FAIL(COHORT_ERR_UNSUPPORTED, "under NCCL_COMM_BLOCKING=0, NCCL would take "
                                            "cudaStreamPerThread for another thread's stream");
    return COHORT_OK;
}

static ALWAYS_INLINE cohort_status record_end(const struct launch *launch, cudaEvent_t event)
{
    *launch->route->order = (struct launch_order){launch->route, launch->stream, event};
    return CALL_CUDA(cudaEventRecord, event, launch->stream);
}

static ALWAYS_INLINE cohort_status track(const struct launch *launch)
{
    struct nccl_route *route = launch->route;
    const uint64_t launched = route->launched;
    if (UNLIKELY(launched == route->completed + route->capacity))
        TRY(nccl_make_room(route));
    struct tracked_call *call = nccl_tracked(route, launched);
    call->label = launch->label;
    TRY(record_end(launch, call->event));
    atomic_store_explicit(&route->launched, launched + 1, memory_order_release);
    return COHORT_OK;
}

static ALWAYS_INLINE cohort_status enqueue_in_group(const struct launch *launch)
{
    for (int i = 0; i < launch->batch.part_count; i++) {
        const struct nccl_part *part = &launch->batch.parts[i];
        if (nccl_may_have_own_block(part))
            TRY(nccl_enqueue_own_block(part->call, launch->route->rank, launch->stream));
        TRY(part->transfers
                ? nccl_enqueue_transfers(launch->route->comm, part->transfers, launch->stream)
                : nccl_enqueue(launch->route, part->call, launch->stream));
    }
    return COHORT_OK;
}

static ALWAYS_INLINE cohort_status enqueue_parts(const struct launch *launch)
{
    const struct nccl_batch *batch = &launch->batch;
    if (batch->part_count == 1 && !batch->parts->transfers)
        return nccl_enqueue(launch->route, batch->parts->call, launch->stream);
    TRY(status_of_nccl(nccl.ncclGroupStart(), "ncclGroupStart"));
    const cohort_status status = enqueue_in_group(launch);
    /* Even after an error, or the thread's later calls would join the open group. */
    const ncclResult_t ended = nccl.ncclGroupEnd();
    return status != COHORT_OK ? status : status_of_nccl(ended, "ncclGroupEnd");
}

static ALWAYS_INLINE cohort_status launch_locked(const struct launch *launch)
{
    struct nccl_route *route = launch->route;
    const struct nccl_batch *batch = &launch->batch;
    cudaStream_t stream = launch->stream;

    /* A queued launch has been lost, and its peers would take this one for it. */
    if (UNLIKELY(route->failure != COHORT_OK))
        return nccl_check_error(route);
    /* Kernels of two communicators that overtake each other can deadlock. NCCL orders those of one,
     * but not a call that is only a copy, so every change of stream is ordered here. The streams of
     * all threads share one handle. */
    const struct launch_order *latest = route->order;
    if (UNLIKELY(latest->route != route || latest->stream != stream ||
                 stream == cudaStreamPerThread) &&
        latest->route && !launch->capturing)
        TRY_CUDA(cudaStreamWaitEvent, stream, latest->event, 0);
    if (batch->before)
        TRY(batch->before(batch->context, stream));
    TRY(enqueue_parts(launch));
    if (UNLIKELY(route->is_nonblocking))
        TRY(nccl_check_error(route));
    if (batch->after)
        TRY(batch->after(batch->context, stream));

    if (UNLIKELY(launch->capturing)) {
        route->was_captured = true;
        return COHORT_OK;
    }
    return launch->ticket ? record_end(launch, launch->ticket->event) : track(launch);
}

cohort_status nccl_launch_ticket(const struct nccl_batch *batch, struct nccl_ticket *ticket)
{
    struct nccl_route *route = ticket->route;
    /* An error in this call must not be blamed on stream calls that are over. */
    TRY(nccl_retire_finished(route));
    TRY_CUDA(cudaStreamWaitEvent, route->stream.handle, ticket->event, 0);
    TRY(launch_locked(&(struct launch){route, *batch, route->stream.handle, .ticket = ticket}));
    ticket->number = ++route->tickets_launched;
    return COHORT_OK;
}

static ALWAYS_INLINE cohort_status launch_on_stream(struct nccl_route *route,
                                                    struct nccl_batch batch, cudaStream_t stream,
                                                    uint64_t label)
{
    bool capturing = false;
    TRY(stream_is_capturing(stream, &capturing));
    /* Relaxed: only this thread's own launches have an order to keep. */
    if (UNLIKELY(atomic_load_explicit(&launches.queued, memory_order_relaxed)))
        nccl_queue_await(route->site.waiter);
    pthread_mutex_lock(&launches.lock);
    const cohort_status status =
        launch_locked(&(struct launch){route, batch, stream, NULL, label, capturing});
    pthread_mutex_unlock(&launches.lock);
    return status;
}

cohort_status nccl_start_on_stream(struct nccl_route *route, const struct nccl_batch *batch,
                                   void *stream, uint64_t label)
{
    return launch_on_stream(route, *batch, stream, label);
}

cohort_status nccl_start_call_on_stream(struct nccl_route *route, const struct call *call,
                                        const struct transfers *transfers, uint64_t label)
{
    const struct nccl_part part = {call, transfers};
    return launch_on_stream(route, (struct nccl_batch){&part, .part_count = 1}, call->when.target,
                            label);
}
