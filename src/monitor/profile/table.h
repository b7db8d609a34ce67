/* A rank's calls, summed by site, function, route and size. The table has a fixed size, and lies in
 * a window, so that the rank which ends a job can read those of its node. */
#pragma once

#include "base/call.h"
#include "base/hash.h"

enum call_trait {
    IS_COLLECTIVE = 1 << 0,
    IS_DEFERRED_WAIT = 1 << 1, /* more time for a call that has been counted at its start */
    IS_POLL = 1 << 2,          /* it returns at once, whether or not anything is done */
    IS_LOCAL = 1 << 3,         /* it needs no other rank, so its time is the rank's own work */
    MAY_BE_SLOW = 1 << 4,      /* its bytes set no limit to its time, as with a file */
    IS_BLOCKING_ALLREDUCE = 1 << 5
};

/* One call, as the profile is told of it. */
struct timed_call {
    const void *site;
    const char *name;    /* a constant */
    enum call_kind kind; /* CALL_NONE unless cohort has run it */
    enum route route;
    unsigned traits;
    uint64_t comm; /* an id of its communicator or group, the same on all of their ranks */
    size_t bytes;
    size_t awaited_bytes; /* those that must move before it returns; a wait has none of its own */
};

enum { CALL_NAME_CAPACITY = 32, SIZE_CLASSES = 65 };

/* Class 0 is empty, and class n has from 2^(n-1) to 2^n - 1 bytes. */
static inline int size_class_of(size_t bytes)
{
    return bytes ? log2_floor(bytes) + 1 : 0;
}

/* What the calls of an entry have in common, beside their site. It has no pointer and no padding.
 */
struct call_class {
    char name[CALL_NAME_CAPACITY];
    struct call_variant {
        uint8_t kind, route, traits, size_class;
    } variant;
};

/* Doubles throughout, so that ranks and entries are summed alike. */
struct tally {
    double calls, bytes, seconds;
    double fastest;
    double slow_calls, slow_seconds; /* of those that took longer than quick_transfer_seconds */
};

void tally_add(struct tally *sum, const struct tally *more);

/* A call that is over sooner is never taken for a wait. */
static inline double quick_transfer_seconds(double bytes)
{
    return 10e-6 + bytes / 1e9;
}

struct table_entry {
    const void *site;
    const char *name; /* NULL in an entry that is free */
    struct call_class class;
    struct tally tally;
};

enum { TABLE_BITS = 12, TABLE_SIZE = 1 << TABLE_BITS };

/* Starts zeroed. A hash table with linear probing, and one more entry for what finds no room. */
struct table {
    struct table_entry entries[TABLE_SIZE + 1];
    int used;
};

COLD struct table_entry *table_add(struct table *table, struct table_entry *free_entry,
                                   const struct timed_call *call, struct call_variant variant);

static inline struct table_entry *table_find(struct table *table, const struct timed_call *call)
{
    const union {
        struct call_variant variant;
        uint32_t bits;
    } wanted = {{(uint8_t)call->kind, (uint8_t)call->route, (uint8_t)call->traits,
                 (uint8_t)size_class_of(call->awaited_bytes)}};
    const uint64_t hash = hash_words((uintptr_t)call->site, wanted.bits, 0, 0);
    for (size_t at = hash >> (64 - TABLE_BITS);; at = (at + 1) % TABLE_SIZE) {
        struct table_entry *entry = &table->entries[at];
        if (entry->site == call->site && entry->name == call->name &&
            __builtin_memcmp(&entry->class.variant, &wanted.bits, sizeof wanted.bits) == 0)
            return entry;
        if (!entry->name)
            return table_add(table, entry, call, wanted.variant);
    }
}
