/* The protocol under small deferred reductions, in which no rank ever waits.
 *
 * Each rank writes posts to its outbox, a ring, and reads all other ranks' posts in order. All
 * ranks' posts have the same sizes, and so the same places. A rank whose outbox is full sends its
 * post some other way, and shows that it has bypassed the outbox.
 *
 *     place = outbox_next(o, signature, n);
 *     outbox_write(o, place, data, n);
 *     outbox_look(o, peer, place) == OUTBOX_POSTED, and then use(outbox_data(o, peer, place));
 *     outbox_finish(o, place); */
#pragma once

#include "host/shm/channel.h"

enum { OUTBOX_BYTES = 32 << 10, STAMP_BYTES = sizeof(uint64_t) };

struct outbox_memory {
    /* A post is its stamp and then its data, so up to 56 bytes arrive in the stamp's cache line. */
    _Alignas(LINE_PAIR) _Atomic uint64_t words[OUTBOX_BYTES / STAMP_BYTES];
    _Alignas(LINE_PAIR) _Atomic uint64_t finished; /* the end of the last post that it has read */
    _Alignas(LINE_PAIR) _Atomic uint64_t bypassed; /* the end of its last post that did not fit */
};

/* Places count the bytes of all laps. */
struct outbox_place {
    uint64_t start, end, stamp;
};

/* Starts zeroed, but for its window and rank. */
struct outbox {
    struct window window; /* of outbox_memory */
    int rank;
    uint64_t end;          /* of the latest post */
    uint64_t all_finished; /* every peer is known to have read this far */
    struct copy_tuner tuner;
};

static inline struct outbox_memory *outbox_memory(const struct outbox *outbox, int rank)
{
    return window_part(&outbox->window, rank);
}

static inline _Atomic uint64_t *outbox_stamp(const struct outbox *outbox, int rank, uint64_t start)
{
    return &outbox_memory(outbox, rank)->words[start % OUTBOX_BYTES / STAMP_BYTES];
}

static inline char *outbox_data(const struct outbox *outbox, int rank,
                                const struct outbox_place *place)
{
    return (char *)outbox_memory(outbox, rank) + place->start % OUTBOX_BYTES + STAMP_BYTES;
}

/* Where a post of `length` starts if it follows `end`. None wraps. */
static inline uint64_t outbox_start_after(uint64_t end, uint64_t length)
{
    const uint64_t left = OUTBOX_BYTES - end % OUTBOX_BYTES;
    return length <= left ? end : end + left;
}

/* `signature` is part of the stamp, so that ranks in different calls never take each other's data.
 */
static inline struct outbox_place outbox_next(struct outbox *outbox, uint64_t signature,
                                              size_t bytes)
{
    const uint64_t length = (STAMP_BYTES + bytes + LINE_PAIR - 1) / LINE_PAIR * LINE_PAIR;
    const uint64_t start = outbox_start_after(outbox->end, length);
    outbox->end = start + length;
    return (struct outbox_place){start, outbox->end, signature + outbox->end};
}

static inline bool outbox_has_room(struct outbox *outbox, const struct outbox_place *place)
{
    if (place->end <= outbox->all_finished + OUTBOX_BYTES)
        return true;
    uint64_t least = UINT64_MAX;
    for (int peer = 0; peer < outbox->window.parts; peer++) {
        /* Acquire: pairs with outbox_finish. */
        const uint64_t seen =
            atomic_load_explicit(&outbox_memory(outbox, peer)->finished, memory_order_acquire);
        least = peer != outbox->rank && seen < least ? seen : least;
    }
    outbox->all_finished = least;
    return place->end <= least + OUTBOX_BYTES;
}

/* As channel_prepare: the next post is likely to be as long, so its lines are fetched now. */
static inline void outbox_prepare(const struct outbox *outbox, uint64_t length, size_t bytes)
{
    const struct outbox_place next = {.start = outbox_start_after(outbox->end, length)};
    if (next.start + length > outbox->all_finished + OUTBOX_BYTES)
        return;
    for (size_t at = LINE_BYTES - STAMP_BYTES; at < bytes; at += LINE_BYTES)
        copy_reclaim_line(outbox_data(outbox, outbox->rank, &next) + at);
}

/* False if the post has to bypass the outbox. */
static inline bool outbox_write(struct outbox *outbox, const struct outbox_place *place,
                                const void *data, size_t bytes)
{
    if (!outbox_has_room(outbox, place)) {
        /* Release: a reader that sees this sees the stamps of all earlier posts. */
        atomic_store_explicit(&outbox_memory(outbox, outbox->rank)->bypassed, place->end,
                              memory_order_release);
        return false;
    }
    if (bytes)
        copy_for_peers(&outbox->tuner, outbox_data(outbox, outbox->rank, place), data, bytes);
    /* Release: the data is written before a reader can see the stamp. */
    atomic_store_explicit(outbox_stamp(outbox, outbox->rank, place->start), place->stamp,
                          memory_order_release);
    outbox_prepare(outbox, place->end - place->start, bytes);
    return true;
}

enum outbox_news { OUTBOX_ABSENT, OUTBOX_POSTED, OUTBOX_BYPASSED };

/* For the first post that this rank has not finished. */
static inline enum outbox_news outbox_look(const struct outbox *outbox, int peer,
                                           const struct outbox_place *place)
{
    /* Acquire, both: they pair with outbox_write. The stamp comes second, since it may be a later
     * post that has bypassed the outbox. */
    const uint64_t bypassed =
        atomic_load_explicit(&outbox_memory(outbox, peer)->bypassed, memory_order_acquire);
    if (atomic_load_explicit(outbox_stamp(outbox, peer, place->start), memory_order_acquire) ==
        place->stamp)
        return OUTBOX_POSTED;
    return bypassed >= place->end ? OUTBOX_BYPASSED : OUTBOX_ABSENT;
}

static inline void outbox_finish(const struct outbox *outbox, const struct outbox_place *place)
{
    /* Release: this rank's reads are over before a writer can reuse what it read. */
    atomic_store_explicit(&outbox_memory(outbox, outbox->rank)->finished, place->end,
                          memory_order_release);
}
