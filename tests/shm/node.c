#include "node.h"

#include <pthread.h>
#include <stdlib.h>

enum { MAX_RANKS = 128 };

struct rank {
    pthread_t thread;
    struct waiter waiter;
    struct shm shm;
    rank_body *body;
    void *context;
};

struct locality node_locality(int rank)
{
    return (struct locality){.package = rank % 2, .cache = rank / 16 * 2 + rank % 2};
}

static void *run_rank(void *argument)
{
    struct rank *rank = argument;
    rank->body(&rank->shm, rank->context);
    return NULL;
}

void node_run(int size, rank_body *body, void *context)
{
    const struct thresholds thresholds = thresholds_preset();
    struct window window;
    struct locality localities[MAX_RANKS];
    struct rank *ranks = calloc((size_t)size, sizeof *ranks);
    if (!ranks || window_open_private(&window, (size_t)size * sizeof(struct mailbox)))
        abort();
    const struct window mailboxes = {window.base, sizeof(struct mailbox), .parts = size,
                                     .mpi_ranks = 1};
    for (int r = 0; r < size; r++)
        localities[r] = node_locality(r);
    for (int r = 0; r < size; r++) {
        ranks[r].waiter.comm = MPI_COMM_NULL;
        ranks[r].waiter.oversubscribed = true;
        ranks[r].body = body;
        ranks[r].context = context;
        if (shm_open_route(&ranks[r].shm, &mailboxes, r, localities, &thresholds,
                           &ranks[r].waiter) ||
            pthread_create(&ranks[r].thread, NULL, run_rank, &ranks[r]))
            abort();
    }
    for (int r = 0; r < size; r++) {
        pthread_join(ranks[r].thread, NULL);
        shm_close_route(&ranks[r].shm);
    }
    window_close(&window);
    free(ranks);
}
