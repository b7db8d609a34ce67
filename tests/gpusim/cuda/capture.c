/* Stream capture and graphs. A graph replays its work in the order of capture. */
#include "gpusim/cuda/streams.h"

#include <stdlib.h>

struct graph {
    struct work **nodes;
    size_t count;
};

struct capture {
    uint64_t id;
    enum cudaStreamCaptureMode mode;
    const struct gpu_thread *thread;
    bool broken;
    struct stream *streams[MAX_CAPTURE_STREAMS]; /* the first began it */
    int stream_count;
    struct graph *graph;
    struct capture *next;
};
static struct capture *captures;

static void graph_add(struct graph *graph, struct work *work)
{
    graph->nodes = sim_grow(graph->nodes, graph->count, sizeof(struct work *));
    graph->nodes[graph->count++] = work;
    work->references++;
}

static void graph_free(struct graph *graph)
{
    for (size_t i = 0; i < graph->count; i++)
        sim_work_release(graph->nodes[i]);
    free(graph->nodes);
    free(graph);
}

static cudaError_t spoil(struct capture *capture, cudaError_t error)
{
    if (capture)
        capture->broken = true;
    return error;
}

static struct capture *capture_of_mark(const struct mark *mark)
{
    struct capture *capture = captures;
    while (capture && capture->id != mark->capture_id)
        capture = capture->next;
    return capture;
}

/* The capture that `stream` would depend on by being the legacy stream. */
static struct capture *implicit_capture(const struct stream *stream)
{
    if (stream != sim_legacy_stream(stream->device))
        return NULL;
    for (struct capture *capture = captures; capture; capture = capture->next)
        for (int i = 0; i < capture->stream_count; i++)
            if (capture->streams[i]->blocking && capture->streams[i]->device == stream->device)
                return capture;
    return NULL;
}

static cudaError_t allow_use(const struct stream *stream)
{
    struct capture *implicit = implicit_capture(stream);
    if (implicit)
        return spoil(implicit, cudaErrorStreamCaptureImplicit);
    return stream->capture && stream->capture->broken ? cudaErrorStreamCaptureInvalidated
                                                      : cudaSuccess;
}

cudaError_t sim_allow_unsafe_call(void)
{
    const struct gpu_thread *thread = sim_thread();
    cudaError_t error = cudaSuccess;
    for (struct capture *capture = captures; capture; capture = capture->next) {
        const bool forbids = capture->thread == thread
                                 ? capture->mode != cudaStreamCaptureModeRelaxed &&
                                       thread->capture_mode != cudaStreamCaptureModeRelaxed
                                 : capture->mode == cudaStreamCaptureModeGlobal &&
                                       thread->capture_mode == cudaStreamCaptureModeGlobal;
        if (forbids)
            error = spoil(capture, cudaErrorStreamCaptureUnsupported);
    }
    return error;
}

cudaError_t sim_allow_stream_wait(struct stream *stream)
{
    if (stream->capture)
        return spoil(stream->capture, cudaErrorStreamCaptureUnsupported);
    TRY_SIM(allow_use(stream));
    return sim_allow_unsafe_call();
}

cudaError_t sim_allow_mark_wait(const struct mark *mark)
{
    if (mark->capture_id)
        return spoil(capture_of_mark(mark), cudaErrorCapturedEvent);
    return sim_allow_unsafe_call();
}

cudaError_t sim_allow_device_wait(int device)
{
    cudaError_t error = cudaSuccess;
    for (struct capture *capture = captures; capture; capture = capture->next)
        if (capture->streams[0]->device == device)
            error = spoil(capture, cudaErrorStreamCaptureUnsupported);
    return error;
}

cudaError_t sim_submit(struct stream *stream, struct work *work)
{
    const cudaError_t error = allow_use(stream);
    work->references++;
    if (error == cudaSuccess && stream->capture) {
        graph_add(stream->capture->graph, work);
        stream->clock.ticks[stream->capture_index]++;
    } else if (error == cudaSuccess) {
        sim_enqueue(stream, work, NULL);
    }
    sim_work_release(work);
    return sim_fail(error);
}

cudaError_t sim_mark(struct stream *stream, struct mark *mark)
{
    TRY_SIM(allow_use(stream));
    sim_task_keep(&mark->task, stream->capture ? NULL : sim_enqueue(stream, NULL, NULL));
    mark->capture_id = stream->capture ? stream->capture->id : 0;
    mark->clock = stream->clock;
    return cudaSuccess;
}

static void join(struct capture *capture, struct stream *stream)
{
    if (capture->stream_count == MAX_CAPTURE_STREAMS)
        sim_trap("a capture of so many streams");
    stream->capture = capture;
    stream->capture_index = capture->stream_count;
    stream->clock = (struct clock){0};
    capture->streams[capture->stream_count++] = stream;
}

cudaError_t sim_follow(struct stream *stream, const struct mark *mark)
{
    TRY_SIM(allow_use(stream));
    if (!mark->capture_id) {
        if (mark->task && stream->capture)
            return spoil(stream->capture, cudaErrorStreamCaptureIsolation);
        if (mark->task)
            sim_enqueue(stream, NULL, mark->task);
        return cudaSuccess;
    }
    struct capture *capture = capture_of_mark(mark);
    if (!capture)
        return spoil(stream->capture, cudaErrorCapturedEvent);
    if (stream == sim_legacy_stream(stream->device))
        return spoil(capture, cudaErrorStreamCaptureImplicit);
    if (!stream->capture)
        join(capture, stream);
    if (stream->capture != capture)
        return spoil(capture, spoil(stream->capture, cudaErrorStreamCaptureMerge));
    for (int i = 0; i < capture->stream_count; i++)
        if (stream->clock.ticks[i] < mark->clock.ticks[i])
            stream->clock.ticks[i] = mark->clock.ticks[i];
    return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode)
{
    static uint64_t id;
    CUDA_CALL(NEEDS_CONTEXT);
    struct stream *origin = sim_stream(stream);
    REQUIRE(origin != sim_legacy_stream(origin->device), cudaErrorStreamCaptureUnsupported);
    REQUIRE(!origin->capture, cudaErrorIllegalState);
    struct capture *capture = sim_allocate(1, sizeof *capture);
    *capture = (struct capture){.id = ++id,
                                .mode = mode,
                                .thread = sim_thread(),
                                .graph = sim_allocate(1, sizeof(struct graph)),
                                .next = captures};
    captures = capture;
    join(capture, origin);
    return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *pGraph)
{
    CUDA_CALL(NEEDS_CONTEXT);
    const struct stream *origin = sim_stream(stream);
    struct capture *capture = origin->capture;
    REQUIRE(capture, cudaErrorIllegalState);
    REQUIRE(origin == capture->streams[0], spoil(capture, cudaErrorStreamCaptureUnmatched));
    REQUIRE(capture->thread == sim_thread() || capture->mode == cudaStreamCaptureModeRelaxed,
            cudaErrorStreamCaptureWrongThread);

    cudaError_t error = capture->broken ? cudaErrorStreamCaptureInvalidated : cudaSuccess;
    for (int i = 0; i < capture->stream_count; i++) {
        if (error == cudaSuccess && origin->clock.ticks[i] < capture->streams[i]->clock.ticks[i])
            error = cudaErrorStreamCaptureUnjoined;
        capture->streams[i]->capture = NULL;
    }
    *pGraph = error == cudaSuccess ? sim_handle_new(KIND_GRAPH, capture->graph) : NULL;
    if (error != cudaSuccess)
        graph_free(capture->graph);
    struct capture **link = &captures;
    while (*link != capture)
        link = &(*link)->next;
    *link = capture->next;
    free(capture);
    return sim_fail(error);
}

cudaError_t sim_capture_of(cudaStream_t stream, enum cudaStreamCaptureStatus *status, uint64_t *id)
{
    const struct stream *asked = sim_stream_of(stream, sim_thread()->device);
    REQUIRE(!implicit_capture(asked), cudaErrorStreamCaptureImplicit);
    *id = asked->capture ? asked->capture->id : 0;
    *status = !asked->capture          ? cudaStreamCaptureStatusNone
              : asked->capture->broken ? cudaStreamCaptureStatusInvalidated
                                       : cudaStreamCaptureStatusActive;
    return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, enum cudaStreamCaptureStatus *pCaptureStatus)
{
    CUDA_CALL(NEEDS_CONTEXT);
    return sim_capture_of(stream, pCaptureStatus, &(uint64_t){0});
}

cudaError_t cudaThreadExchangeStreamCaptureMode(enum cudaStreamCaptureMode *mode)
{
    CUDA_CALL(NEEDS_DRIVER);
    const enum cudaStreamCaptureMode before = sim_thread()->capture_mode;
    sim_thread()->capture_mode = *mode;
    *mode = before;
    return cudaSuccess;
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *numNodes)
{
    CUDA_CALL(NEEDS_CONTEXT);
    if (nodes)
        sim_trap("cudaGraphGetNodes with an array");
    *numNodes = ((const struct graph *)sim_handle_object(KIND_GRAPH, graph))->count;
    return cudaSuccess;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *pGraphExec, cudaGraph_t graph,
                                 unsigned long long flags)
{
    (void)flags;
    CUDA_CALL(NEEDS_CONTEXT);
    REQUIRE(graph, cudaErrorInvalidValue);
    const struct graph *source = sim_handle_object(KIND_GRAPH, graph);
    struct graph *copy = sim_allocate(1, sizeof *copy);
    for (size_t i = 0; i < source->count; i++)
        graph_add(copy, source->nodes[i]);
    *pGraphExec = sim_handle_new(KIND_EXECUTABLE, copy);
    return cudaSuccess;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *pGraphExec, cudaGraph_t graph,
                                          unsigned long long flags)
{
    return cudaGraphInstantiate(pGraphExec, graph, flags);
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graphExec, cudaStream_t stream)
{
    CUDA_CALL(NEEDS_CONTEXT);
    const struct graph *graph = sim_handle_object(KIND_EXECUTABLE, graphExec);
    for (size_t i = 0; i < graph->count; i++)
        TRY_SIM(sim_submit(sim_stream(stream), graph->nodes[i]));
    return cudaSuccess;
}

static cudaError_t destroy(enum kind kind, const void *handle)
{
    REQUIRE(handle, cudaErrorInvalidValue);
    graph_free(sim_handle_object(kind, handle));
    sim_handle_free(handle);
    return sim_fail(sim_sticky);
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph)
{
    CUDA_CALL(NEEDS_DRIVER);
    return destroy(KIND_GRAPH, graph);
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graphExec)
{
    CUDA_CALL(NEEDS_DRIVER);
    return destroy(KIND_EXECUTABLE, graphExec);
}
