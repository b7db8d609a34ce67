#include "monitor/watchdog/stream_watch.h"

#include "base/util.h"

#include <math.h>

static cohort_status poll_route(void *argument)
{
    struct stream_watch *watch = argument;
    return nccl_poll(watch->route, &watch->answer);
}

cohort_status stream_watch_update(struct stream_watch *watch, struct nccl_route *route,
                                  uint64_t calls)
{
    if (watch->poll && helper_is_done(watch->poll)) {
        const cohort_status status = helper_finish(watch->poll);
        watch->poll = NULL;
        watch->progress = watch->answer;
        watch->calls_covered = watch->calls_asked;
        TRY(status);
    }
    if (!watch->poll && (stream_watch_is_waiting(watch, calls) || watch->progress.has_graphs)) {
        watch->route = route;
        watch->calls_asked = calls;
        /* If no thread can be had, the next tick tries again. */
        (void)helper_start(&watch->poll, poll_route, watch);
    }
    return COHORT_OK;
}

void stream_watch_stop(struct stream_watch *watch)
{
    if (!watch->poll)
        return;
    /* Not helper_finish, whose error would replace the caller's. */
    helper_finish_within(watch->poll, INFINITY);
    watch->poll = NULL;
}
