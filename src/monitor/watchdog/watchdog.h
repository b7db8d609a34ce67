/* One thread per process keeps the deadlines of all groups. It calls no MPI, and since it samples
 * what the calls leave in their group's watch, a call never reads the clock. */
#pragma once

#include "base/transfers.h"
#include "monitor/check/record.h"
#include "monitor/watchdog/stream_watch.h"

struct monitor;

enum { WATCHED_PEERS = 32 }; /* a box in three dimensions has 26 neighbours */

/* One wait, as the watchdog has seen it. */
struct stall {
    uint64_t progress;
    double seconds;
    double failed_seconds; /* since it was first seen to have no chance of ending well */
    double next_look;      /* for a culprit, in `seconds` */
    bool has_warned;
    /* Counts of the process's finished calls on the GPU: the latest seen, and the last that may be
     * ahead of this wait. */
    bool knows_backlog;
    uint64_t finished, last_ahead;
};

struct watch {
    /* Written by the group's thread. Relaxed: they matter only once they have long been still. */
    _Atomic uint64_t label;
    _Atomic size_t bytes;
    _Atomic uint64_t stream_calls;
    _Atomic int peer_count, peers[WATCHED_PEERS]; /* whom messages are waiting for */
    _Atomic bool peer_is_certain;
    _Atomic double timeout, warn_after;
    _Atomic bool has_failed; /* the program has been told, and the group is only cleared away */

    /* Written by the watchdog: how much of the first deadline has passed. */
    _Atomic double deadline_share;

    /* Under the watchdog's lock. */
    bool is_listed;
    bool shows_ranks; /* the group's layout and recorder may be read */
    struct stall call, stream;
    struct nccl_route *nccl;
    struct stream_watch streams;
    int next_suspect;
    struct monitor *next, *previous;
};

void watchdog_add(struct monitor *monitor);

/* Starts the thread unless it runs. Needs a group. */
cohort_status watchdog_start(void);

/* The thread ends with the last group. A group may be removed twice. */
void watchdog_remove(struct monitor *monitor);

/* Lets the node's other ranks see that this process is inside cohort_init. Needs a group. */
void watchdog_show_joining(bool is_joining);

/* Call these around a change to what reports read, such as a group's name or `errors`. */
void watchdog_pause(void);
void watchdog_resume(void);

/* Gives the watchdog a route whose stream calls it must follow, or with NULL takes it back. */
void watch_nccl(struct monitor *monitor, struct nccl_route *route);

/* A tick makes the first call for every group, and then the second. Either may end the job.
 * `elapsed` is the time since the last tick. False if the group is idle. */
void deadline_poll_streams(struct monitor *monitor, struct backlog *backlog);
bool deadline_check(struct monitor *monitor, double elapsed, struct backlog backlog);

extern HIDDEN _Atomic bool watchdog_is_asleep;
void watchdog_wake(void);

static inline uint64_t watch_label(const struct watch *watch)
{
    return atomic_load_explicit(&watch->label, memory_order_relaxed);
}

static inline void watch_enter(struct watch *watch, uint64_t label, size_t bytes)
{
    atomic_store_explicit(&watch->bytes, bytes, memory_order_relaxed);
    atomic_store_explicit(&watch->label, label | LABEL_INSIDE, memory_order_relaxed);
    /* Needs no fence: the watchdog looks once more, a tick after it says that it sleeps. */
    if (atomic_load_explicit(&watchdog_is_asleep, memory_order_relaxed))
        watchdog_wake();
}

/* Returns the label of the call that was left. */
static inline uint64_t watch_leave(struct watch *watch)
{
    const uint64_t label = watch_label(watch) & ~(uint64_t)LABEL_INSIDE;
    atomic_store_explicit(&watch->label, label, memory_order_relaxed);
    return label;
}

static ALWAYS_INLINE void watch_note_stream_call(struct watch *watch)
{
    const uint64_t calls = atomic_load_explicit(&watch->stream_calls, memory_order_relaxed);
    /* A poll that is asked about this call must see its launch. */
    atomic_store_explicit(&watch->stream_calls, calls + 1, memory_order_release);
}

static inline void watch_await_peer(struct watch *watch, int peer)
{
    atomic_store_explicit(&watch->peers[0], peer, memory_order_relaxed);
    atomic_store_explicit(&watch->peer_count, 1, memory_order_relaxed);
    atomic_store_explicit(&watch->peer_is_certain, true, memory_order_relaxed);
}

static ALWAYS_INLINE void watch_doubt_peers(struct watch *watch)
{
    atomic_store_explicit(&watch->peer_is_certain, false, memory_order_relaxed);
}

/* For NCCL, which does not tell which of the peers have done their part. `list` is not empty. */
static ALWAYS_INLINE void watch_await_transfers(struct watch *watch, const struct transfers *list)
{
    _Atomic int *last = watch->peers;
    const struct transfer *each = list->items, *const end = each + list->count;
    atomic_store_explicit(last, each->peer, memory_order_relaxed);
    while (++each < end && last < &watch->peers[WATCHED_PEERS - 1]) {
        const _Atomic int *known = watch->peers;
        while (known <= last && atomic_load_explicit(known, memory_order_relaxed) != each->peer)
            known++;
        if (known > last)
            atomic_store_explicit(++last, each->peer, memory_order_relaxed);
    }
    atomic_store_explicit(&watch->peer_count, (int)(last - watch->peers) + 1, memory_order_relaxed);
    watch_doubt_peers(watch);
}
