/* A message that stays in its sender's memory from cohort_alloc. Its link carries only an *offer*,
 * and the reader copies the data from where it lies.
 *
 * The sender cannot finish before that, yet the reader may sit in MPI for as long as it likes. So
 * the sender may withdraw an offer that is still open, and divert the message. */
#pragma once

#include "host/shm/allocations.h"
#include "host/shm/link.h"

enum offer_state { OFFER_OPEN, OFFER_BEING_TAKEN, OFFER_TAKEN, OFFER_WITHDRAWN };

struct offer {
    struct shared_address address;
    size_t bytes;
    _Atomic int state;
};
static_assert(sizeof(struct offer) <= ENTRY_DATA, "an offer must fit its entry");

static inline struct offer *offer_in(const struct entry *entry)
{
    return (struct offer *)entry->data;
}

/* Sends the link's next message as an offer. NULL if the link has no room. */
static inline const struct entry *offer_make(struct link_writer *writer,
                                             struct shared_address address, size_t bytes, int tag)
{
    char *room = link_claim(writer, sizeof(struct offer));
    if (!room)
        return NULL;
    *(struct offer *)room = (struct offer){address, bytes, OFFER_OPEN};
    writer->claimed.end = writer->claimed.start;
    link_publish(writer, tag);
    return (const struct entry *)(room - offsetof(struct entry, data));
}

/* No other message that takes the link is empty. */
static inline bool entry_is_offer(const struct entry *entry)
{
    return entry->offset && !entry->bytes;
}

/* For the sender of message `number`. Its entry is used again only once the reader is done. */
static inline enum offer_state offer_look(const struct entry *entry, uint64_t number)
{
    /* Relaxed: only this rank writes the number. Acquire: pairs with offer_finish. */
    return atomic_load_explicit(&entry->number, memory_order_relaxed) != number
               ? OFFER_TAKEN
               : (enum offer_state)atomic_load_explicit(&offer_in(entry)->state,
                                                        memory_order_acquire);
}

/* Moves an open offer to being taken or to withdrawn. False if the other end was first. */
static inline bool offer_close(const struct entry *entry, enum offer_state state)
{
    int open = OFFER_OPEN;
    return atomic_compare_exchange_strong(&offer_in(entry)->state, &open, (int)state);
}

static inline void offer_finish(const struct entry *entry)
{
    /* Release: the reads are over before the sender can change its buffer. */
    atomic_store_explicit(&offer_in(entry)->state, OFFER_TAKEN, memory_order_release);
}
