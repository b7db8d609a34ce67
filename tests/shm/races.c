/* Random calls on the slot protocol, for ThreadSanitizer. It reports any data that is not ordered
 * by the protocol's acquires and releases, whatever this processor happens to guarantee. */
#include "host/shm/kinds.h"
#include "node.h"

#include <stdlib.h>

enum { CALLS = 240, LONGEST = 20000, RUN_LENGTH = 80, DIRECT_WORDS = 1024 };

static void sum(void *out, const void *const *inputs, int input_count, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t total = 0;
        for (int input = 0; input < input_count; input++)
            total += ((const uint64_t *)inputs[input])[i];
        ((uint64_t *)out)[i] = total;
    }
}

/* These stand in for the vector code, whose accesses the sanitizer would not see. */
void copy_large(char *to, const char *from, size_t bytes)
{
    memcpy(to, from, bytes);
}

void copy_large_for_peers(struct copy_tuner *tuner, char *to, const char *from, size_t bytes)
{
    (void)tuner;
    memcpy(to, from, bytes);
}

void copy_streaming(char *to, const char *from, size_t bytes)
{
    memcpy(to, from, bytes);
}

static void do_nothing(void *context)
{
    (void)context;
}

static void make_calls(struct shm *shm, void *context)
{
    static const size_t counts[] = {1, 1, 7, 8, 63, 64, 200, 1500};
    const size_t size = (size_t)shm->channel.size;
    uint64_t *send = calloc(2 * size * LONGEST, sizeof *send);
    unsigned seed = *(const unsigned *)context;
    const struct reduction reduction = {.combine = sum};
    struct call call = {
        .type = COHORT_U64, .op = COHORT_SUM, .send = send, .reduction = &reduction};
    /* As in a sub-group, the chunks grow and move between calls. */
    shm->channel.capacity = shm_least_capacity(shm->channel.size);
    shm->channel.listener.note_no_room = do_nothing;
    for (int i = 0; i < CALLS; i++) {
        call.kind = (enum call_kind)(CALL_BARRIER + rand_r(&seed) % (CALL_SCATTER - CALL_NONE));
        call.count = i % 60 == 59 ? LONGEST : counts[(size_t)rand_r(&seed) % COUNT_OF(counts)];
        if (call.kind == CALL_BARRIER)
            call.count = 0;
        call.root = rand_r(&seed) % (int)size;
        call.recv = call.kind == CALL_BROADCAST ? send : send + size * LONGEST;
        /* A long run of one rooted call lets its senders lap the ring. */
        const bool laps = shape_of(&call)->is_rooted && call.count <= 200 && i % 4 == 0;
        for (int repeat = laps ? RUN_LENGTH : 1; repeat > 0; repeat--)
            if (shm_run(shm, &call) != COHORT_OK)
                abort();
    }
    free(send);
}

/* Each rank rewrites its buffers between the calls, in which its peers use them. */
static void make_direct_calls(struct shm *shm, void *context)
{
    static const enum call_kind kinds[] = {CALL_BROADCAST,      CALL_ALLREDUCE, CALL_REDUCE,
                                           CALL_REDUCE_SCATTER, CALL_ALLTOALL,  CALL_GATHER};
    shm->allocations = context;
    uint64_t *own = window_part(&shm->allocations->window, shm->channel.rank);
    const struct reduction reduction = {.combine = sum};
    for (int i = 0; i < CALLS / 4; i++) {
        const enum call_kind kind = kinds[i % (int)COUNT_OF(kinds)];
        const struct call call = {kind,       COHORT_U64,
                                  COHORT_SUM, i % shm->channel.size,
                                  own,        kind == CALL_BROADCAST ? own : own + DIRECT_WORDS / 2,
                                  40,         .reduction = &reduction};
        for (size_t word = 0; word < DIRECT_WORDS; word++)
            own[word] = word;
        bool has_run = false;
        if (!shm_run_direct(shm, &call, false, &has_run) || !has_run)
            abort();
    }
}

/* Ranks with host buffers never wait, and so run far ahead of the others. */
static void agree_on_kinds(struct shm *shm, void *context)
{
    unsigned seed = *(const unsigned *)context;
    for (int round = 0; round < 4 * CALLS; round++) {
        const bool may_have_host = rand_r(&seed) % 2;
        unsigned own = 0, all = 0;
        for (int rank = 0; rank < shm->channel.size; rank++) {
            const unsigned kinds = may_have_host       ? (unsigned)rand_r(&seed) % 4
                                   : rand_r(&seed) % 2 ? IN_DEVICE
                                                       : 0;
            own = rank == shm->channel.rank ? kinds : own;
            all |= kinds;
        }
        kinds_show(&shm->channel, own);
        if (!kinds_await(&shm->channel, &own) || (all & IN_HOST ? !(own & IN_HOST) : own != all))
            abort();
    }
}

int main(void)
{
    static const int sizes[] = {2, 3, 11};
    for (unsigned i = 0; i < COUNT_OF(sizes); i++) {
        static uint64_t memory[11][DIRECT_WORDS];
        struct allocation allocation = {
            {(char *)memory, sizeof *memory, .parts = sizes[i]}, sizeof *memory, 1, NULL};
        node_run(sizes[i], make_calls, &i);
        node_run(sizes[i], make_direct_calls, &allocation);
        node_run(sizes[i], agree_on_kinds, &i);
    }
    return 0;
}
