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
    uint64_t capture, last_capture;  /* of the present work, and of the event IN_GRAPH */
    struct workspace *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct workspace *closed;
static struct allocation *spares;

/* ---- Calls that wait for every kernel ---- */

static cohort_status load_kernels(void *argument)
{
    struct workspace *workspace = argument;
    capture_relax();
    return module_load(&workspace->module, workspace->ordinal);
}

static cohort_status allocate_here(struct allocation *allocation)
{
    void *data = NULL;
    const size_t bytes = allocation->room.bytes;
    const enum cudaStreamCaptureMode mode = capture_relax();
    const cohort_status status = allocation->is_pinned
                                     ? CALL_CUDA(cudaHostAlloc, &data, bytes, cudaHostAllocDefault)
                                     : CALL_CUDA(cudaMalloc, &data, bytes);
    capture_restore(mode);
    allocation->room.data = data;
    return status;
}

static cohort_status allocate_in_helper(void *argument)
{
    struct allocation *allocation = argument;
    TRY_CUDA(cudaSetDevice, allocation->ordinal);
    return allocate_here(allocation);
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
        if (workspace->ordinal == ordinal && workspace_is_idle(workspace, &is_idle) == COHORT_OK &&
            is_idle) {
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
        status = helper_run(load_kernels, made, waiter);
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
        waiter ? helper_run(allocate_in_helper, *made, waiter) : allocate_here(*made);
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

/* ---- Work ---- */

cohort_status workspace_enter(struct workspace *workspace, void *stream)
{
    TRY(stream_capture_id(stream, &workspace->capture));
    return workspace->capture && workspace->capture == workspace->last_capture
               ? CALL_CUDA(cudaStreamWaitEvent, stream, workspace->events[IN_GRAPH], 0)
               : COHORT_OK;
}

cohort_status workspace_leave(struct workspace *workspace, void *stream)
{
    if (workspace->capture)
        workspace->last_capture = workspace->capture;
    return CALL_CUDA(cudaEventRecord,
                     workspace->events[workspace->capture ? IN_GRAPH : OUTSIDE_GRAPHS], stream);
}

cohort_status workspace_is_idle(const struct workspace *workspace, bool *is_idle)
{
    return event_is_done(workspace->events[OUTSIDE_GRAPHS], is_idle);
}

cohort_status workspace_launch(const struct workspace *workspace, enum kernel kernel,
                               const struct kernel_job *job, void *stream)
{
    return module_launch(workspace->module, kernel, job, stream);
}
