/* CUDA's calls for streams, events and host functions. */
#include "gpusim/cuda/streams.h"

#include <stdlib.h>

struct event {
    int device, resets; /* of that device, before the event was made */
    bool timed;
    struct mark mark;
};

static struct stream *stream_new(int device, bool blocking)
{
    struct stream *stream = sim_allocate(1, sizeof *stream);
    *stream =
        (struct stream){.device = device, .blocking = blocking, .wake = PTHREAD_COND_INITIALIZER};
    return stream;
}

struct stream *sim_stream_of(cudaStream_t handle, int device)
{
    static _Thread_local struct stream *per_thread[MAX_GPUS];
    if (!handle || handle == cudaStreamLegacy)
        return sim_legacy_stream(device);
    if (handle != cudaStreamPerThread)
        return sim_handle_object(KIND_STREAM, handle);
    if (!per_thread[device]) {
        per_thread[device] = stream_new(device, true);
        sim_handle_new(KIND_BUILT_IN, per_thread[device]);
    }
    return per_thread[device];
}

struct stream *sim_stream(cudaStream_t handle)
{
    struct stream *stream = sim_stream_of(handle, sim_thread()->device);
    if (stream->reservations)
        sim_violation("%s used a stream before a non-blocking NCCL call had enqueued on it",
                      sim_current_call());
    return stream;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *pStream, unsigned int flags)
{
    CUDA_CALL(NEEDS_CONTEXT);
    REQUIRE(pStream && flags <= cudaStreamNonBlocking, cudaErrorInvalidValue);
    *pStream = sim_handle_new(KIND_STREAM, stream_new(sim_thread()->device, !flags));
    return cudaSuccess;
}

cudaError_t cudaStreamCreate(cudaStream_t *pStream)
{
    return cudaStreamCreateWithFlags(pStream, cudaStreamDefault);
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *pStream, unsigned int flags, int priority)
{
    (void)priority;
    return cudaStreamCreateWithFlags(pStream, flags);
}

cudaError_t cudaDeviceGetStreamPriorityRange(int *leastPriority, int *greatestPriority)
{
    CUDA_CALL(NEEDS_CONTEXT);
    if (leastPriority)
        *leastPriority = 0;
    if (greatestPriority)
        *greatestPriority = 0;
    return cudaSuccess;
}

cudaError_t cudaStreamGetFlags(cudaStream_t hStream, unsigned int *flags)
{
    CUDA_CALL(NEEDS_CONTEXT);
    *flags = sim_stream(hStream)->blocking ? cudaStreamDefault : cudaStreamNonBlocking;
    return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream)
{
    CUDA_CALL(NEEDS_CONTEXT);
    REQUIRE(stream && stream != cudaStreamLegacy && stream != cudaStreamPerThread,
            cudaErrorInvalidResourceHandle);
    if (sim_stream(stream)->capture)
        sim_violation("cudaStreamDestroy was given a stream that is capturing");
    sim_stream_destroy(sim_stream(stream));
    sim_handle_free(stream);
    return cudaSuccess;
}

/* Waiting for the legacy stream also waits for the streams that it synchronises with. */
cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    CUDA_CALL(NEEDS_CONTEXT);
    struct stream *queue = sim_stream(stream);
    TRY_SIM(sim_allow_stream_wait(queue));
    const bool legacy = queue == sim_legacy_stream(queue->device);
    return sim_fail(sim_task_wait(legacy ? sim_enqueue(queue, NULL, NULL) : queue->tail));
}

cudaError_t cudaStreamQuery(cudaStream_t stream)
{
    CUDA_CALL(NEEDS_CONTEXT);
    TRY_SIM(sim_allow_stream_wait(sim_stream(stream)));
    const cudaError_t state = sim_task_query(sim_stream(stream)->tail);
    /* Another thread may have added work while the query napped. */
    return state == cudaSuccess && sim_stream(stream)->tail ? cudaErrorNotReady : state;
}

cudaError_t cudaDeviceSynchronize(void)
{
    CUDA_CALL(NEEDS_CONTEXT);
    TRY_SIM(sim_allow_device_wait(sim_thread()->device));
    return sim_fail(sim_wait_for_device(sim_thread()->device));
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned int flags)
{
    CUDA_CALL(NEEDS_CONTEXT);
    REQUIRE(event, cudaErrorInvalidValue);
    struct event *made = sim_allocate(1, sizeof *made);
    made->device = sim_thread()->device;
    made->resets = sim_gpu(made->device)->resets;
    made->timed = !(flags & cudaEventDisableTiming);
    *event = sim_handle_new(KIND_EVENT, made);
    return cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t *event)
{
    return cudaEventCreateWithFlags(event, cudaEventDefault);
}

static struct event *event_of(cudaEvent_t handle)
{
    struct event *event = sim_handle_object(KIND_EVENT, handle);
    if (event->resets != sim_gpu(event->device)->resets)
        sim_violation("an event is used after cudaDeviceReset has destroyed it");
    return event;
}

cudaError_t cudaEventDestroy(cudaEvent_t event)
{
    CUDA_CALL(NEEDS_CONTEXT);
    REQUIRE(event, cudaErrorInvalidResourceHandle);
    sim_task_keep(&event_of(event)->mark.task, NULL);
    free(event_of(event));
    sim_handle_free(event);
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
    CUDA_CALL(NEEDS_CONTEXT);
    REQUIRE(event_of(event)->device == sim_stream(stream)->device, cudaErrorInvalidResourceHandle);
    return sim_fail(sim_mark(sim_stream(stream), &event_of(event)->mark));
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned int flags)
{
    CUDA_CALL(NEEDS_CONTEXT);
    if (flags)
        sim_trap("cudaStreamWaitEvent with flags");
    return sim_fail(sim_follow(sim_stream(stream), &event_of(event)->mark));
}

cudaError_t cudaEventQuery(cudaEvent_t event)
{
    while (sim_fault(FAULT_QUERY))
        sim_sleep(SECOND);
    CUDA_CALL(NEEDS_CONTEXT);
    TRY_SIM(sim_allow_mark_wait(&event_of(event)->mark));
    return sim_task_query(event_of(event)->mark.task);
}

cudaError_t cudaEventSynchronize(cudaEvent_t event)
{
    CUDA_CALL(NEEDS_CONTEXT);
    TRY_SIM(sim_allow_mark_wait(&event_of(event)->mark));
    return sim_fail(sim_task_wait(event_of(event)->mark.task));
}

cudaError_t cudaEventElapsedTime(float *ms, cudaEvent_t start, cudaEvent_t end)
{
    CUDA_CALL(NEEDS_CONTEXT);
    const struct task *first = event_of(start)->mark.task;
    const struct task *last = event_of(end)->mark.task;
    REQUIRE(first && last && event_of(start)->timed && event_of(end)->timed,
            cudaErrorInvalidResourceHandle);
    if (!first->done || !last->done)
        return cudaErrorNotReady;
    *ms = (float)(last->finished - first->finished) / (float)MILLISECOND;
    return cudaSuccess;
}

struct host_function {
    struct work work;
    cudaHostFn_t function;
    void *argument;
};

static void run_host_function(struct work *work)
{
    static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;
    const struct host_function *call = (const struct host_function *)work;
    pthread_mutex_lock(&one_at_a_time);
    sim_thread()->in_host_function = true;
    call->function(call->argument);
    sim_thread()->in_host_function = false;
    pthread_mutex_unlock(&one_at_a_time);
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t fn, void *userData)
{
    CUDA_CALL(NEEDS_CONTEXT);
    REQUIRE(fn, cudaErrorInvalidValue);
    struct host_function *call = sim_allocate(1, sizeof *call);
    *call = (struct host_function){{.run = run_host_function}, fn, userData};
    return sim_submit(sim_stream(stream), &call->work);
}
