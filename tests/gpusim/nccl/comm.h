/* The stand-in NCCL: a communicator, and the memory that its ranks share. */
#pragma once

#include "gpusim/cuda/memory.h"

#include <nccl.h>

enum { SLOT_BYTES = 512 << 10, CHANNEL_BYTES = 256 << 10 };

enum operation {
    OP_ALLREDUCE,
    OP_REDUCE,
    OP_REDUCE_SCATTER,
    OP_BROADCAST,
    OP_ALLGATHER,
    OP_ALLTOALL,
    OP_GATHER,
    OP_SCATTER,
    OP_SEND,
    OP_RECV,
    OP_COUNT
};

/* What must be the same on every rank of a collective. A message keeps its peer in `root`. */
struct signature {
    enum operation operation;
    ncclDataType_t type;
    ncclRedOp_t op;
    int root;
    size_t count;
    unsigned registered; /* 0 if none of the rank's buffers is; all ranks must have the same */
};

/* Shared memory. Every atomic in it is sequentially consistent, and publishes the plain fields
 * that its owner wrote before. */
struct member {
    _Alignas(64) atomic_uint bell; /* a futex: rung when something has changed for this rank */
    atomic_int pid;
    atomic_bool leaving;
    _Atomic uint64_t barriers; /* passed on the host */
    _Atomic uint64_t issued;   /* collectives that the host has asked for */
    _Atomic uint64_t steps;    /* slots that kernels have filled */
    int version, color, key;
    char host[256], bus_id[16];
    ncclUniqueId child;
};

/* One rank's part of one step of a collective. Each rank fills two of these in turn. */
struct slot {
    struct signature signature;
    bool with_messages; /* its kernel also sends or receives */
    _Alignas(64) char bytes[SLOT_BYTES];
};

struct channel {
    atomic_bool send_issued, recv_issued;
    atomic_bool opened_both_ways; /* by the sender's first group with the receiver */
    _Atomic uint64_t posted, taken;
    struct signature signature;
    _Alignas(64) char bytes[CHANNEL_BYTES];
};

struct segment {
    uint64_t nonce;
    atomic_int size, arrivals;
    atomic_bool mismatch;
    struct member members[];
};

/* What a communicator shares with its splits under `splitShare`. Under the lock. */
struct resources {
    int holders;
    const struct ncclComm *owner; /* the first holder, while it lives */
    size_t bytes;                 /* of the GPU */
    atomic_bool aborted;          /* read without the lock */
    struct task *latest;
};

/* NVLink SHARP's slot and buffers, which a split shares only if it has all the node's ranks. */
struct multicast {
    int holders, local_ranks;
    size_t bytes;
};

struct ncclComm {
    ncclComm_t handle;
    int rank, size, device;
    struct config {
        bool blocking, shares;
        const char *name; /* not copied, as in NCCL */
    } config;
    bool joined, ever_launched, finalized;
    struct resources *resources;
    struct multicast *multicast; /* NULL without NVLink SHARP */
    size_t bytes;                /* of the GPU, apart from those two */
    _Atomic ncclResult_t state;  /* of the latest non-blocking call */
    _Atomic ncclResult_t async_error;

    struct segment *segment;
    size_t segment_size;
    struct slot *slots;
    struct channel *channels;
    unsigned connected; /* a bit for each algorithm */

    /* Under the lock. */
    const struct gpu_thread *user;
    int jobs, kernels;
    bool polled;
    struct ncclComm *child; /* while it is being split off; an abort ends it too */
};

static inline bool is_aborted(const struct ncclComm *comm)
{
    return comm->resources->aborted;
}

static inline struct member *member_of(const struct ncclComm *comm, int rank)
{
    return &comm->segment->members[rank];
}

static inline struct channel *channel_of(const struct ncclComm *comm, int from, int to)
{
    return &comm->channels[from * comm->size + to];
}

#define TRY_NCCL(expression)                      \
    do {                                          \
        const ncclResult_t result = (expression); \
        if (result != ncclSuccess)                \
            return result;                        \
    } while (0)

/* errors.c */
int nccl_version(void);
/* Keeps the text for ncclGetLastError, prints it under NCCL_DEBUG, and returns `result`. */
PRINTF_LIKE(2) ncclResult_t nccl_fail(ncclResult_t result, const char *format, ...);
ncclResult_t nccl_of_cuda(cudaError_t error);
void nccl_count_call(const char *function);

/* resources.c. `parent` is NULL for a communicator that is no split. The first two need the lock.
 */
void resources_open(struct ncclComm *comm, const struct ncclComm *parent);
void resources_close(const struct ncclComm *comm);
ncclResult_t resources_take_memory(struct ncclComm *comm);
/* Once the communicator's ranks have joined. */
ncclResult_t resources_take_multicast(struct ncclComm *comm, const struct ncclComm *parent);
ncclResult_t resources_use_multicast(const struct ncclComm *comm);

/* segment.c */
int segment_local_ranks(const struct ncclComm *comm);
ncclResult_t segment_create(ncclUniqueId *id);
/* Returns once every rank has joined and been found acceptable. */
ncclResult_t segment_join(struct ncclComm *comm, const ncclUniqueId *id);
void segment_close(struct ncclComm *comm);
void segment_ring(const struct ncclComm *comm, int rank);
void segment_ring_all(const struct ncclComm *comm);
/* Sleeps until this rank's bell differs from `seen`, or for `patience` at most. */
void segment_sleep(const struct ncclComm *comm, unsigned seen, int64_t patience);
/* Blocks until `holds` is true of every rank. Fails only if the communicator is aborted. */
typedef bool rank_test(const struct ncclComm *comm, int rank);
ncclResult_t segment_await(const struct ncclComm *comm, rank_test *holds);
ncclResult_t segment_barrier(const struct ncclComm *comm);
void segment_await_local_peers(const struct ncclComm *comm);
