#include "host/shm/link.h"

#include "base/buffer.h"

#include <sys/mman.h>

/* The ring stays until both ends are done, since a send may be over long before its receive. */
static void close_end(struct link_end *end)
{
    if (!end->ring)
        return;
    if (atomic_fetch_add(&end->ring->ends_closed, 1) == 1)
        pool_discard(end->pool, *end->region);
    munmap(end->ring, end->max_bytes);
    end->ring = NULL;
}

/* ---- Writing ---- */

static bool grow(struct link_writer *writer, uint64_t region, size_t bytes)
{
    writer->cannot_grow =
        writer->cannot_grow || !pool_reserve(writer->end.pool, region, writer->reserved, bytes);
    writer->reserved += writer->cannot_grow ? 0 : bytes;
    return !writer->cannot_grow;
}

static COLD bool make_ring(struct link_writer *writer)
{
    struct link_end *end = &writer->end;
    const uint64_t region = writer->cannot_grow ? 0 : pool_new_region(end->pool);
    if (!grow(writer, region, sizeof(struct ring)))
        return false;
    if (!(end->ring = pool_map(end->pool, region, end->max_bytes))) {
        pool_discard(end->pool, region);
        writer->cannot_grow = true;
        return false;
    }
    /* Release: the pages exist before the reader touches them. */
    atomic_store_explicit(end->region, region, memory_order_release);
    return true;
}

static void see_what_is_taken(struct link_end *end)
{
    /* Acquire: pairs with link_release. */
    end->taken = atomic_load_explicit(&end->ring->taken, memory_order_acquire);
}

static inline bool is_full(const struct link_writer *writer)
{
    return writer->posted - writer->end.taken == ENTRY_COUNT;
}

/* A reader that keeps up is worth a moment, since diverted messages would slow it further. */
static void see_if_reader_catches_up(struct link_writer *writer)
{
    enum { MAX_SPINS = 128, SPINS_PER_LOOK = 16 };
    struct link_end *end = &writer->end;
    const bool was_behind =
        atomic_load_explicit(&end->ring->diverted, memory_order_relaxed) == end->number;
    see_what_is_taken(end);
    for (int spins = 1; !was_behind && spins <= MAX_SPINS && is_full(writer); spins++) {
        spin_once();
        if (spins % SPINS_PER_LOOK == 0)
            see_what_is_taken(end);
    }
}

static inline struct entry *free_entry(struct link_writer *writer)
{
    struct link_end *end = &writer->end;
    if (!end->ring && !make_ring(writer))
        return NULL;
    if (is_full(writer))
        see_if_reader_catches_up(writer);
    return is_full(writer) ? NULL : &end->ring->entries[writer->posted % ENTRY_COUNT];
}

static bool has_room(const struct link_writer *writer, size_t bytes)
{
    return writer->free.end - writer->free.start >= bytes;
}

/* Behind the ring, from `start` up to the first data that is yet to be taken. */
static struct span free_from(const struct link_writer *writer, uint32_t start)
{
    struct span found = {start, (uint32_t)writer->reserved};
    for (uint64_t entry = writer->end.taken; entry < writer->posted; entry++) {
        const struct span used = writer->spans[entry % ENTRY_COUNT];
        if (used.end > start && used.start < found.end)
            found.end = used.start > start ? used.start : start;
    }
    return found;
}

static bool find_room(struct link_writer *writer, size_t bytes)
{
    /* Room for many short messages spares the writer most of its looks at the reader's count. */
    enum { LEAST_GROWTH = 32 << 10 };
    const size_t reserved = writer->reserved;
    const bool wraps = !writer->free.start || writer->free.start + bytes > reserved;
    see_what_is_taken(&writer->end);
    writer->free = free_from(writer, wraps ? sizeof(struct ring) : writer->free.start);
    if (has_room(writer, bytes))
        return true;
    const size_t growth =
        min_size(max_size(2 * bytes, LEAST_GROWTH), writer->end.max_bytes - reserved);
    if (growth < bytes || !grow(writer, *writer->end.region, growth))
        return false;
    writer->free = (struct span){(uint32_t)reserved, (uint32_t)writer->reserved};
    return true;
}

char *link_claim(struct link_writer *writer, size_t bytes)
{
    struct entry *entry = free_entry(writer);
    if (!entry)
        return NULL;
    struct span span = {0, 0};
    if (bytes > ENTRY_DATA) {
        const size_t rounded = (bytes + LINE_PAIR - 1) / LINE_PAIR * LINE_PAIR;
        if (!has_room(writer, rounded) && !find_room(writer, rounded))
            return NULL;
        span = (struct span){writer->free.start, writer->free.start + (uint32_t)rounded};
        writer->free.start = span.end;
    }
    writer->spans[writer->posted % ENTRY_COUNT] = span;
    char *const ring = (char *)writer->end.ring;
    char *const data = span.start ? ring + span.start : entry->data;
    const uint32_t offset = (uint32_t)(data - ring);
    writer->claimed = (struct span){offset, offset + (uint32_t)bytes};
    return data;
}

/* The next message is likely to be as long as the last, so its lines are fetched during the wait.
 * Not the number's, which the reader will be polling. */
static void prepare_next(const struct link_writer *writer, size_t bytes)
{
    enum { MAX_PREPARED = 4096 };
    const char *line = (const char *)&writer->end.ring->entries[writer->posted % ENTRY_COUNT];
    const char *end = line + offsetof(struct entry, data) + bytes;
    line += LINE_BYTES;
    if (bytes > ENTRY_DATA) {
        if (bytes > MAX_PREPARED || !has_room(writer, bytes))
            return;
        line = (const char *)writer->end.ring + writer->free.start;
        end = line + bytes;
    }
    for (; line < end; line += LINE_BYTES)
        copy_reclaim_line(line);
}

/* The entry is written last and at once, since its reader may be polling it. */
void link_publish(struct link_writer *writer, int tag)
{
    struct entry *entry = &writer->end.ring->entries[writer->posted++ % ENTRY_COUNT];
    entry->offset = writer->claimed.start;
    entry->bytes = writer->claimed.end - writer->claimed.start;
    entry->tag = tag;
    /* Release: the data is written before the reader can see the number. */
    atomic_store_explicit(&entry->number, ++writer->end.number, memory_order_release);
    prepare_next(writer, writer->claimed.end - writer->claimed.start);
}

void link_divert(struct link_writer *writer, int tag)
{
    if (is_full(writer))
        see_what_is_taken(&writer->end);
    if ((writer->end.ring || make_ring(writer)) && !is_full(writer)) {
        writer->claimed = writer->spans[writer->posted % ENTRY_COUNT] = (struct span){0, 0};
        link_publish(writer, tag);
        return;
    }
    writer->end.number++;
    /* Release: the entries of all earlier messages can be seen. */
    if (writer->end.ring)
        atomic_store_explicit(&writer->end.ring->diverted, writer->end.number,
                              memory_order_release);
}

uint64_t link_backlog(const struct link_writer *writer)
{
    const struct link_end *end = &writer->end;
    if (end->taken == writer->posted)
        return 0;
    return end->number - end->ring->entries[end->taken % ENTRY_COUNT].number;
}

void link_close_writer(struct link_writer *writer)
{
    close_end(&writer->end);
    pool_unreserve(writer->end.pool, writer->reserved);
}

/* ---- Reading ---- */

static COLD enum arrival find_ring(struct link_end *end)
{
    /* Acquire: pairs with make_ring. */
    const uint64_t region = atomic_load_explicit(end->region, memory_order_acquire);
    if (!region)
        return ARRIVAL_UNKNOWN;
    if ((end->ring = pool_map(end->pool, region, end->max_bytes)))
        return ARRIVAL_AWAITED;
    fail_for_memory(end->max_bytes);
    return ARRIVAL_FAILED;
}

enum arrival link_find(struct link_reader *reader, uint64_t number, const struct entry **entry)
{
    struct link_end *end = &reader->end;
    *entry = NULL;
    const enum arrival at_first = end->ring ? ARRIVAL_AWAITED : find_ring(end);
    if (at_first != ARRIVAL_AWAITED)
        return at_first;
    /* Acquire, and before the entries: pairs with link_divert. */
    const uint64_t diverted = atomic_load_explicit(&end->ring->diverted, memory_order_acquire);
    /* The numbers rise as far as the entries are new. */
    for (uint64_t place = end->taken, before = reader->last_taken;; place++) {
        const struct entry *next = &end->ring->entries[place % ENTRY_COUNT];
        /* Acquire: pairs with link_publish. */
        const uint64_t seen = atomic_load_explicit(&next->number, memory_order_acquire);
        if (seen == number) {
            *entry = next;
            return next->offset ? ARRIVAL_HERE : ARRIVAL_DIVERTED;
        }
        if (seen > number || seen <= before)
            return seen > number || diverted >= number ? ARRIVAL_DIVERTED : ARRIVAL_AWAITED;
        before = seen;
    }
}

void link_release(struct link_reader *reader, const struct entry *entry)
{
    struct link_end *end = &reader->end;
    enum { ENTRIES_AHEAD = 3 };
    const struct entry *entries = end->ring->entries;
    const size_t oldest = end->taken % ENTRY_COUNT;
    reader->done |= 1U << ((size_t)(entry - entries) + ENTRY_COUNT - oldest) % ENTRY_COUNT;
    for (; reader->done & 1; reader->done >>= 1)
        reader->last_taken =
            atomic_load_explicit(&entries[end->taken++ % ENTRY_COUNT].number, memory_order_relaxed);
    /* In a burst of messages, the misses on their entries then overlap. */
    __builtin_prefetch(&entries[(end->taken + ENTRIES_AHEAD) % ENTRY_COUNT]);
    /* Release: this rank's reads are over before the writer can reuse what it has read. */
    atomic_store_explicit(&end->ring->taken, end->taken, memory_order_release);
}

void link_close_reader(struct link_reader *reader)
{
    if (!reader->end.ring)
        find_ring(&reader->end);
    close_end(&reader->end);
}
