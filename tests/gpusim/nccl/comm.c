/* The life of a communicator: init, split, finalize, destroy and abort. */
#include "gpusim/nccl/calls.h"

#include <stdio.h>
#include <stdlib.h>

enum { GROUPED_TEARDOWN_SINCE = 22200 };
#define CONFIG_MAGIC 0xcafebeefU

ncclResult_t ncclGetUniqueId(ncclUniqueId *uniqueId)
{
    nccl_count_call(__func__);
    return uniqueId ? segment_create(uniqueId) : ncclInvalidArgument;
}

static ncclResult_t start_cuda(void)
{
    LOCKED;
    return nccl_of_cuda(sim_require(NEEDS_CONTEXT));
}

/* As NCCL does, it adds the file's settings to the environment, and only when it first starts. */
static void read_conf_file(void)
{
    const char *path = getenv("NCCL_CONF_FILE");
    FILE *file = path ? fopen(path, "r") : NULL;
    if (!file)
        return;
    char name[64];
    char value[256];
    while (fscanf(file, " %63[^=]=%255[^\n]", name, value) == 2)
        setenv(name, value, 0);
    fclose(file);
}

/* *blocking is left as it is unless the configuration or the environment says otherwise. */
static ncclResult_t read_config(const ncclConfig_t *config, bool *blocking)
{
    if (config && config->magic != CONFIG_MAGIC)
        return nccl_fail(ncclInvalidArgument, "the config lacks NCCL_CONFIG_INITIALIZER");
    if (config && config->blocking != NCCL_CONFIG_UNDEF_INT) {
        if (config->blocking != 0 && config->blocking != 1)
            return nccl_fail(ncclInvalidArgument, "invalid blocking value %d", config->blocking);
        *blocking = config->blocking;
    }
    *blocking = sim_number("NCCL_COMM_BLOCKING", *blocking);
    return ncclSuccess;
}

static struct ncclComm *comm_new(int rank, int size, int device, bool blocking)
{
    LOCKED;
    struct ncclComm *comm = sim_allocate(1, sizeof *comm);
    *comm = (struct ncclComm){.rank = rank, .size = size, .device = device, .blocking = blocking};
    comm->handle = sim_handle_new(KIND_COMMUNICATOR, comm);
    return comm;
}

static cudaError_t take_device_memory(struct ncclComm *comm)
{
    LOCKED;
    const cudaError_t error = sim_wait_for_kernels(comm->device);
    struct gpu *gpu = sim_gpu(comm->device);
    if (error != cudaSuccess)
        return error;
    if (gpu->capacity - gpu->used < COMM_DEVICE_BYTES)
        return cudaErrorMemoryAllocation;
    gpu->used += COMM_DEVICE_BYTES;
    comm->holds_memory = true;
    return cudaSuccess;
}

/* A rank that fails here leaves its peers blocked, and its own handle alive. */
static ncclResult_t join(struct ncclComm *comm, const ncclUniqueId *id)
{
    ncclResult_t result = sim_fault(FAULT_INIT)
                              ? nccl_fail(ncclSystemError, "injected failure of init")
                              : nccl_of_cuda(take_device_memory(comm));
    if (result == ncclSuccess)
        result = segment_join(comm, id);
    comm->joined = result == ncclSuccess;
    if (!comm->joined)
        comm->async_error = result;
    return result;
}

static ncclResult_t run_init(struct job *job)
{
    return join(job->comms[0], &job->id);
}

static ncclResult_t begin_init(ncclComm_t *handle, int size, const ncclUniqueId *id, int rank,
                               const ncclConfig_t *config)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_conf_file);
    bool blocking = true;
    TRY_NCCL(start_cuda());
    if (!handle || rank < 0 || rank >= size)
        return nccl_fail(ncclInvalidArgument, "invalid rank %d of %d, or no handle", rank, size);
    TRY_NCCL(read_config(config, &blocking));
    struct ncclComm *comm = comm_new(rank, size, sim_thread()->device, blocking);
    group_claim(comm->handle);
    *handle = comm->handle;
    group_add_job((struct job){.run = run_init, .comms = {comm}, .comm_count = 1, .id = *id});
    return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t *comm, int nranks, ncclUniqueId commId, int rank)
{
    group_start(__func__);
    return group_end(begin_init(comm, nranks, &commId, rank, NULL));
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t *comm, int nranks, ncclUniqueId commId, int rank,
                                    ncclConfig_t *config)
{
    group_start(__func__);
    TRY_NCCL(start_cuda()); /* leaves the group open, as NCCL does */
    return group_end(begin_init(comm, nranks, &commId, rank, config));
}

ncclResult_t ncclCommInitAll(ncclComm_t *comm, int ndev, const int *devlist)
{
    group_start(__func__);
    ncclUniqueId id;
    const int current = sim_thread()->device;
    ncclResult_t result = segment_create(&id);
    for (int rank = 0; rank < ndev && result == ncclSuccess; rank++) {
        result = nccl_of_cuda(cudaSetDevice(devlist ? devlist[rank] : rank));
        if (result == ncclSuccess)
            result = begin_init(&comm[rank], ndev, &id, rank, NULL);
    }
    sim_thread()->device = current;
    return group_end(result);
}

static bool comes_before(const struct ncclComm *parent, int a, int b)
{
    const int key_a = member_of(parent, a)->key;
    const int key_b = member_of(parent, b)->key;
    return key_a < key_b || (key_a == key_b && a < b);
}

static ncclResult_t run_split(struct job *job)
{
    const struct ncclComm *parent = job->comms[0];
    struct member *self = member_of(parent, parent->rank);
    self->color = job->color;
    self->key = job->key;
    TRY_NCCL(segment_barrier(parent));
    int size = 0;
    int rank = 0;
    int leader = parent->rank;
    for (int peer = 0; peer < parent->size; peer++) {
        if (member_of(parent, peer)->color != job->color)
            continue;
        size++;
        rank += comes_before(parent, peer, parent->rank);
        leader = comes_before(parent, peer, leader) ? peer : leader;
    }
    if (rank == 0 && job->color != NCCL_SPLIT_NOCOLOR)
        TRY_NCCL(segment_create(&self->child));
    TRY_NCCL(segment_barrier(parent));
    if (job->color == NCCL_SPLIT_NOCOLOR)
        return ncclSuccess;
    const ncclUniqueId id = member_of(parent, leader)->child;
    struct ncclComm *child = comm_new(rank, size, parent->device, job->child_blocks);
    const ncclResult_t result = join(child, &id);
    *job->child = child->handle;
    return result;
}

static ncclResult_t begin_split(ncclComm_t handle, struct job job, const ncclConfig_t *config)
{
    TRY_NCCL(group_claim_ready(handle, &job.comms[0]));
    job.child_blocks = config || job.comms[0]->blocking;
    TRY_NCCL(read_config(config, &job.child_blocks));
    *job.child = NULL;
    group_add_job(job);
    return ncclSuccess;
}

ncclResult_t ncclCommSplit(ncclComm_t comm, int color, int key, ncclComm_t *newcomm,
                           ncclConfig_t *config)
{
    const struct job job = {.run = run_split,
                            .comm_count = 1,
                            .hides_progress = true,
                            .color = color,
                            .key = key,
                            .child = newcomm};
    group_start(__func__);
    return group_end(begin_split(comm, job, config));
}

static ncclResult_t run_finalize(struct job *job)
{
    struct ncclComm *comm = job->comms[0];
    LOCKED;
    const cudaError_t error = sim_task_wait(comm->latest);
    const int64_t hint_time = sim_now() + 2 * SECOND;
    while (comm->kernels && sim_await(&sim_progress, hint_time))
        continue;
    if (comm->kernels)
        sim_say("the teardown of a communicator is waiting for its graphs to be destroyed");
    while (comm->kernels)
        sim_await(&sim_progress, NEVER);
    return nccl_of_cuda(error);
}

ncclResult_t ncclCommFinalize(ncclComm_t comm)
{
    struct job job = {.run = run_finalize, .comm_count = 1};
    group_start(__func__);
    const ncclResult_t result = group_claim_ready(comm, &job.comms[0]);
    if (result == ncclSuccess) {
        job.comms[0]->finalized = true;
        group_add_job(job);
    }
    return group_end(result);
}

static void await_background_jobs(const struct ncclComm *comm)
{
    LOCKED;
    while (comm->jobs)
        sim_await(&sim_progress, NEVER);
}

static ncclResult_t run_teardown(struct job *job)
{
    struct ncclComm *comm = job->comms[0];
    if (comm->aborted && sim_fault(FAULT_ABORT))
        sim_sleep(NEVER);
    await_background_jobs(comm);
    const ncclResult_t drained = run_finalize(job);
    const ncclResult_t result = comm->aborted ? ncclSuccess : drained;
    if (comm->joined)
        segment_await_local_peers(comm);

    LOCKED;
    if (comm->holds_memory) {
        sim_wait_for_kernels(comm->device);
        sim_gpu(comm->device)->used -= COMM_DEVICE_BYTES;
    }
    drop_registrations(comm);
    segment_close(comm);
    sim_task_keep(&comm->latest, NULL);
    sim_handle_free(comm->handle);
    free(comm);
    return result;
}

static ncclResult_t tear_down(struct ncclComm *comm)
{
    struct job job = {.run = run_teardown, .comms = {comm}, .comm_count = 1, .tears_down = true};
    group_disown(comm);
    if (nccl_version() < GROUPED_TEARDOWN_SINCE)
        return run_teardown(&job);
    group_add_job(job);
    return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm)
{
    if (!comm)
        return ncclSuccess;
    group_start(__func__);
    struct ncclComm *found = group_claim(comm);
    if (found->state == ncclInProgress) /* leaves the group open, as NCCL does */
        return nccl_fail(ncclInvalidArgument, "ncclCommDestroy: a call is still in progress");
    return group_end(tear_down(found));
}

ncclResult_t ncclCommAbort(ncclComm_t comm)
{
    if (!comm)
        return ncclSuccess;
    group_start(__func__);
    struct ncclComm *found = group_claim(comm);
    found->aborted = true;
    {
        LOCKED;
        if (found->segment)
            segment_ring(found, found->rank);
        pthread_cond_broadcast(&sim_progress);
    }
    return group_end(tear_down(found));
}

/* The queries may be called from any thread at any time. */
#define QUERY(out, value)                                                     \
    nccl_count_call(__func__);                                                \
    if (!comm || !(out))                                                      \
        return nccl_fail(ncclInvalidArgument, "%s was given NULL", __func__); \
    LOCKED;                                                                   \
    struct ncclComm *found = sim_handle_object(KIND_COMMUNICATOR, comm);      \
    *(out) = (value);                                                         \
    return ncclSuccess

static ncclResult_t poll_state(struct ncclComm *comm)
{
    const ncclResult_t state = comm->state;
    if (state == ncclInProgress && !comm->polled) {
        comm->polled = true;
        pthread_cond_broadcast(&sim_progress);
    }
    return state != ncclSuccess ? state : comm->async_error;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *asyncError)
{
    QUERY(asyncError, poll_state(found));
}

ncclResult_t ncclCommCount(ncclComm_t comm, int *count)
{
    QUERY(count, found->size);
}

ncclResult_t ncclCommCuDevice(ncclComm_t comm, int *device)
{
    QUERY(device, found->device);
}

ncclResult_t ncclCommUserRank(ncclComm_t comm, int *rank)
{
    QUERY(rank, found->rank);
}
