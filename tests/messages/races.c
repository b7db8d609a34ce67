/* A link between two threads, for ThreadSanitizer. The reader takes messages out of order. */
#include "host/shm/link.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

enum { MESSAGES = 20000, MAX_BYTES = 256 << 10 };

/* These stand in for the pool. Both ends get one address, or the sanitizer would see no sharing. */
static char *memory;

uint64_t pool_new_region(struct pool *pool)
{
    return (uint64_t)pool->rank + 1;
}

bool pool_reserve(struct pool *pool, uint64_t region, size_t offset, size_t bytes)
{
    return pool && region && offset + bytes <= MAX_BYTES;
}

void *pool_map(const struct pool *pool, uint64_t region, size_t bytes)
{
    return pool && region && bytes ? memory : NULL;
}

void pool_unreserve(struct pool *pool, size_t bytes)
{
    pool->reserved -= bytes;
}

void pool_discard(const struct pool *pool, uint64_t region)
{
    (void)pool, (void)region;
}

static struct pool shared_pool;
static _Atomic uint64_t shared_region;
static bool was_diverted[MESSAGES + 1], seemed_diverted[MESSAGES + 1];
static _Atomic uint64_t latest_read, latest_written; /* relaxed, so that they order nothing */

static size_t bytes_of(uint64_t number)
{
    return 1 + number * 2654435761U % (number % 3 ? 300 : 30000);
}

static void *write_all(void *unused)
{
    struct link_writer writer = {.end = {&shared_pool, &shared_region, MAX_BYTES}};
    for (uint64_t number = 1; number <= MESSAGES; number++) {
        /* Mostly within the ring's reach, but sometimes beyond it. */
        const uint64_t lead = number / 1000 % 2 ? 8 : 50;
        while (number > atomic_load_explicit(&latest_read, memory_order_relaxed) + lead)
            sched_yield();
        atomic_store_explicit(&latest_written, number - 1, memory_order_relaxed);
        char *data = link_claim(&writer, bytes_of(number));
        if ((was_diverted[number] = !data)) {
            link_divert(&writer, 0);
            continue;
        }
        memset(data, (char)number, bytes_of(number));
        link_publish(&writer, 0);
    }
    return unused;
}

static void read_one(struct link_reader *reader, uint64_t number)
{
    const struct entry *entry = NULL;
    enum arrival arrival = ARRIVAL_AWAITED;
    while ((arrival = link_find(reader, number, &entry)) < ARRIVAL_DIVERTED)
        sched_yield();
    seemed_diverted[number] = arrival == ARRIVAL_DIVERTED;
    for (size_t i = 0; arrival == ARRIVAL_HERE && i < bytes_of(number); i += 50)
        if (entry->bytes != bytes_of(number) || link_data(reader, entry)[i] != (char)number)
            abort();
    if (entry)
        link_release(reader, entry);
}

int main(void)
{
    memory = aligned_alloc(LINE_PAIR, MAX_BYTES);
    memset(memory, 0, MAX_BYTES);
    pthread_t thread;
    pthread_create(&thread, NULL, write_all, NULL);
    struct link_reader reader = {.end = {&shared_pool, &shared_region, MAX_BYTES}};
    for (uint64_t last = 4; last <= MESSAGES; last += 4) {
        /* Now and then the reader falls behind by more than the ring holds. */
        while (last % 2000 == 500 &&
               atomic_load_explicit(&latest_written, memory_order_relaxed) < last + 40)
            sched_yield();
        for (uint64_t back = 0; back < 4; back++)
            read_one(&reader, last - (back * 3 + 1) % 4);
        atomic_store_explicit(&latest_read, last, memory_order_relaxed);
    }
    pthread_join(thread, NULL);
    int diverted = 0;
    for (int number = 1; number <= MESSAGES; number++)
        diverted += was_diverted[number];
    printf("%d of %d were diverted\n", diverted, MESSAGES);
    return memcmp(was_diverted, seemed_diverted, sizeof was_diverted) != 0 || diverted == 0 ||
           diverted == MESSAGES;
}
