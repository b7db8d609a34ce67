/* What a group needs of its GPU, apart from NCCL: telling memory apart, and copies for staging. */
#pragma once

#include "base/call.h"
#include "base/wait.h"

enum { DEVICE_MARKS = 4 };

struct device;

/* Freeing waits for every kernel on the GPU, so a closed device is only set aside for the next
 * group, until device_free_closed. A failed call's work may never finish: no other group gets its
 * stream, and from then on nothing is freed. */
cohort_status device_open(struct device **device, int ordinal, size_t staging_bytes);
void device_close(struct device *device, bool has_failed);
void device_free_closed(void);

/* Says, and asks, whether the process may have a kernel that will never finish. */
void device_note_failure(void);
bool device_has_failed(void);

/* This thread's GPU, or -1 if CUDA fails. */
int device_current(void);

/* Makes a GPU current in this thread, as all calls below need. `*previous` is -1 if there is
 * nothing to restore. */
cohort_status device_select(int ordinal, int *previous);
void device_restore(int previous);

/* CUDA shuts down early in exit, perhaps before a handler or a destructor that finalizes. */
bool device_has_shut_down(void);

/* The ordinal of the GPU that holds the memory, or one of these. The last sets the error. Any
 * host memory that the current GPU can use counts as pinned. */
enum { HOST_MEMORY = -2, PINNED_MEMORY = -3, MANAGED_MEMORY = -4, UNKNOWN_MEMORY = -5 };
int device_holding(const void *data);

cohort_status device_is_capturing(cohort_when when, bool *capturing);

/* Has all the work on a stream finished? It must not be capturing. */
cohort_status device_is_idle(void *stream, bool *is_idle);

/* Pinned memory of the size given to device_open. */
char *device_staging(const struct device *device);

/* Copies run in order on the group's own stream. They follow the caller's stream for
 * cohort_on_stream, and else the legacy default stream. */
cohort_status device_follow(struct device *device, cohort_when when);
void *device_stream(const struct device *device);
cohort_status device_copy(struct device *device, void *to, const void *from, size_t bytes);
cohort_status device_mark(struct device *device, int mark);
cohort_status device_await(struct device *device, int mark, struct waiter *waiter);

/* An NVTX range, for profilers. */
void device_range_begin(const char *name);
void device_range_end(void);
