/* The start of a communicator, by init or by split, and the queries on it. */
#include "gpusim/nccl/calls.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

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

static ncclResult_t read_switch(int given, const char *variable, bool *value)
{
    if (given != NCCL_CONFIG_UNDEF_INT && given != 0 && given != 1)
        return nccl_fail(ncclInvalidArgument, "invalid value %d in the config", given);
    *value = sim_number(variable, given == NCCL_CONFIG_UNDEF_INT ? *value : given);
    return ncclSuccess;
}

/* The environment overrides the configuration. */
static ncclResult_t read_config(const ncclConfig_t *given, struct config *config)
{
    static const ncclConfig_t defaults = NCCL_CONFIG_INITIALIZER;
    given = given ? given : &defaults;
    if (given->magic != CONFIG_MAGIC)
        return nccl_fail(ncclInvalidArgument, "the config lacks NCCL_CONFIG_INITIALIZER");
    *config = (struct config){.blocking = true};
#if NCCL_VERSION_CODE >= 22700
    config->name = given->commName;
#endif
    TRY_NCCL(read_switch(given->blocking, "NCCL_COMM_BLOCKING", &config->blocking));
    return read_switch(given->splitShare, "NCCL_COMM_SPLIT_SHARE_RESOURCES", &config->shares);
}

/* The main thread's stack grows as needed. */
static void check_stack(void)
{
    enum { NEEDED_BYTES = 4 << 20 };
    pthread_attr_t attributes;
    size_t bytes = 0;
    if (gettid() == getpid() || pthread_getattr_np(pthread_self(), &attributes) != 0)
        return;
    pthread_attr_getstacksize(&attributes, &bytes);
    pthread_attr_destroy(&attributes);
    if (bytes < NEEDED_BYTES)
        sim_violation("%s overflows its thread's stack of %zu KiB", sim_current_call(),
                      bytes >> 10);
}

static struct ncclComm *comm_new(int rank, int size, int device, struct config config,
                                 const struct ncclComm *parent)
{
    LOCKED;
    struct ncclComm *comm = sim_allocate(1, sizeof *comm);
    *comm = (struct ncclComm){.rank = rank, .size = size, .device = device, .config = config};
    comm->handle = sim_handle_new(KIND_COMMUNICATOR, comm);
    resources_open(comm, parent);
    return comm;
}

/* NCCL starts on a thread of its own, which has the default capture mode whatever the caller's. */
static ncclResult_t synchronize_at_start(void)
{
    LOCKED;
    const enum cudaStreamCaptureMode mode = sim_thread()->capture_mode;
    sim_thread()->capture_mode = cudaStreamCaptureModeGlobal;
    const cudaError_t error = sim_allow_unsafe_call();
    sim_thread()->capture_mode = mode;
    return nccl_of_cuda(error);
}

static ncclResult_t try_to_join(struct ncclComm *comm, const ncclUniqueId *id,
                                const struct ncclComm *parent)
{
    if (sim_fault(FAULT_INIT) || (parent && sim_fault(FAULT_SPLIT)))
        return nccl_fail(ncclSystemError, "injected failure of init");
    TRY_NCCL(synchronize_at_start());
    TRY_NCCL(resources_take_memory(comm));
    TRY_NCCL(segment_join(comm, id));
    const char *debug = getenv("NCCL_DEBUG");
    if (debug && strcasecmp(debug, "INFO") == 0 && comm->config.name)
        sim_say("NCCL INFO communicator \"%s\" has %d ranks", comm->config.name, comm->size);
    return resources_take_multicast(comm, parent);
}

/* A rank that fails here leaves its peers blocked, and its own handle alive. */
static ncclResult_t join(struct ncclComm *comm, const ncclUniqueId *id,
                         const struct ncclComm *parent)
{
    const ncclResult_t result = try_to_join(comm, id, parent);
    comm->joined = result == ncclSuccess;
    if (!comm->joined)
        comm->async_error = result;
    return result;
}

static ncclResult_t run_init(struct job *job)
{
    return join(job->comms[0], &job->id, NULL);
}

static ncclResult_t begin_init(ncclComm_t *handle, int size, const ncclUniqueId *id, int rank,
                               const ncclConfig_t *given)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_conf_file);
    check_stack();
    struct config config;
    TRY_NCCL(start_cuda());
    if (!handle || rank < 0 || rank >= size)
        return nccl_fail(ncclInvalidArgument, "invalid rank %d of %d, or no handle", rank, size);
    TRY_NCCL(read_config(given, &config));
    struct ncclComm *comm = comm_new(rank, size, sim_thread()->device, config, NULL);
    group_claim(comm->handle);
    __atomic_store_n(handle, comm->handle, __ATOMIC_SEQ_CST);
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

static void adopt(struct ncclComm *parent, struct ncclComm *child)
{
    LOCKED;
    parent->child = child;
    if (child && is_aborted(parent))
        child->resources->aborted = true;
}

static ncclResult_t run_split(struct job *job)
{
    struct ncclComm *parent = job->comms[0];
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
    struct ncclComm *child = comm_new(rank, size, parent->device, job->config, parent);
    adopt(parent, child);
    const ncclResult_t result = join(child, &id, parent);
    adopt(parent, NULL);
    *job->child = child->handle;
    return result;
}

static ncclResult_t begin_split(ncclComm_t handle, struct job job, const ncclConfig_t *config)
{
    TRY_NCCL(group_claim_ready(handle, &job.comms[0]));
    check_stack();
    job.config = job.comms[0]->config;
    if (config)
        TRY_NCCL(read_config(config, &job.config));
    LOCKED;
    const struct task *latest = job.comms[0]->resources->latest;
    if (latest && !latest->done)
        sim_violation("ncclCommSplit was called while the parent has a kernel pending");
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
