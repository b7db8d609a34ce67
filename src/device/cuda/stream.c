#include "device/cuda/stream.h"

cohort_status events_create(cudaEvent_t *events, size_t count)
{
    for (size_t i = 0; i < count; i++)
        TRY_CUDA(cudaEventCreateWithFlags, &events[i], cudaEventDisableTiming);
    return COHORT_OK;
}

void events_destroy(const cudaEvent_t *events, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (events[i])
            cuda_disregard(cuda.cudaEventDestroy(events[i]));
}

cohort_status stream_create(struct stream *stream)
{
    TRY_CUDA(cudaStreamCreateWithFlags, &stream->handle, cudaStreamNonBlocking);
    return events_create(&stream->followed, 1);
}

void stream_destroy(const struct stream *stream)
{
    events_destroy(&stream->followed, 1);
    if (stream->handle)
        cuda_disregard(cuda.cudaStreamDestroy(stream->handle));
}

cohort_status stream_follow(const struct stream *stream, cudaStream_t leader)
{
    TRY_CUDA(cudaEventRecord, stream->followed, leader);
    return CALL_CUDA(cudaStreamWaitEvent, stream->handle, stream->followed, 0);
}

enum cudaStreamCaptureMode capture_relax(void)
{
    enum cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    cuda_disregard(cuda.cudaThreadExchangeStreamCaptureMode(&mode));
    return mode;
}

void capture_restore(enum cudaStreamCaptureMode mode)
{
    cuda_disregard(cuda.cudaThreadExchangeStreamCaptureMode(&mode));
}

static cohort_status status_of_query(cudaError_t code, bool *done)
{
    *done = code == cudaSuccess;
    return code == cudaErrorNotReady ? COHORT_OK : status_of_cuda(code, "the GPU's work");
}

cohort_status event_is_done(cudaEvent_t event, bool *done)
{
    const enum cudaStreamCaptureMode mode = capture_relax();
    const cudaError_t code = cuda.cudaEventQuery(event);
    capture_restore(mode);
    return status_of_query(code, done);
}

cohort_status stream_is_idle(cudaStream_t stream, bool *is_idle)
{
    const enum cudaStreamCaptureMode mode = capture_relax();
    const cudaError_t code = cuda.cudaStreamQuery(stream);
    capture_restore(mode);
    return status_of_query(code, is_idle);
}
