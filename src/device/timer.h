/* The time that a call takes on a GPU, from when the work that it follows is over. No function here
 * waits, or leaves an error behind. */
#pragma once

#include "base/call.h"

/* Starts zeroed, and can be used again once it has been read. */
struct timer {
    void *start, *stop;
};

/* The GPU must be current. False if the stream is being captured, or CUDA fails. A call that is on
 * no stream needs `*idle_stream`, which is made if it is NULL. */
bool timer_start(struct timer *timer, cohort_when when, void **idle_stream);

/* After the launch of a call on a stream, or once any other call is over. */
bool timer_stop(const struct timer *timer, cohort_when when, void *idle_stream);

/* False while the GPU has yet to get there. If CUDA fails, it leaves `*seconds` as it is. */
bool timer_read(const struct timer *timer, double *seconds);

void timer_destroy(const struct timer *timer);
void timer_destroy_stream(void *idle_stream);
