/* Streams as queues of tasks. A task starts only when the host waits for it, or after a delay, so
 * that a missing dependency shows. Everything here needs the lock. */
#pragma once

#include "gpusim/cuda/gpus.h"

enum { MAX_CHAINS = 32, MAX_CAPTURE_STREAMS = 16, ANY_DEVICE = -1 };

/* Something to run, once from a stream or many times from a graph. Comes from sim_allocate. */
struct work {
    int references;
    void (*run)(struct work *);     /* called without the lock */
    void (*dispose)(struct work *); /* optional */
    /* Only NCCL kernels have these: for each communicator, where its latest launch is kept. */
    struct task **chains[MAX_CHAINS];
    int chain_count;
    /* Under NCCL_LAUNCH_ORDER_IMPLICIT: the latest kernel, which must only have started. */
    struct task **launch_order;
};

struct task {
    int references;
    bool started, done;
    uint64_t serial;
    uint64_t kernel_seen; /* the latest kernel that is ordered before this task's end */
    int64_t due, finished;
    struct stream *stream;
    struct work *work;
    struct task *next, **needs, *starts_after;
    size_t need_count;
};

/* How much of each capturing stream's work is ordered before some point. */
struct clock {
    unsigned ticks[MAX_CAPTURE_STREAMS];
};

struct stream {
    int device;
    bool blocking; /* synchronises with the legacy stream */
    bool destroyed, has_worker;
    int reservations; /* launches that a non-blocking communicator has yet to enqueue */
    uint64_t hurried; /* tasks up to this serial number are not delayed */
    struct task *head, *tail;
    pthread_cond_t wake;
    struct stream *next_working;

    struct capture *capture;
    int capture_index;
    struct clock clock;
};

/* Signalled when a task ends or work is released. */
extern pthread_cond_t sim_progress;

int64_t sim_delay(void);
struct stream *sim_legacy_stream(int device);
void sim_stream_destroy(struct stream *stream);

/* Appends a task that also waits for `after`. Both `work` and `after` may be NULL. The task lives
 * until the lock is next given up, unless it is kept. */
struct task *sim_enqueue(struct stream *stream, struct work *work, struct task *after);
/* Makes *holder refer to `task`, which may be NULL, in place of what it held. */
void sim_task_keep(struct task **holder, struct task *task);
void sim_work_release(struct work *work);

/* These return the sticky error, if there is one. A NULL task is done. */
cudaError_t sim_task_wait(struct task *task);
cudaError_t sim_task_query(struct task *task);
cudaError_t sim_wait_for_device(int device);
cudaError_t sim_wait_for_kernels(int device);
