#include "device/timer.h"

#include "device/cuda/stream.h"

static bool succeeds(cudaError_t code)
{
    cuda_disregard(code);
    return code == cudaSuccess;
}

static cudaStream_t stream_of(cohort_when when)
{
    return when.kind == WHEN_ON_STREAM ? when.target : cudaStreamLegacy;
}

static bool create_once(void **event)
{
    cudaEvent_t made = *event;
    if (!made && succeeds(cuda.cudaEventCreateWithFlags(&made, cudaEventDefault)))
        *event = made;
    return *event != NULL;
}

bool timer_start(struct timer *timer, cohort_when when)
{
    enum cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    return succeeds(cuda.cudaStreamIsCapturing(stream_of(when), &capture)) &&
           capture == cudaStreamCaptureStatusNone && create_once(&timer->start) &&
           create_once(&timer->stop) &&
           succeeds(cuda.cudaEventRecord(timer->start, stream_of(when)));
}

bool timer_stop(const struct timer *timer, cohort_when when)
{
    return succeeds(cuda.cudaEventRecord(timer->stop, stream_of(when)));
}

bool timer_read(const struct timer *timer, double *seconds)
{
    const enum cudaStreamCaptureMode mode = capture_relax();
    const cudaError_t code = cuda.cudaEventQuery(timer->stop);
    float milliseconds = 0;
    if (code != cudaErrorNotReady && succeeds(code) &&
        succeeds(cuda.cudaEventElapsedTime(&milliseconds, timer->start, timer->stop)))
        *seconds = 1e-3 * (double)milliseconds;
    capture_restore(mode);
    return code != cudaErrorNotReady;
}

void timer_destroy(const struct timer *timer)
{
    events_destroy((const cudaEvent_t[]){timer->start, timer->stop}, 2);
}
