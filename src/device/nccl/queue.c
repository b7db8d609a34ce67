/* Launches that may wait for a peer, and those that must follow them. One helper thread makes them
 * in order, and ends when none is left. */
#include "base/helper_thread.h"
#include "device/nccl/state.h"

#include <stdio.h>

/* With copies of all that its caller need not keep. */
struct entry {
    struct nccl_ticket *ticket;
    struct entry *next;
    struct nccl_batch batch;
    struct copy {
        struct call call;
        struct transfers transfers;
    } * copies;
    struct nccl_part parts[];
};

static struct {
    pthread_mutex_t lock;
    struct entry *first, *last;
    struct helper *helper; /* at work unless the queue is empty */
} queue = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* ---- Entries ---- */

static void free_entry(struct entry *entry)
{
    for (int i = 0; entry->copies && i < entry->batch.part_count; i++)
        transfers_trim(&entry->copies[i].transfers, 0);
    free(entry->copies);
    free(entry);
}

/* The copy of the own block alone, which needs none of the caller's counts and offsets. */
static struct call own_block_of(const struct nccl_part *part, int rank)
{
    if (!nccl_may_have_own_block(part) || !call_connects(part->call, rank, rank))
        return (struct call){.recv = NULL};
    const struct block to = call_block(part->call, RECV, rank);
    return (struct call){CALL_BROADCAST,  COHORT_U8,
                         .root = rank,    .send = call_block(part->call, SEND, rank).data,
                         .recv = to.data, .count = to.bytes};
}

static cohort_status copy_parts(struct entry *entry, const struct nccl_part *parts)
{
    if (!(entry->copies = allocate((size_t)entry->batch.part_count + 1, sizeof *entry->copies)))
        return COHORT_ERR_MEMORY;
    for (int i = 0; i < entry->batch.part_count; i++) {
        const struct transfers *transfers = parts[i].transfers;
        struct copy *copy = &entry->copies[i];
        copy->call =
            transfers ? own_block_of(&parts[i], entry->ticket->route->rank) : *parts[i].call;
        for (int j = 0; transfers && j < transfers->count; j++)
            TRY(transfers_add(&copy->transfers, transfers->items[j]));
        entry->parts[i] = (struct nccl_part){&copy->call, transfers ? &copy->transfers : NULL};
    }
    entry->batch.parts = entry->parts;
    return COHORT_OK;
}

/* ---- The helper thread ---- */

static cohort_status try_launch(const struct entry *entry)
{
    const struct nccl_route *route = entry->ticket->route;
    if (route->is_in_doubt)
        return COHORT_OK;
    TRY(nccl_enter_thread(route));
    return nccl_launch_ticket(&entry->batch, entry->ticket);
}

static void launch(const struct entry *entry)
{
    struct nccl_route *route = entry->ticket->route;
    pthread_mutex_lock(&launches.lock);
    atomic_store(&launches.queue_serves, route);
    const cohort_status status = route->failure == COHORT_OK ? try_launch(entry) : COHORT_OK;
    if (status != COHORT_OK) {
        snprintf(route->failure_text, sizeof route->failure_text, "%s", error_text());
        route->failure = status;
    }
    atomic_store(&launches.queue_serves, NULL);
    pthread_mutex_unlock(&launches.lock);
}

static cohort_status serve(void *first)
{
    for (struct entry *entry = first, *next = NULL; entry; entry = next) {
        launch(entry);
        pthread_mutex_lock(&queue.lock);
        next = queue.first = entry->next;
        atomic_store(&entry->ticket->is_queued, false);
        launches.queued--;
        pthread_mutex_unlock(&queue.lock);
        free_entry(entry);
    }
    return COHORT_OK;
}

/* ---- Its callers ---- */

/* Under the queue's lock. */
static void join_idle_helper(void)
{
    if (queue.helper && !queue.first) {
        helper_finish(queue.helper);
        queue.helper = NULL;
    }
}

/* Under the queue's lock. */
static cohort_status append(struct entry *entry)
{
    join_idle_helper();
    if (!queue.first)
        TRY(helper_start(&queue.helper, serve, entry));
    *(queue.first ? &queue.last->next : &queue.first) = entry;
    queue.last = entry;
    atomic_store(&entry->ticket->is_queued, true);
    launches.queued++;
    return COHORT_OK;
}

cohort_status nccl_queue_add(const struct nccl_batch *batch, struct nccl_ticket *ticket)
{
    struct entry *entry =
        allocate(1, sizeof *entry + (size_t)batch->part_count * sizeof *entry->parts);
    if (!entry)
        return COHORT_ERR_MEMORY;
    *entry = (struct entry){ticket, .batch = *batch};
    cohort_status status = copy_parts(entry, batch->parts);
    pthread_mutex_lock(&queue.lock);
    if (status == COHORT_OK)
        status = append(entry);
    pthread_mutex_unlock(&queue.lock);
    if (status != COHORT_OK)
        free_entry(entry);
    return status;
}

void nccl_queue_join_if_idle(void)
{
    pthread_mutex_lock(&queue.lock);
    join_idle_helper();
    pthread_mutex_unlock(&queue.lock);
}

void nccl_queue_await(struct waiter *waiter)
{
    for (struct wait wait = {.yields = true}; atomic_load(&launches.queued);)
        (void)waiter_pause(waiter, &wait);
    nccl_queue_join_if_idle();
}
