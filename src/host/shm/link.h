/* The messages from one rank to another of its node, through a ring that the writer makes at its
 * first message and enlarges as needed. Both ends number the messages, from 1.
 *
 * A writer waits a few microseconds at most. It diverts a message that does not fit: that one then
 * travels some other way, and the reader learns so here. A reader may take the messages in any
 * order. */
#pragma once

#include "base/pool.h"
#include "base/util.h"
#include "host/shm/channel.h"

enum { ENTRY_COUNT = 31, ENTRY_DATA = 232 };

enum { NO_TAG = INT32_MIN };

/* Up to 40 bytes arrive in the number's own cache line. */
struct entry {
    _Alignas(LINE_PAIR) _Atomic uint64_t number;
    uint32_t offset; /* of the data from the start of the ring; 0 if it is diverted */
    uint32_t bytes;
    int32_t tag;
    _Alignas(8) char data[ENTRY_DATA];
};

/* Longer messages lie behind it. */
struct ring {
    struct entry entries[ENTRY_COUNT];
    _Alignas(LINE_PAIR) _Atomic uint64_t taken;    /* entries that the reader is done with */
    _Alignas(LINE_PAIR) _Atomic uint64_t diverted; /* the latest message that found no entry */
    _Atomic int ends_closed;
};
static_assert(sizeof(struct ring) == 8192, "a ring must fill its pages");
static_assert(ENTRY_COUNT <= 32, "the entries must be bits of a word");

/* What both ends have. Start an end zeroed but for the first three. */
struct link_end {
    struct pool *pool;
    _Atomic uint64_t *region; /* in shared memory: where the ring is, or 0 */
    size_t max_bytes;         /* of the ring and all behind it; at most REGION_BYTES */
    struct ring *ring;
    uint64_t number; /* of the latest message that has been written, or is expected */
    uint64_t taken;  /* a writer's copy may be old */
};

/* ---- Writing ---- */

/* In bytes from the start of the ring. */
struct span {
    uint32_t start, end;
};

struct link_writer {
    struct link_end end;
    uint64_t posted; /* entries */
    size_t reserved; /* bytes */
    bool cannot_grow;
    struct span claimed, free;
    struct span spans[ENTRY_COUNT]; /* of each entry's data, if that lies behind the ring */
};

/* Where to write the next message, which link_publish then sends; or NULL. */
char *link_claim(struct link_writer *writer, size_t bytes);
void link_publish(struct link_writer *writer, int tag);

/* Tells the reader that the next message goes another way. */
void link_divert(struct link_writer *writer, int tag);

/* How many messages have been written since the oldest that is still in the ring. */
uint64_t link_backlog(const struct link_writer *writer);

void link_close_writer(struct link_writer *writer);

/* ---- Reading ---- */

struct link_reader {
    struct link_end end;
    uint64_t last_taken; /* the number in the entry before the oldest */
    uint32_t done;       /* a bit for each entry, from the oldest on */
};

enum arrival {
    ARRIVAL_AWAITED,
    ARRIVAL_UNKNOWN, /* there is no ring, which the writer may have been unable to make */
    ARRIVAL_DIVERTED,
    ARRIVAL_HERE,
    ARRIVAL_FAILED /* the error is set */
};

/* `*entry` is the message's, or NULL if it has none. Pass it to link_release after its last use. */
enum arrival link_find(struct link_reader *reader, uint64_t number, const struct entry **entry);
void link_release(struct link_reader *reader, const struct entry *entry);

/* It starts fetching the first lines, since the processor's own prefetching needs a run-up. */
static inline const char *link_data(const struct link_reader *reader, const struct entry *entry)
{
    enum { MAX_FETCHED = 2048 };
    const char *data = (const char *)reader->end.ring + entry->offset;
    for (size_t at = LINE_BYTES; at < min_size(entry->bytes, MAX_FETCHED); at += LINE_BYTES)
        __builtin_prefetch(data + at);
    return data;
}

void link_close_reader(struct link_reader *reader);
