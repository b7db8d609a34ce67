/* The routes for collectives on host memory. host/plan.h chooses among them. */
#pragma once

#include "host/autotuner.h"
#include "host/hierarchy.h"
#include "host/posts.h"
#include "host/shm/links.h"

/* For host/exchange.h. */
struct message_route {
    MPI_Comm comm;
    uint64_t number_mask; /* the part of a message's number that fits into a tag of MPI's */
    /* Hears of a receive that has got a message with another tag. */
    void (*note_other_tag)(void *context, const struct transfer *receive, int tag);
    void *context;
};

struct host {
    const struct layout *layout;
    const struct thresholds *thresholds;
    kernels_by_op *kernels;
    bool uses_shm;
    bool is_oversubscribed; /* on any rank, so that all ranks agree */
    struct shm shm;
    struct window window;
    struct posts posts;
    struct mpi_route mpi;
    struct hierarchy hierarchy;
    struct links links;
    struct message_route messages;
    struct autotuner autotuners[CALL_SCATTERV - CALL_BROADCAST + 1][15]; /* see host/large.c */
};

/* Gives the mpi route. `comm`, `layout` and `thresholds` stay the caller's. */
void host_open(struct host *host, MPI_Comm comm, const struct layout *layout,
               const struct thresholds *thresholds, bool polls, bool is_oversubscribed,
               struct waiter *waiter);

/* Collective: adds the shm route on all ranks, or fails on all. `directory` is by world rank.
 * With a `listener` the chunks grow as calls need them; with NULL they are taken whole, now. */
cohort_status host_add_shm(struct host *host, struct window_site site,
                           const struct identity *directory, struct pool *pool,
                           struct comm_source source, const struct room_listener *listener);

void host_close(struct host *host, bool has_failed);

/* Tells this call from all others; shared memory pairs only calls whose signatures agree. */
static inline void host_sign(struct host *host, uint64_t signature)
{
    host->shm.channel.signature = signature;
}

/* Plans and runs a blocking call with even blocks, for cohort's own use. Unless it is NULL,
 * `*route` gets the route. */
cohort_status host_run(struct host *host, struct call call, enum route *route);
