/* What communicators take of a GPU: memory, and the multicast slots of an NVSwitch. */
#include "gpusim/nccl/comm.h"

#include <stdlib.h>

enum { OWN_MIB = 16, SHAREABLE_MIB = 384, MULTICAST_MIB = 256 };
enum { NO_SLOT_FAILS_SINCE = 22900 };

static long slots_used;

/* Needs the lock. */
static ncclResult_t take(int device, size_t *held, size_t mebibytes)
{
    if (*held)
        return ncclSuccess;
    TRY_NCCL(nccl_of_cuda(sim_wait_for_kernels(device)));
    struct gpu *gpu = sim_gpu(device);
    if (gpu->capacity - gpu->used < mebibytes << 20)
        return nccl_of_cuda(cudaErrorMemoryAllocation);
    gpu->used += *held = mebibytes << 20;
    return ncclSuccess;
}

void resources_open(struct ncclComm *comm, const struct ncclComm *parent)
{
    comm->resources = parent && parent->config.shares ? parent->resources
                                                      : sim_allocate(1, sizeof *comm->resources);
    if (comm->resources->holders++ == 0)
        comm->resources->owner = comm;
    else if (!comm->resources->owner)
        sim_violation("a split shares the resources of a communicator that has been freed");
}

ncclResult_t resources_take_memory(struct ncclComm *comm)
{
    LOCKED;
    TRY_NCCL(take(comm->device, &comm->bytes, OWN_MIB));
    return take(comm->device, &comm->resources->bytes, SHAREABLE_MIB);
}

ncclResult_t resources_take_multicast(struct ncclComm *comm, const struct ncclComm *parent)
{
    const long slots = sim_number("GPUSIM_MULTICAST_SLOTS", 0);
    const int local_ranks = segment_local_ranks(comm);
    if (!slots || local_ranks <= 2 || !sim_number("NCCL_NVLS_ENABLE", 1))
        return ncclSuccess;
    LOCKED;
    if (parent && parent->config.shares && parent->multicast &&
        parent->multicast->local_ranks == local_ranks) {
        if (comm->size != parent->size || comm->rank != parent->rank)
            sim_violation(
                "a split shares NVLink SHARP's buffers, which are laid out for other ranks");
        comm->multicast = parent->multicast;
    } else if (slots_used < slots) {
        slots_used++;
        comm->multicast = sim_allocate(1, sizeof *comm->multicast);
        comm->multicast->local_ranks = local_ranks;
    } else {
        return nccl_version() < NO_SLOT_FAILS_SINCE
                   ? ncclSuccess
                   : nccl_fail(ncclUnhandledCudaError, "all %ld multicast slots are taken", slots);
    }
    comm->multicast->holders++;
    return ncclSuccess;
}

ncclResult_t resources_use_multicast(const struct ncclComm *comm)
{
    LOCKED;
    return comm->multicast ? take(comm->device, &comm->multicast->bytes, MULTICAST_MIB)
                           : ncclSuccess;
}

void resources_close(const struct ncclComm *comm)
{
    if (comm->bytes)
        sim_wait_for_kernels(comm->device);
    struct gpu *gpu = sim_gpu(comm->device);
    gpu->used -= comm->bytes;
    if (comm->multicast && --comm->multicast->holders == 0) {
        slots_used--;
        gpu->used -= comm->multicast->bytes;
        free(comm->multicast);
    }
    if (comm->resources->owner == comm)
        comm->resources->owner = NULL;
    if (--comm->resources->holders == 0) {
        gpu->used -= comm->resources->bytes;
        sim_task_keep(&comm->resources->latest, NULL);
        free(comm->resources);
    }
}
