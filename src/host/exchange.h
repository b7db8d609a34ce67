/* Transfers between pairs on host memory: through shared memory within a node, else through MPI.
 *
 * A start posts this rank's whole part. So its peers can finish while it sits in any MPI call. */
#pragma once

#include "host/host.h"

/* For transfers whose data is not flat. Their `data` is then spare room for the packed message.
 * Receives are unpacked in the order of the list. */
struct packer {
    void (*pack)(const struct packer *packer, const struct transfer *transfer, char *to);
    /* `is_whole` is false if the peer has sent another size; `from` has the start of it. */
    cohort_status (*unpack)(const struct packer *packer, const struct transfer *transfer,
                            const char *from, bool is_whole);
};

/* What one call has under way. It starts zeroed, and can be used again once it is done. */
struct host_exchange {
    struct pending pending; /* its MPI requests, to which the caller may add */
    bool has_tags;          /* set by the caller, if the two ends' tags should be the same */
    bool needs_mpi;         /* some of it is known to go through MPI */
    const struct packer *packer;
    struct buffer receives;
    int count, finished;
    struct buffer offers; /* its sends that wait for their readers */
    int offer_count, closed_offers;
    struct trial {
        struct autotuner *autotuner; /* NULL unless the call is timed */
        double start, bytes;
    } trial;
};

/* `list` is free on return. `packer` may be NULL. It `is_deferred` if this rank may wait for
 * anything else first. */
cohort_status host_exchange_start(struct host_exchange *exchange, struct host *host,
                                  const struct transfers *list, enum context context,
                                  const struct packer *packer, bool is_deferred);

/* Both set the waiter's `peer` while a transfer is unfinished. */
cohort_status host_exchange_test(struct host_exchange *exchange, struct host *host, bool *done);
cohort_status host_exchange_wait(struct host_exchange *exchange, struct host *host);

void host_exchange_free(struct host_exchange *exchange);

/* ROUTE_SHM if one of the peers shares memory with this rank, else ROUTE_MPI. */
enum route host_exchange_route(const struct host *host, const struct transfers *list);
