#include "device/kernels.h"

#include "base/buffer.h"
#include "base/helper_thread.h"
#include "device/cuda/module.h"
#include "device/cuda/stream.h"
#include "device/device.h"

/* Its size is a power of two, so that a halo much like an earlier one can have it again. */
struct allocation {
    struct room room;
    int ordinal;
    bool is_pinned;
    struct allocation *next;
};

enum { OUTSIDE_GRAPHS, IN_GRAPH, EVENT_COUNT };

struct workspace {
    int ordinal;
    const struct module *module;
    struct allocation *allocations;
    cudaEvent_t events[EVENT_COUNT]; /* after the latest work */
    uint64_t capture;                /* of the present work */
    struct room shared;              /* outside graphs */
    struct latest_capture {
        uint64_t id; /* 0 if no graph has ever held this memory */
        bool has_work;
        struct room shared;
    } latest;
    struct workspace *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct workspace *closed;
static struct allocation *spares;

/* ---- Calls that wait for every kernel ---- */

struct task {
    helper_work *work;
    void *argument;
    int ordinal;
};

static cohort_status run_here(void *argument)
{
    const struct task *task = argument;
    TRY_CUDA(cudaSetDevice, task->ordinal);
    const enum cudaStreamCaptureMode mode = capture_relax();
    const cohort_status status = task->work(task->argument);
    capture_restore(mode);
    return status;
}

static cohort_status run_task(struct task task, struct waiter *waiter)
{
    return waiter ? helper_run(run_here, &task, waiter) : run_here(&task);
}

static cohort_status load_kernels(void *argument)
{
    struct workspace *workspace = argument;
    return module_load(&workspace->module, workspace->ordinal);
}

static cohort_status allocate_room(void *argument)
{
    struct allocation *allocation = argument;
    void *data = NULL;
    const size_t bytes = allocation->room.bytes;
    TRY(allocation->is_pinned ? CALL_CUDA(cudaHostAlloc, &data, bytes, cudaHostAllocDefault)
                              : CALL_CUDA(cudaMalloc, &data, bytes));
    allocation->room.data = data;
    return COHORT_OK;
}

struct upload {
    void *to;
    const void *from;
    size_t bytes;
};

/* On a stream of its own, which no capture has and no other work holds up. */
static cohort_status upload(void *argument)
{
    const struct upload *copy = argument;
    cudaStream_t stream = NULL;
    TRY_CUDA(cudaStreamCreateWithFlags, &stream, cudaStreamNonBlocking);
    cohort_status status =
        CALL_CUDA(cudaMemcpyAsync, copy->to, copy->from, copy->bytes, cudaMemcpyDefault, stream);
    if (status == COHORT_OK)
        status = CALL_CUDA(cudaStreamSynchronize, stream);
    cuda_disregard(cuda.cudaStreamDestroy(stream));
    return status;
}

static cohort_status await_event(void *event)
{
    return CALL_CUDA(cudaEventSynchronize, event);
}

/* ---- Spare memory. These need the lock. ---- */

static void dissolve(struct workspace *workspace)
{
    while (workspace->allocations) {
        struct allocation *allocation = workspace->allocations;
        workspace->allocations = allocation->next;
        allocation->next = spares;
        spares = allocation;
    }
    events_destroy(workspace->events, EVENT_COUNT);
    free(workspace);
}

static void dissolve_idle(int ordinal)
{
    for (struct workspace **link = &closed, *workspace; (workspace = *link);) {
        bool is_idle = false;
        /* A replay may outlast its graph, and no event shows when the last one has ended. */
        if (workspace->ordinal == ordinal && !workspace->latest.id &&
            workspace_is_idle(workspace, &is_idle) == COHORT_OK && is_idle) {
            *link = workspace->next;
            dissolve(workspace);
        } else {
            link = &workspace->next;
        }
    }
}

static struct allocation *take_spare(const struct allocation *like)
{
    dissolve_idle(like->ordinal);
    struct allocation **link = &spares;
    while (*link && ((*link)->room.bytes != like->room.bytes || (*link)->ordinal != like->ordinal ||
                     (*link)->is_pinned != like->is_pinned))
        link = &(*link)->next;
    struct allocation *spare = *link;
    if (spare)
        *link = spare->next;
    return spare;
}

/* ---- A workspace's life ---- */

cohort_status workspace_open(struct workspace **workspace, int ordinal, struct waiter *waiter)
{
    struct workspace *made = allocate(1, sizeof *made);
    if (!made)
        return COHORT_ERR_MEMORY;
    *made = (struct workspace){.ordinal = ordinal, .module = module_find(ordinal)};
    cohort_status status = events_create(made->events, EVENT_COUNT);
    if (status == COHORT_OK && !made->module)
        status = run_task((struct task){load_kernels, made, ordinal}, waiter);
    if (status == COHORT_OK)
        *workspace = made;
    else
        dissolve(made);
    return status;
}

void workspace_close(struct workspace *workspace, bool has_failed)
{
    /* A failed call's work may never finish, and freeing its memory would wait for it. */
    if (!workspace || has_failed)
        return;
    pthread_mutex_lock(&lock);
    workspace->next = closed;
    closed = workspace;
    pthread_mutex_unlock(&lock);
}

void workspace_free_closed(void)
{
    pthread_mutex_lock(&lock);
    for (struct workspace *next = NULL; closed; closed = next) {
        next = closed->next;
        dissolve(closed);
    }
    for (struct allocation *next = NULL; spares; spares = next) {
        int previous = -1;
        if (device_select(spares->ordinal, &previous) == COHORT_OK)
            cuda_disregard(
                (spares->is_pinned ? cuda.cudaFreeHost : cuda.cudaFree)(spares->room.data));
        device_restore(previous);
        next = spares->next;
        free(spares);
    }
    pthread_mutex_unlock(&lock);
    module_unload_all();
}

static cohort_status make_allocation(struct allocation **made, struct allocation wanted,
                                     struct waiter *waiter)
{
    if (!(*made = allocate(1, sizeof wanted)))
        return COHORT_ERR_MEMORY;
    **made = wanted;
    const cohort_status status =
        run_task((struct task){allocate_room, *made, wanted.ordinal}, waiter);
    if (status == COHORT_OK)
        return COHORT_OK;
    free(*made);
    return FAIL(status, "could not allocate %zu bytes for a halo: %s", wanted.room.bytes,
                error_text());
}

cohort_status workspace_reserve(struct workspace *workspace, struct room *room, size_t bytes,
                                bool is_pinned, struct waiter *waiter)
{
    enum { LEAST_BYTES = 4096 };
    if (bytes <= room->bytes)
        return COHORT_OK;
    if (bytes > SIZE_MAX / 2)
        return fail_for_memory(bytes);
    struct allocation wanted = {{NULL, LEAST_BYTES}, workspace->ordinal, is_pinned, NULL};
    while (wanted.room.bytes < bytes)
        wanted.room.bytes *= 2;
    pthread_mutex_lock(&lock);
    struct allocation *allocation = take_spare(&wanted);
    pthread_mutex_unlock(&lock);
    if (!allocation)
        TRY(make_allocation(&allocation, wanted, waiter));
    allocation->next = workspace->allocations;
    workspace->allocations = allocation;
    *room = allocation->room;
    return COHORT_OK;
}

cohort_status workspace_upload(struct workspace *workspace, struct room *room, const void *from,
                               size_t bytes, struct waiter *waiter)
{
    TRY(workspace_reserve(workspace, room, bytes, false, waiter));
    struct upload copy = {room->data, from, bytes};
    return run_task((struct task){upload, &copy, workspace->ordinal}, waiter);
}

/* ---- Work ---- */

static cohort_status note_capture(struct workspace *workspace, void *stream, uint64_t *id)
{
    TRY(stream_capture_id(stream, id));
    if (*id && *id != workspace->latest.id)
        workspace->latest = (struct latest_capture){.id = *id};
    return COHORT_OK;
}

cohort_status workspace_share(struct workspace *workspace, cohort_when when, size_t bytes,
                              struct waiter *waiter, char **data)
{
    uint64_t capture = 0;
    if (when.kind == WHEN_ON_STREAM)
        TRY(note_capture(workspace, when.target, &capture));
    struct room *room = capture ? &workspace->latest.shared : &workspace->shared;
    TRY(workspace_reserve(workspace, room, bytes, false, waiter));
    *data = room->data;
    return COHORT_OK;
}

cohort_status workspace_enter(struct workspace *workspace, void *stream)
{
    TRY(note_capture(workspace, stream, &workspace->capture));
    /* Even on the same handle, which may be cudaStreamPerThread or that of a destroyed stream. */
    if (!workspace->capture)
        return CALL_CUDA(cudaStreamWaitEvent, stream, workspace->events[OUTSIDE_GRAPHS], 0);
    return workspace->latest.has_work
               ? CALL_CUDA(cudaStreamWaitEvent, stream, workspace->events[IN_GRAPH], 0)
               : COHORT_OK;
}

cohort_status workspace_leave(struct workspace *workspace, void *stream)
{
    if (workspace->capture)
        workspace->latest.has_work = true;
    return CALL_CUDA(cudaEventRecord,
                     workspace->events[workspace->capture ? IN_GRAPH : OUTSIDE_GRAPHS], stream);
}

bool workspace_is_in_capture(const struct workspace *workspace)
{
    return workspace->capture != 0;
}

cohort_status workspace_is_idle(const struct workspace *workspace, bool *is_idle)
{
    return event_is_done(workspace->events[OUTSIDE_GRAPHS], is_idle);
}

cohort_status workspace_await(struct workspace *workspace, struct waiter *waiter)
{
    return run_task(
        (struct task){await_event, workspace->events[OUTSIDE_GRAPHS], workspace->ordinal}, waiter);
}

cohort_status workspace_launch(const struct workspace *workspace, enum kernel kernel,
                               const struct kernel_job *job, void *stream)
{
    return module_launch(workspace->module, kernel, job, stream);
}
