/* The time between two points of a stream: that of cohort_on_stream, or else the legacy default
 * stream. Its GPU must be current. No call waits, or leaves an error behind. */
#pragma once

#include "base/call.h"

/* Starts zeroed, and can be used again once it has been read. */
struct timer {
    void *start, *stop;
};

/* False if the stream is being captured, or CUDA fails. */
bool timer_start(struct timer *timer, cohort_when when);
bool timer_stop(const struct timer *timer, cohort_when when);

/* False while the GPU has yet to reach the stop. If CUDA fails, it leaves `*seconds` as it is. */
bool timer_read(const struct timer *timer, double *seconds);

void timer_destroy(const struct timer *timer);
