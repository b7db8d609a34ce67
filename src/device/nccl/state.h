/* Shared by the files of the nccl route.
 *
 * Its communicators are blocking ones, since a non-blocking one starts a thread for every launch.
 * What may then block on a peer (start-up, first uses, teardown) runs as a helper thread. */
#pragma once

#include "device/cuda/stream.h"
#include "device/nccl.h"
#include "device/nccl/library.h"

#include <pthread.h>

enum { GROUPED_ABORT_VERSION = 22200, TEARDOWN_SECONDS = 5 };

/* The latest of the launches that must follow each other on the GPU. */
struct launch_order {
    const struct nccl_route *route; /* NULL if there is none to follow */
    cudaStream_t stream;
    cudaEvent_t event;
};

/* A call on a stream, and the event that follows it. */
struct tracked_call {
    cudaEvent_t event;
    uint64_t label;
};

/* What NCCL does with the splits of a communicator, from the least to the most restrictive. */
enum splits { SPLITS_ARE_APART, SPLITS_SHARE, SPLITS_WOULD_SHARE_UNSAFELY };

struct nccl_route {
    ncclComm_t comm; /* NULL once aborted */
    struct nccl_site site;
    int rank, size;
    bool is_nonblocking;  /* NCCL_COMM_BLOCKING=0 has overridden the mode */
    struct stream stream; /* for cohort_now and cohort_later */
    void *scratch;        /* device memory for the proof and for barriers */
    struct nccl_ticket *_Atomic tickets, *spare_tickets; /* the poller reads the first list */
    _Atomic uint64_t tickets_started, tickets_finished;

    /* What has been used before, and so is connected. */
    uint64_t used_sizes[CALL_SCATTER + 1][TYPE_LIMIT][COHORT_AVG - COHORT_SUM + 1]; /* by log2 */
    uint64_t used_joint_sizes;
    unsigned char *used_peers; /* bits of enum peer_use */
    struct device_memory *registered;

    /* For starting, and splitting. */
    char name[NAME_CAPACITY]; /* NCCL keeps the pointer */
    bool may_share;           /* this and `splits` are the same on all ranks */
    enum splits splits;
    uint64_t number, owner; /* `owner` numbers the route whose resources this one has */
    ncclUniqueId id;
    struct nccl_route *parent; /* only during the split */
    int color;
    struct helper *starter; /* the thread of the step under way */
    _Atomic bool cancelled; /* the step has failed on another rank */
    _Atomic bool is_held;   /* a thread is inside the communicator, perhaps for ever */

    /* Under the launch lock. `order` is the process's, unless groups may overlap. */
    struct launch_order *order, own_order;

    /* Written under the launch lock, but the poller reads them without it. A count is raised once
     * the event of its launch has been recorded. */
    _Atomic uint64_t launched, tickets_launched;
    _Atomic bool was_captured;

    /* Written under the ring's lock; see tracking.c. */
    struct tracked_call *tracked; /* a ring, whose capacity is a power of two */
    uint64_t capacity;
    _Atomic uint64_t completed;

    /* Of a queued launch, after which the order is lost. The status publishes the text. */
    _Atomic cohort_status failure;
    char failure_text[512];

    _Atomic bool is_in_doubt; /* a call has failed, so NCCL may not let go */
    struct nccl_route *next;
};

struct nccl_ticket {
    struct nccl_route *route;
    cudaEvent_t event;       /* first of the work that the launch follows, and then of its end */
    _Atomic uint64_t number; /* from 1, given once the end has been recorded */
    unsigned tests;
    _Atomic bool is_queued; /* its release publishes the record of the event */
    struct nccl_ticket *older, *next_spare;
};

/* NCCL allows one launch at a time on a device, and one order of communicators. */
HIDDEN extern struct launches {
    pthread_mutex_t lock;
    struct nccl_route *routes;
    struct launch_order order;
    _Atomic int queued; /* launches that must come before any other; see queue.c */
    /* Set while the queue holds the lock, perhaps until a peer comes. */
    const struct nccl_route *_Atomic queue_serves;
    _Atomic bool are_aborted; /* by nccl_abort_all, which keeps the lock for good */
} launches;

/* Under the launch lock. */
cohort_status nccl_launch_ticket(const struct nccl_batch *batch, struct nccl_ticket *ticket);

/* Leaves the launch of a copy of the batch to the helper thread. */
cohort_status nccl_queue_add(const struct nccl_batch *batch, struct nccl_ticket *ticket);

/* Drives MPI until nothing is queued. Only the watchdog can cut that short. */
COLD void nccl_queue_await(struct waiter *waiter);
void nccl_queue_join_if_idle(void);

bool nccl_is_registered(const struct nccl_route *route, const void *data);

/* Notes the tickets that have ended, though nobody has tested them. */
void nccl_follow_tickets(struct nccl_route *route);
void nccl_free_tickets(const struct nccl_route *route);

/* Has the event come, and not through an error or an abort? It does not wait. */
cohort_status nccl_test_event(const struct nccl_route *route, cudaEvent_t event, unsigned *tests,
                              bool *done);

/* Prepares a thread of cohort's own for CUDA and NCCL calls. */
cohort_status nccl_enter_thread(const struct nccl_route *route);

/* Reports the communicator's asynchronous error, once its latest call is no longer in progress. */
cohort_status nccl_check_error(const struct nccl_route *route);

/* Frees a route that is not listed, and destroys its communicator. It gives up after a while. */
bool nccl_discard(struct nccl_route *route);

/* Call number `n`, of those that are in the ring. */
static inline struct tracked_call *nccl_tracked(const struct nccl_route *route, uint64_t n)
{
    return &route->tracked[n & (route->capacity - 1)];
}

/* Brings `completed` up to date. */
cohort_status nccl_retire_finished(struct nccl_route *route);

/* For a caller who knows that all calls are over. */
void nccl_retire_all(struct nccl_route *route);

struct stream_progress nccl_stream_progress(const struct nccl_route *route);

/* Under the launch lock: makes room in a ring that is full, and waits for nothing. */
cohort_status nccl_make_room(struct nccl_route *route);
void nccl_free_tracked(const struct nccl_route *route);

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

/* Any other call is sends and receives, in a group that the caller has started, and a copy of a
 * collective's own block. */
static ALWAYS_INLINE cohort_status nccl_enqueue_transfers(ncclComm_t comm,
                                                          const struct transfers *transfers,
                                                          cudaStream_t stream)
{
    const struct transfer *t = transfers->items;
    for (int left = transfers->count; left > 0; left--, t++)
        TRY(t->side == SEND
                ? CALL_NCCL(ncclSend, t->data, t->bytes, ncclUint8, t->peer, comm, stream)
                : CALL_NCCL(ncclRecv, t->data, t->bytes, ncclUint8, t->peer, comm, stream));
    return COHORT_OK;
}

cohort_status nccl_enqueue_own_block(const struct call *call, int rank, cudaStream_t stream);

/* Messages have no `recv`, and so no such block. */
static inline bool nccl_may_have_own_block(const struct nccl_part *part)
{
    return part->transfers && part->call && part->call->recv;
}
