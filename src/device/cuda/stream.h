/* A stream of cohort's own, which can be ordered after the program's work. */
#pragma once

#include "device/cuda/cudart.h"

struct stream {
    cudaStream_t handle;
    cudaEvent_t followed;
};

/* Both take zeroed handles; destroy even after a failure. */
cohort_status stream_create(struct stream *stream);
void stream_destroy(const struct stream *stream);
cohort_status events_create(cudaEvent_t *events, size_t count);
void events_destroy(const cudaEvent_t *events, size_t count);

cohort_status stream_follow(const struct stream *stream, cudaStream_t leader);

static inline cohort_status stream_is_capturing(cudaStream_t stream, bool *capturing)
{
    enum cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    TRY_CUDA(cudaStreamIsCapturing, stream, &capture);
    *capturing = capture != cudaStreamCaptureStatusNone;
    return COHORT_OK;
}

/* In any other capture mode, a query or an allocation would break another thread's capture. Pass
 * what the first gives to the second. */
enum cudaStreamCaptureMode capture_relax(void);
void capture_restore(enum cudaStreamCaptureMode mode);

cohort_status event_is_done(cudaEvent_t event, bool *done);
cohort_status stream_is_idle(cudaStream_t stream, bool *is_idle);
