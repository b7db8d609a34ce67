#include "device/memory.h"

#include "base/helper_thread.h"
#include "device/device.h"
#include "device/gpus.h"
#include "device/nccl/state.h"

struct job {
    cohort_status (*work)(const struct job *job);
    struct device_memory *memory;
    struct nccl_route *route;
};

/* ---- What may wait for every kernel ---- */

static cohort_status allocate_plain(const struct job *job)
{
    void *data = NULL;
    TRY_CUDA(cudaMalloc, &data, job->memory->bytes);
    job->memory->data = data;
    job->memory->is_from_nccl = false;
    return COHORT_OK;
}

static cohort_status allocate_registered(const struct job *job)
{
    struct device_memory *memory = job->memory;
    void *data = NULL;
    TRY_NCCL(ncclMemAlloc, &data, memory->bytes);
    memory->data = data;
    memory->is_from_nccl = true;

    void *handle = NULL; /* and still so under NCCL_LOCAL_REGISTER=0 */
    pthread_mutex_lock(&launches.lock);
    const cohort_status status =
        CALL_NCCL(ncclCommRegister, job->route->comm, data, memory->bytes, &handle);
    pthread_mutex_unlock(&launches.lock);
    TRY(status);
    memory->registration = handle;
    return COHORT_OK;
}

static cohort_status synchronize(void)
{
    return status_of_cuda(cuda.cudaDeviceSynchronize(), "cudaDeviceSynchronize");
}

static cohort_status retire(const struct job *job)
{
    struct device_memory *memory = job->memory;
    TRY(synchronize());
    if (!memory->registration || !job->route)
        return COHORT_OK;
    pthread_mutex_lock(&launches.lock);
    const cohort_status status =
        CALL_NCCL(ncclCommDeregister, job->route->comm, memory->registration);
    pthread_mutex_unlock(&launches.lock);
    TRY(status);
    memory->registration = NULL;
    return COHORT_OK;
}

static cohort_status release(const struct job *job)
{
    if (!job->memory->is_from_nccl)
        return CALL_CUDA(cudaFree, job->memory->data);
    /* Unlike cudaFree, NCCL may unmap the memory under work that still uses it. */
    TRY(synchronize());
    return CALL_NCCL(ncclMemFree, job->memory->data);
}

static cohort_status run_here(void *argument)
{
    const struct job *job = argument;
    TRY_CUDA(cudaSetDevice, job->memory->ordinal);
    const enum cudaStreamCaptureMode mode = capture_relax();
    const cohort_status status = job->work(job);
    capture_restore(mode);
    return status;
}

/* ---- Its callers ---- */

static cohort_status run(struct job job, struct waiter *waiter)
{
    if (waiter) {
        nccl_queue_await(waiter);
        return helper_run(run_here, &job, waiter);
    }
    int previous = -1;
    TRY(device_select(job.memory->ordinal, &previous));
    const cohort_status status = run_here(&job);
    device_restore(previous);
    return status;
}

cohort_status device_memory_allocate(struct device_memory *memory, struct waiter *waiter)
{
    const cohort_status status = run((struct job){allocate_plain, memory, NULL}, waiter);
    return status == COHORT_OK ? status
                               : FAIL(status, "could not allocate %zu bytes on GPU %d: %s",
                                      memory->bytes, memory->ordinal, error_text());
}

cohort_status device_memory_allocate_registered(struct device_memory *memory,
                                                struct nccl_route *route)
{
    if (!nccl.has_registration)
        return FAIL(COHORT_ERR_UNSUPPORTED, "NCCL registers memory only from 2.19 on");
    memory->next_registered = route->registered;
    route->registered = memory;
    return run((struct job){allocate_registered, memory, route}, route->site.waiter);
}

bool nccl_is_registered(const struct nccl_route *route, const void *data)
{
    for (const struct device_memory *each = route->registered; each; each = each->next_registered)
        if (each->registration && (uintptr_t)data - (uintptr_t)each->data < each->bytes)
            return true;
    return false;
}

/* After cudaDeviceReset, and late in exit, there is no context to free it in. */
static bool can_be_freed(const struct device_memory *memory)
{
    return memory->data && !device_has_failed() && !device_has_shut_down() &&
           gpus_in_use(memory->ordinal);
}

void device_memory_retire(struct device_memory *memory, struct nccl_route *route,
                          struct waiter *waiter)
{
    for (struct device_memory **link = route ? &route->registered : NULL; link && *link;
         link = &(*link)->next_registered)
        if (*link == memory) {
            *link = memory->next_registered;
            break;
        }
    if (can_be_freed(memory))
        (void)run((struct job){retire, memory, route}, waiter);
}

void device_memory_free(struct device_memory *memory, struct waiter *waiter)
{
    if (can_be_freed(memory) && !memory->registration)
        (void)run((struct job){release, memory, NULL}, waiter);
    memory->data = memory->registration = NULL;
}
