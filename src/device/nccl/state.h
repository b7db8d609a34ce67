/* Shared by the files of the nccl route.
 *
 * Its communicators are blocking ones, since a non-blocking one starts a thread for every launch.
 * What may then block on a peer (start-up, first uses, teardown) runs as a helper thread. */
#pragma once

#include "device/cuda/stream.h"
#include "device/nccl.h"
#include "device/nccl/library.h"

#include <pthread.h>

enum { TRACKED_CALLS = 32 };

struct nccl_route {
    ncclComm_t comm; /* NULL once aborted */
    int ordinal, rank, size;
    bool is_nonblocking; /* NCCL_COMM_BLOCKING=0 has overridden the mode */
    struct waiter *waiter;
    struct stream stream; /* for cohort_now */
    cudaEvent_t done;
    void *scratch; /* device memory for the proof and for barriers */

    /* What has been used before, and so is connected. */
    uint64_t used_sizes[CALL_SCATTER + 1][TYPE_LIMIT][COHORT_AVG - COHORT_SUM + 1]; /* by log2 */
    unsigned char *used_peers; /* a bit per side */

    ncclUniqueId id;
    _Atomic bool cancelled; /* start-up has failed on another rank */

    /* Under the launch lock: a ring of events, one after each call on a stream. */
    cudaEvent_t events[TRACKED_CALLS];
    uint64_t labels[TRACKED_CALLS];
    uint64_t launched, completed;
    bool was_captured, is_in_doubt; /* either may keep NCCL from letting go */
    struct nccl_route *next;
};

/* NCCL allows one launch at a time on a device, and one order of communicators. */
HIDDEN extern struct launches {
    pthread_mutex_t lock;
    struct nccl_route *routes;
    const struct nccl_route *latest;
    cudaStream_t latest_stream;
    cudaEvent_t latest_event;
} launches;

/* Prepares a thread of cohort's own for CUDA and NCCL calls. */
cohort_status nccl_enter_thread(const struct nccl_route *route);

/* Reports the communicator's asynchronous error, once its latest call is no longer in progress. */
cohort_status nccl_check_error(const struct nccl_route *route);

/* Under the launch lock: brings `completed` up to date. */
cohort_status nccl_retire_finished(struct nccl_route *route);

/* NCCL's own calls, by the kind of call. */
HIDDEN extern const struct nccl_call {
    ncclResult_t (*enqueue)(const struct nccl_route *route, const struct call *call,
                            cudaStream_t stream);
    const char *name;
} nccl_calls[];

static inline cohort_status nccl_enqueue(const struct nccl_route *route, const struct call *call,
                                         cudaStream_t stream)
{
    const ncclResult_t result = nccl_calls[call->kind].enqueue(route, call, stream);
    return result == ncclSuccess ? COHORT_OK : status_of_nccl(result, nccl_calls[call->kind].name);
}

/* Any other call is one group of sends and receives, and a copy of a collective's own block.
 * Messages have no `recv`, and so no such block. */
cohort_status nccl_enqueue_transfers(ncclComm_t comm, const struct transfers *transfers,
                                     cudaStream_t stream);
cohort_status nccl_enqueue_own_block(const struct call *call, int rank, cudaStream_t stream);
