/* Collectives on host memory: picks shared memory or MPI, and adds what both lack. */
#ifndef HOST_HOST_H
#define HOST_HOST_H

#include "host/autotuner.h"
#include "host/hierarchy.h"

struct host {
    const struct layout *layout;
    bool uses_shm;
    bool is_oversubscribed; /* on any rank, so that all ranks agree */
    struct shm shm;
    struct window window;
    struct mpi_route mpi;
    struct hierarchy hierarchy;
    /* Of huge allgathers and alltoalls, by the logarithm of their size. */
    struct autotuner autotuners[2][6];
    struct buffer wide; /* F16 and BF16 as F32 */
};

/* A call that was started with host_start. */
struct deferred {
    struct call call;
    struct pending pending;
    struct buffer wide;
};

/* Gives the mpi route. `comm` and `layout` stay the caller's. */
void host_open(struct host *host, MPI_Comm comm, const struct layout *layout, bool polls,
               struct waiter *waiter);

/* Collective: adds the shm route on all ranks, or fails on all. `localities` is by local rank. */
cohort_status host_add_shm(struct host *host, struct window_site site,
                           const struct locality *localities, struct comm_source source);

void host_close(struct host *host);

/* Tells this call from all others; shared memory pairs only calls whose signatures agree. */
static inline void host_sign(struct host *host, uint64_t signature)
{
    host->shm.channel.signature = signature;
}

/* `*route` is ROUTE_SHM or ROUTE_MPI. */
cohort_status host_run(struct host *host, const struct call *call, enum route *route);

cohort_status host_start(struct host *host, const struct call *call, struct deferred *deferred);

/* Call it once, when the deferred call's requests are done. */
void host_complete(const struct host *host, struct deferred *deferred);

#endif
