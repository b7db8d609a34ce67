/* Posts of random sizes through the outboxes, with a thread for each rank, for ThreadSanitizer. */
#include "base/util.h"
#include "host/shm/outbox.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

enum { RANKS = 3, POSTS = 3000, LONGEST = 4096 };

static struct outbox_memory memory[RANKS];
static _Atomic int seen[OUTBOX_BYPASSED + 1];

/* This stands in for the vector code, whose accesses the sanitizer would not see. */
void copy_large_for_peers(struct copy_tuner *tuner, char *to, const char *from, size_t bytes)
{
    (void)tuner;
    memcpy(to, from, bytes);
}

static size_t bytes_of(int post)
{
    static const size_t sizes[] = {0, 8, 56, 120, 121, 1000, LONGEST};
    return sizes[(size_t)post * 2654435761U / 16 % COUNT_OF(sizes)];
}

static void read_post(const struct outbox *outbox, int post, const struct outbox_place *place)
{
    for (int peer = 0; peer < RANKS; peer++) {
        enum outbox_news news = OUTBOX_ABSENT;
        while (peer != outbox->rank && (news = outbox_look(outbox, peer, place)) == OUTBOX_ABSENT)
            sched_yield();
        atomic_fetch_add_explicit(&seen[news], 1, memory_order_relaxed);
        for (size_t i = 0; news == OUTBOX_POSTED && i < bytes_of(post); i++)
            if (outbox_data(outbox, peer, place)[i] != (char)(post + peer))
                abort();
    }
    outbox_finish(outbox, place);
}

/* A rank writes up to 60 posts ahead of its reading, which is more than fit. */
static void *run_rank(void *argument)
{
    struct outbox *outbox = argument;
    struct outbox_place places[POSTS];
    char data[LONGEST];
    unsigned seed = (unsigned)outbox->rank;
    for (int written = 0, read = 0; read < POSTS;) {
        for (int more = rand_r(&seed) % 60; more >= 0 && written < POSTS; more--, written++) {
            memset(data, written + outbox->rank, bytes_of(written));
            places[written] = outbox_next(outbox, 0x9e3779b97f4a7c15U, bytes_of(written));
            outbox_write(outbox, &places[written], data, bytes_of(written));
        }
        for (; read < written; read++)
            read_post(outbox, read, &places[read]);
    }
    return NULL;
}

int main(void)
{
    struct outbox outboxes[RANKS];
    pthread_t threads[RANKS];
    for (int rank = 0; rank < RANKS; rank++) {
        outboxes[rank] = (struct outbox){{(char *)memory, sizeof *memory, RANKS}, .rank = rank};
        if (pthread_create(&threads[rank], NULL, run_rank, &outboxes[rank]))
            abort();
    }
    for (int rank = 0; rank < RANKS; rank++)
        pthread_join(threads[rank], NULL);
    return seen[OUTBOX_POSTED] > POSTS && seen[OUTBOX_BYPASSED] > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
