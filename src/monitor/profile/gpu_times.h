/* Times a group's calls on device memory with events. The host's clock would see only the launch of
 * a call on a stream, and would add the program's earlier kernels to a call that blocks or is
 * waited for. */
#pragma once

#include "monitor/profile/profile.h"

/* Starts zeroed. Beginning and finishing need the group's GPU to be current. */
struct gpu_times {
    struct gpu_call *running; /* from gpu_times_begin to gpu_times_end */
    struct gpu_call *oldest, *newest, *spare;
    int count;
    void *idle_stream;
};

void gpu_times_begin(struct gpu_times *times, struct profile *profile, cohort_when when);

/* The call is counted once the GPU has finished it. One that cannot be timed, as in a capture, is
 * counted at once, without a time. None counts for more than `max_seconds`. */
void gpu_times_end(struct gpu_times *times, struct profile *profile, cohort_when when,
                   const struct timed_call *call, double max_seconds);

/* When the group's calls are over: counts the last of them, and destroys the events. */
void gpu_times_finish(struct gpu_times *times, struct profile *profile);

/* It leaves CUDA alone. */
void gpu_times_free(struct gpu_times *times);
