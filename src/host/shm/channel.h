/* The slot protocol under every shared-memory collective.
 *
 * A node's ranks number their steps alike. In a step a rank may post data in its own mailbox, and
 * may read what others posted for it; nobody writes to another's mailbox. A rank reads all that it
 * needs from a step before it calls channel_finish, and does that before it posts in a later round.
 *
 *     step = channel_next(c);
 *     copy_for_peers(&c->tuner, channel_claim(c, step, n), data, n);
 *     channel_publish(c, step);
 *     use(channel_await(c, peer, step, n));
 *     channel_finish(c);
 *
 * An algorithm whose posts may be longer than SLOT_DATA calls channel_reserve first.
 * Claiming and awaiting give NULL once the waiter has given up; `status` then says why. */
#pragma once

#include "base/util.h"
#include "base/wait.h"
#include "base/window.h"
#include "host/shm/copy.h"

#include <assert.h>

enum {
    LINE_BYTES = 64,
    LINE_PAIR = 128, /* processors fetch lines in pairs */
    SLOT_COUNT = 64,
    SLOT_DATA = 504,
    CHUNK_COUNT = 14, /* so that a chunk has left its readers' caches before its next use */
    CHUNK_BYTES = 64 << 10
};

/* Up to 56 bytes arrive in the stamp's own cache line. */
struct slot {
    _Alignas(LINE_PAIR) _Atomic uint64_t stamp;
    char data[SLOT_DATA];
};
static_assert(sizeof(struct slot) == sizeof(uint64_t) + SLOT_DATA, "a slot must fill its lines");

struct mailbox {
    _Alignas(LINE_PAIR) _Atomic uint64_t finished;
    _Alignas(LINE_PAIR) _Atomic uint64_t kinds_shown; /* see host/shm/kinds.h */
    _Atomic uint64_t kinds_verdict;
    struct slot slots[SLOT_COUNT];
    /* Their stride follows the channel's capacity. The bytes behind them may have no memory. */
    char chunks[CHUNK_COUNT * CHUNK_BYTES];
};

/* Hears that a channel has found no room for longer chunks. */
struct room_listener {
    void (*note_no_room)(void *context);
    void *context;
};

struct channel {
    struct window window; /* of mailboxes */
    int rank, size;
    uint64_t step, kinds_round;
    size_t claimed; /* bytes, in the latest post */
    /* These two are the same on all ranks. */
    size_t capacity; /* of a post: from SLOT_DATA to CHUNK_BYTES */
    bool lacks_room; /* so the capacity stays as it is */
    /* Part of every stamp, so that ranks in different calls never take each other's data. */
    uint64_t signature;
    uint64_t all_finished; /* every rank is known to be past this step */
    uint64_t chunk_steps[CHUNK_COUNT];
    struct copy_tuner tuner;
    struct waiter *waiter;
    cohort_status status;
    struct room_listener listener;
};

static inline size_t channel_capacity_for(size_t post_bytes)
{
    return post_bytes <= SLOT_DATA ? SLOT_DATA : (size_t)2 << log2_floor(post_bytes - 1);
}

/* Without a gap, a reader's processor prefetches the next chunk, just as its owner is about to
 * write it. That slows a call of a few KiB by a fifth. */
static inline size_t channel_chunk_stride(size_t capacity)
{
    enum { GAP = 2048 };
    return min_size(capacity + GAP, CHUNK_BYTES);
}

/* The bytes of a mailbox's chunks that are in use at that capacity. */
static inline size_t channel_chunk_bytes(size_t capacity)
{
    return capacity > SLOT_DATA ? CHUNK_COUNT * channel_chunk_stride(capacity) : 0;
}

/* One step, after which `*holds` only if it did on all ranks. */
bool channel_agree(struct channel *channel, bool *holds);

COLD bool channel_grow(struct channel *channel, size_t bytes);

/* Raises the capacity to `bytes`, at most CHUNK_BYTES. All ranks call it alike, with every step
 * finished, and it may wait for them. If /dev/shm has no room the capacity stays lower, and the
 * caller must make shorter posts. False once the waiter has given up. */
static inline bool channel_reserve(struct channel *channel, size_t bytes)
{
    return bytes <= channel->capacity || channel->lacks_room || channel_grow(channel, bytes);
}

/* Waits until a peer's count, which only grows, is `least` or more. */
bool channel_wait_for_count(struct channel *channel, const _Atomic uint64_t *count, uint64_t least,
                            uint64_t *seen);
bool channel_wait_for_readers(struct channel *channel, uint64_t step);
bool channel_wait_for_stamp(struct channel *channel, const struct slot *slot, uint64_t stamp);

static inline struct mailbox *channel_mailbox(const struct channel *channel, int rank)
{
    return window_part(&channel->window, rank);
}

static inline char *channel_data(const struct channel *channel, struct mailbox *mailbox,
                                 uint64_t step, size_t bytes)
{
    return bytes <= SLOT_DATA
               ? mailbox->slots[step % SLOT_COUNT].data
               : mailbox->chunks + step % CHUNK_COUNT * channel_chunk_stride(channel->capacity);
}

static inline uint64_t channel_next(struct channel *channel)
{
    return ++channel->step;
}

/* Where this rank writes `bytes`, at most the capacity, for the step. */
static inline char *channel_claim(struct channel *channel, uint64_t step, size_t bytes)
{
    /* Waiting for half the ring at once spreads the cost of asking every peer over many calls. */
    if (step > channel->all_finished + SLOT_COUNT &&
        !channel_wait_for_readers(channel, step - SLOT_COUNT / 2))
        return NULL;
    channel->claimed = bytes;
    if (bytes > SLOT_DATA) {
        uint64_t *last_use = &channel->chunk_steps[step % CHUNK_COUNT];
        if (*last_use > channel->all_finished && !channel_wait_for_readers(channel, *last_use))
            return NULL;
        *last_use = step;
    }
    return channel_data(channel, channel_mailbox(channel, channel->rank), step, bytes);
}

/* The next post is likely to be as long as the last, so its lines are fetched during the wait. Not
 * the stamp's, which readers will be polling. */
static inline void channel_prepare(struct channel *channel, uint64_t step)
{
    enum { MAX_PREPARED = 4096, BESIDE_STAMP = LINE_BYTES - sizeof(uint64_t) };
    const size_t bytes = channel->claimed;
    const bool is_in_slot = bytes <= SLOT_DATA;
    if (bytes > MAX_PREPARED ||
        (!is_in_slot && channel->chunk_steps[step % CHUNK_COUNT] > channel->all_finished))
        return;
    const char *data = channel_data(channel, channel_mailbox(channel, channel->rank), step, bytes);
    for (size_t at = is_in_slot ? BESIDE_STAMP : 0; at < bytes; at += LINE_BYTES)
        copy_reclaim_line(data + at);
}

static inline void channel_publish(struct channel *channel, uint64_t step)
{
    /* Release: the data is written before a reader can see the stamp. */
    atomic_store_explicit(&channel_mailbox(channel, channel->rank)->slots[step % SLOT_COUNT].stamp,
                          channel->signature + step, memory_order_release);
    channel_prepare(channel, step + 1);
}

/* What `peer` posted in the step; `bytes` is what it claimed. */
static inline const char *channel_await(struct channel *channel, int peer, uint64_t step,
                                        size_t bytes)
{
    struct mailbox *mailbox = channel_mailbox(channel, peer);
    const struct slot *slot = &mailbox->slots[step % SLOT_COUNT];
    const uint64_t stamp = channel->signature + step;
    /* Acquire: pairs with channel_publish. */
    if (atomic_load_explicit(&slot->stamp, memory_order_acquire) != stamp &&
        !channel_wait_for_stamp(channel, slot, stamp))
        return NULL;
    return channel_data(channel, mailbox, step, bytes);
}

/* Having heard from every rank in `step`, even indirectly, shows for free that they have all
 * finished the steps before it. */
static inline void channel_heard_from_all(struct channel *channel, uint64_t step)
{
    channel->all_finished = step - 1;
}

static inline void channel_finish(struct channel *channel)
{
    /* Release: this rank's reads are over before a writer can reuse what it read. */
    atomic_store_explicit(&channel_mailbox(channel, channel->rank)->finished, channel->step,
                          memory_order_release);
    waiter_note_progress(channel->waiter);
}
