#include "device/device.h"

#include "base/buffer.h"
#include "device/cuda/stream.h"
#include "device/gpus.h"
#include "device/kernels.h"

#include <pthread.h>
#ifdef HAVE_NVTX3_NVTOOLSEXT_H
#include <nvtx3/nvToolsExt.h>
#else
#define nvtxRangePushA(name) (void)(name)
#define nvtxRangePop() (void)0
#endif

struct device {
    int ordinal;
    struct stream stream;
    cudaEvent_t marks[DEVICE_MARKS];
    void *staging;
    struct device *next_closed;
};

static pthread_mutex_t closed_lock = PTHREAD_MUTEX_INITIALIZER;
static struct device *closed;
static atomic_bool has_any_failed;
/* A bit for each opened GPU that can use malloc's memory, as Grace Hopper's can. */
static _Atomic uint64_t pageable_gpus;

/* Any device if `ordinal` is -1. */
static struct device *take_closed(int ordinal)
{
    pthread_mutex_lock(&closed_lock);
    struct device **link = &closed;
    while (*link && ordinal >= 0 && (*link)->ordinal != ordinal)
        link = &(*link)->next_closed;
    struct device *device = *link;
    if (device)
        *link = device->next_closed;
    pthread_mutex_unlock(&closed_lock);
    return device;
}

static void destroy(struct device *device)
{
    int previous = -1;
    if (device_select(device->ordinal, &previous) == COHORT_OK) {
        stream_destroy(&device->stream);
        events_destroy(device->marks, DEVICE_MARKS);
        if (device->staging)
            cuda_disregard(cuda.cudaFreeHost(device->staging));
    }
    device_restore(previous);
    free(device);
}

/* Many GPUs can fault such memory in. That is far too slow to accept as anything but a mistake. */
static void note_pageable_access(int ordinal)
{
    int has_access = 0;
    cuda_disregard(cuda.cudaDeviceGetAttribute(
        &has_access, cudaDevAttrPageableMemoryAccessUsesHostPageTables, ordinal));
    if (has_access && ordinal < MAX_GPUS)
        pageable_gpus |= UINT64_C(1) << ordinal;
}

static cohort_status create(struct device *device, size_t staging_bytes)
{
    note_pageable_access(device->ordinal);
    TRY(stream_create(&device->stream));
    TRY(events_create(device->marks, DEVICE_MARKS));
    return CALL_CUDA(cudaHostAlloc, &device->staging, staging_bytes, cudaHostAllocDefault);
}

cohort_status device_open(struct device **device, int ordinal, size_t staging_bytes)
{
    if ((*device = take_closed(ordinal)))
        return COHORT_OK;
    struct device *made = calloc(1, sizeof *made);
    if (!made)
        return fail_for_memory(sizeof *made);
    made->ordinal = ordinal;
    int previous = -1;
    cohort_status status = device_select(ordinal, &previous);
    const enum cudaStreamCaptureMode mode = capture_relax();
    if (status == COHORT_OK)
        status = create(made, staging_bytes);
    if (status == COHORT_OK)
        *device = made;
    else
        destroy(made);
    capture_restore(mode);
    device_restore(previous);
    return status;
}

void device_note_failure(void)
{
    has_any_failed = true;
}

bool device_has_failed(void)
{
    return has_any_failed;
}

void device_close(struct device *device, bool has_failed)
{
    if (!device)
        return;
    if (has_failed) {
        device_note_failure();
        return;
    }
    pthread_mutex_lock(&closed_lock);
    device->next_closed = closed;
    closed = device;
    pthread_mutex_unlock(&closed_lock);
}

void device_free_closed(void)
{
    if (device_has_failed())
        return;
    for (struct device *device = NULL; (device = take_closed(-1));)
        destroy(device);
    workspace_free_closed();
}

int device_current(void)
{
    int current = -1;
    (void)cuda.cudaGetDevice(&current);
    return current;
}

cohort_status device_select(int ordinal, int *previous)
{
    int current = -1;
    *previous = -1;
    TRY_CUDA(cudaGetDevice, &current);
    if (current == ordinal)
        return COHORT_OK;
    /* A thread that chose nothing reports device 0; going back there would choose it. */
    *previous = gpus_chosen();
    return CALL_CUDA(cudaSetDevice, ordinal);
}

void device_restore(int previous)
{
    if (previous >= 0)
        cuda_disregard(cuda.cudaSetDevice(previous));
}

bool device_has_shut_down(void)
{
    int current = -1;
    const cudaError_t code = cuda.cudaGetDevice(&current);
    cuda_disregard(code);
    return code == cudaErrorCudartUnloading;
}

/* Some GPUs see registered memory at another address, which NCCL would not look up. */
static bool is_mapped(const struct cudaPointerAttributes *attributes)
{
    return attributes->type == cudaMemoryTypeHost &&
           attributes->devicePointer == attributes->hostPointer;
}

/* Not inline, to keep the usual path of device_holding short. */
static __attribute__((noinline)) int holder_of_pageable(void)
{
    const uint64_t gpus = pageable_gpus;
    const int current = gpus ? device_current() : -1;
    return current >= 0 && current < MAX_GPUS && (gpus >> current & 1) ? PINNED_MEMORY
                                                                       : HOST_MEMORY;
}

int device_holding(const void *data)
{
    /* The struct has grown between CUDA versions, and the loaded one may be the newer. */
    union {
        struct cudaPointerAttributes attributes;
        char room[256];
    } found;
    if (CALL_CUDA(cudaPointerGetAttributes, &found.attributes, data) != COHORT_OK)
        return UNKNOWN_MEMORY;
    if (UNLIKELY(found.attributes.type != cudaMemoryTypeDevice))
        return found.attributes.type == cudaMemoryTypeManaged ? MANAGED_MEMORY
               : is_mapped(&found.attributes)                 ? PINNED_MEMORY
                                                              : holder_of_pageable();
    return found.attributes.device;
}

cohort_status device_is_capturing(cohort_when when, bool *capturing)
{
    *capturing = false;
    return when.kind == WHEN_ON_STREAM ? stream_is_capturing(when.target, capturing) : COHORT_OK;
}

cohort_status device_is_idle(void *stream, bool *is_idle)
{
    return stream_is_idle(stream, is_idle);
}

char *device_staging(const struct device *device)
{
    return device->staging;
}

cohort_status device_follow(struct device *device, cohort_when when)
{
    return stream_follow(&device->stream,
                         when.kind == WHEN_ON_STREAM ? when.target : cudaStreamLegacy);
}

void *device_stream(const struct device *device)
{
    return device->stream.handle;
}

cohort_status device_copy(struct device *device, void *to, const void *from, size_t bytes)
{
    return CALL_CUDA(cudaMemcpyAsync, to, from, bytes, cudaMemcpyDefault, device->stream.handle);
}

cohort_status device_mark(struct device *device, int mark)
{
    return CALL_CUDA(cudaEventRecord, device->marks[mark], device->stream.handle);
}

cohort_status device_await(struct device *device, int mark, struct waiter *waiter)
{
    for (struct wait wait = {.yields = true};;) {
        bool done = false;
        TRY(event_is_done(device->marks[mark], &done));
        if (done)
            return COHORT_OK;
        TRY(waiter_pause(waiter, &wait));
    }
}

void device_range_begin(const char *name)
{
    nvtxRangePushA(name);
}

void device_range_end(void)
{
    nvtxRangePop();
}
