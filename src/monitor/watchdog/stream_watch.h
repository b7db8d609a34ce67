/* What the watchdog knows of a group's calls on streams. It asks CUDA through a helper thread,
 * since a query can block for as long as another thread of the program is stuck inside CUDA. */
#pragma once

#include "base/helper_thread.h"
#include "device/nccl.h"

struct stream_watch {
    struct stream_progress progress; /* from the latest poll that has ended */
    uint64_t calls_covered;          /* by that poll */

    struct helper *poll; /* NULL unless one is under way; it then owns the rest */
    struct nccl_route *route;
    struct stream_progress answer;
    uint64_t calls_asked;
};

/* Takes in a finished poll, whose error it gives, and starts the next if one is needed. `calls`
 * counts the group's calls on streams. */
cohort_status stream_watch_update(struct stream_watch *watch, struct nccl_route *route,
                                  uint64_t calls);

/* May one of those calls be unfinished? */
static inline bool stream_watch_is_waiting(const struct stream_watch *watch, uint64_t calls)
{
    return calls != watch->calls_covered || watch->progress.completed < watch->progress.launched;
}

/* Waits for the poll under way. */
void stream_watch_stop(struct stream_watch *watch);
