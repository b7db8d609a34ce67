/* What the watchdog knows of a group's calls on streams. One poller thread asks CUDA for all
 * groups, since a query can block for as long as another thread of the program is stuck inside
 * CUDA. */
#pragma once

#include "device/nccl.h"

struct stream_watch {
    struct stream_progress progress; /* from the latest poll that has ended */
    uint64_t calls_covered;          /* by that poll */
    struct backlog tickets;

    /* Under the poller's lock. */
    enum { POLL_NONE, POLL_ASKED, POLL_ANSWERED } poll;
    struct nccl_route *route;
    uint64_t calls_asked;
    struct stream_progress answer;
    cohort_status status;
    char *error;
    struct stream_watch *next_asked;
};

/* Takes in a finished poll, whose error it gives. `calls` counts the group's calls on streams. The
 * group's share is added to the process's `backlog`. */
cohort_status stream_watch_update(struct stream_watch *watch, struct nccl_route *route,
                                  uint64_t calls, struct backlog *backlog);

/* Asks for the next poll if one is needed, once `backlog` holds the shares of all groups. */
void stream_watch_renew(struct stream_watch *watch, struct nccl_route *route, uint64_t calls,
                        struct backlog backlog);

/* May one of those calls be unfinished? */
static inline bool stream_watch_is_waiting(const struct stream_watch *watch, uint64_t calls)
{
    return calls != watch->calls_covered || watch->progress.completed < watch->progress.launched;
}

/* Waits for the poll under way. */
void stream_watch_stop(struct stream_watch *watch);

/* Ends the poller, once all watches have stopped. */
void stream_watch_end_poller(void);
