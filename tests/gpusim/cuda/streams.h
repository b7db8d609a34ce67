/* Streams, events and capture, as the other calls use them. Everything here needs the lock. */
#pragma once

#include "gpusim/cuda/queue.h"

/* A place in a stream: a task, or a point in a capture. */
struct mark {
    struct task *task;
    uint64_t capture_id;
    struct clock clock;
};

/* The stream behind a handle, where the built-in handles mean those of `device`. */
struct stream *sim_stream_of(cudaStream_t handle, int device);
/* The same on the current device, for a call that is about to use the stream. */
struct stream *sim_stream(cudaStream_t handle);

/* Enqueues `work`, or captures it. Takes the work over, also on failure. */
cudaError_t sim_submit(struct stream *stream, struct work *work);
cudaError_t sim_mark(struct stream *stream, struct mark *mark);
cudaError_t sim_follow(struct stream *stream, const struct mark *mark);
cudaError_t sim_capture_of(cudaStream_t stream, enum cudaStreamCaptureStatus *status, uint64_t *id);

/* Each of these fails, and breaks the captures concerned, if a capture forbids the action. */
cudaError_t sim_allow_unsafe_call(void);
cudaError_t sim_allow_stream_wait(struct stream *stream);
cudaError_t sim_allow_mark_wait(const struct mark *mark);
cudaError_t sim_allow_device_wait(int device);
