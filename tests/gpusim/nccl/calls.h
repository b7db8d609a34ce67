/* The way of an NCCL call: checked (calls.c), gathered in a group (group.c), connected and
 * enqueued (launch.c), and run by a stream (kernel.c). */
#pragma once

#include "gpusim/nccl/comm.h"

struct call {
    struct signature is;
    const void *send;
    void *recv;
    struct ncclComm *comm;
    cudaStream_t stream;
};

/* Which ranks use a buffer, and whether it has a block of `count` elements for each rank. */
enum users { NO_RANK, ROOT_ONLY, ALL_RANKS };
struct side {
    enum users users;
    bool per_rank;
};
extern const struct shape {
    const char *name;
    struct side send, recv;
    bool reduces;
    int since; /* the first NCCL version that has it */
} shapes[OP_COUNT];

static inline bool is_message(const struct call *call)
{
    return call->is.operation >= OP_SEND;
}

/* calls.c */
size_t send_bytes(const struct call *call);
size_t recv_bytes(const struct call *call);

/* buffers.c. Both need the lock. A NULL `comm` stands for any. */
bool is_registered(const struct ncclComm *comm, const void *start, size_t size);
void drop_registrations(const struct ncclComm *comm);

/* reduce.c */
bool type_exists(ncclDataType_t type);
size_t type_size(ncclDataType_t type);
const char *type_name(ncclDataType_t type);
/* Combines `count` elements of each of `ranks` inputs, in ring order from `first`. */
void reduce(char *out, const char *const *inputs, int ranks, int first, size_t count,
            const struct signature *how);

/* The part of a call that can block, which runs at the end of its group. */
struct job {
    ncclResult_t (*run)(struct job *);
    struct ncclComm *comms[MAX_CHAINS];
    int comm_count;
    bool tears_down;     /* always blocks, and frees the communicator */
    bool hides_progress; /* returns ncclSuccess where others return ncclInProgress */
    bool in_background;
    ncclResult_t result;
    pthread_t thread;
    const struct gpu_thread *caller;

    struct call *calls;
    size_t call_count;
    ncclUniqueId id;
    int color, key;
    struct config config;
    ncclComm_t *child;
};

/* group.c. Every call is a group of one, between group_start and group_end. */
void group_start(const char *function);
/* `result` is the call's own; a failure poisons the whole group. */
ncclResult_t group_end(ncclResult_t result);
/* Is this call inside a group that the program has opened? */
bool group_is_explicit(void);
/* Needs the lock. Ends the process if a thread other than `caller` is using the communicator. */
void group_check_alone(const struct ncclComm *comm, const struct gpu_thread *caller);
/* Reserves the communicator for this thread until the group ends. */
struct ncclComm *group_claim(ncclComm_t handle);
/* The same, and fails unless the communicator is ready for another call. */
ncclResult_t group_claim_ready(ncclComm_t handle, struct ncclComm **comm);
/* Keeps the communicator reserved past the end of the group, by which it is gone. */
void group_disown(const struct ncclComm *comm);
void group_add_call(const struct call *call);
void group_add_job(struct job job);

/* launch.c */
ncclResult_t launch(struct job *job);
/* Marks the job's streams as off limits until it has enqueued on them. */
void launch_reserve_streams(const struct job *job, int change);

/* kernel.c. Needs the lock. Makes one kernel of the job's calls on `device`. */
struct work *kernel_new(const struct job *job, int device);
