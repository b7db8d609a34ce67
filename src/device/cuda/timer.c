#include "device/timer.h"

#include "device/cuda/stream.h"

static bool succeeds(cudaError_t code)
{
    cuda_disregard(code);
    return code == cudaSuccess;
}

static bool create_once(void **event)
{
    cudaEvent_t made = *event;
    if (!made && succeeds(cuda.cudaEventCreateWithFlags(&made, cudaEventDefault)))
        *event = made;
    return *event != NULL;
}

static bool create_stream_once(void **stream)
{
    cudaStream_t made = *stream;
    if (!made && succeeds(cuda.cudaStreamCreateWithFlags(&made, cudaStreamNonBlocking)))
        *stream = made;
    return *stream != NULL;
}

bool timer_start(struct timer *timer, cohort_when when, void **idle_stream)
{
    const bool is_on_stream = when.kind == WHEN_ON_STREAM;
    cudaStream_t stream = is_on_stream ? when.target : cudaStreamLegacy;
    enum cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    return succeeds(cuda.cudaStreamIsCapturing(stream, &capture)) &&
           capture == cudaStreamCaptureStatusNone && create_once(&timer->start) &&
           create_once(&timer->stop) && (is_on_stream || create_stream_once(idle_stream)) &&
           succeeds(cuda.cudaEventRecord(timer->start, stream));
}

/* Not on the legacy stream, which would wait for other threads' work, and would break a capture
 * that one of them has begun meanwhile. */
bool timer_stop(const struct timer *timer, cohort_when when, void *idle_stream)
{
    return succeeds(
        cuda.cudaEventRecord(timer->stop, when.kind == WHEN_ON_STREAM ? when.target : idle_stream));
}

bool timer_read(const struct timer *timer, double *seconds)
{
    float milliseconds = 0;
    const enum cudaStreamCaptureMode mode = capture_relax();
    cudaError_t code = cuda.cudaEventQuery(timer->start);
    if (code == cudaSuccess)
        code = cuda.cudaEventQuery(timer->stop);
    if (code == cudaSuccess)
        code = cuda.cudaEventElapsedTime(&milliseconds, timer->start, timer->stop);
    capture_restore(mode);
    if (code != cudaErrorNotReady && succeeds(code))
        *seconds = milliseconds > 0 ? 1e-3 * (double)milliseconds : 0;
    return code != cudaErrorNotReady;
}

void timer_destroy(const struct timer *timer)
{
    events_destroy((const cudaEvent_t[]){timer->start, timer->stop}, 2);
}

void timer_destroy_stream(void *idle_stream)
{
    stream_destroy(&(const struct stream){.handle = idle_stream});
}
