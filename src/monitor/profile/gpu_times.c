#include "monitor/profile/gpu_times.h"

#include "device/timer.h"

#include <math.h>
#include <stdlib.h>

/* CUDA itself holds a host back long before it is this far ahead. */
enum { MAX_UNFINISHED = 4096 };

struct gpu_call {
    struct timer timer;
    struct timed_call call;
    double max_seconds;
    struct gpu_call *next;
};

static void set_aside(struct gpu_times *times, struct gpu_call *unused)
{
    unused->next = times->spare;
    times->spare = unused;
}

/* One that is unfinished at `deadline` is counted without a time. */
static void count_finished(struct gpu_times *times, struct profile *profile, double deadline)
{
    for (struct gpu_call *oldest = NULL; (oldest = times->oldest);) {
        double seconds = 0;
        if (!timer_read(&oldest->timer, &seconds) && (!deadline || clock_seconds() < deadline))
            return;
        profile_count_on_gpu(profile, &oldest->call, fmin(seconds, oldest->max_seconds));
        times->oldest = oldest->next;
        set_aside(times, oldest);
    }
}

void gpu_times_begin(struct gpu_times *times, struct profile *profile, cohort_when when)
{
    /* The last call has failed, or was deferred and has not been waited for. */
    if (times->running)
        set_aside(times, times->running);
    times->running = NULL;
    count_finished(times, profile, 0);
    if (!times->spare && times->count < MAX_UNFINISHED)
        times->count += (times->spare = calloc(1, sizeof *times->spare)) != NULL;
    if (times->spare && timer_start(&times->spare->timer, when, &times->idle_stream)) {
        times->running = times->spare;
        times->spare = times->running->next;
    }
}

void gpu_times_end(struct gpu_times *times, struct profile *profile, cohort_when when,
                   const struct timed_call *call, double max_seconds)
{
    struct gpu_call *ended = times->running;
    if (!ended || !timer_stop(&ended->timer, when, times->idle_stream)) {
        profile_count_on_gpu(profile, call, 0);
        return;
    }
    times->running = ended->next = NULL;
    ended->call = *call;
    ended->max_seconds = max_seconds;
    *(times->oldest ? &times->newest->next : &times->oldest) = ended;
    times->newest = ended;
}

void gpu_times_finish(struct gpu_times *times, struct profile *profile)
{
    static const double patience = 1;
    for (const double deadline = clock_seconds() + patience; times->oldest; clock_sleep(50e-6))
        count_finished(times, profile, deadline);
    if (times->running)
        timer_destroy(&times->running->timer);
    for (struct gpu_call *each = times->spare; each; each = each->next)
        timer_destroy(&each->timer);
    timer_destroy_stream(times->idle_stream);
}

static void free_list(struct gpu_call *first)
{
    for (struct gpu_call *next = NULL; first; first = next) {
        next = first->next;
        free(first);
    }
}

void gpu_times_free(struct gpu_times *times)
{
    free(times->running);
    free_list(times->oldest);
    free_list(times->spare);
}
