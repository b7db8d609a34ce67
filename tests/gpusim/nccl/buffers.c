/* NCCL's allocator, and the registration of buffers. */
#include "gpusim/nccl/calls.h"

#include <stdlib.h>

enum { REGISTRATION_SINCE = 21900 };

/* Under the lock. */
static struct registration {
    void *handle;
    const struct ncclComm *comm;
    const void *start;
    size_t size;
    struct registration *next;
} * registrations;

bool is_registered(const struct ncclComm *comm, const void *start, size_t size)
{
    for (const struct registration *each = registrations; each; each = each->next)
        if ((!comm || each->comm == comm) && ranges_overlap(each->start, each->size, start, size))
            return true;
    return false;
}

static void drop(struct registration *registration)
{
    struct registration **link = &registrations;
    while (*link != registration)
        link = &(*link)->next;
    *link = registration->next;
    sim_handle_free(registration->handle);
    free(registration);
}

void drop_registrations(const struct ncclComm *comm)
{
    for (struct registration *each = registrations, *next = NULL; each; each = next) {
        next = each->next;
        if (each->comm == comm)
            drop(each);
    }
}

#if NCCL_VERSION_CODE >= 21900
static void require_version(void)
{
    if (nccl_version() < REGISTRATION_SINCE)
        sim_violation("%s does not exist in NCCL %d", sim_current_call(), nccl_version());
}

ncclResult_t ncclMemAlloc(void **ptr, size_t size)
{
    nccl_count_call(__func__);
    require_version();
    LOCKED;
    return nccl_of_cuda(sim_map(ptr, size));
}

ncclResult_t ncclMemFree(void *ptr)
{
    nccl_count_call(__func__);
    require_version();
    LOCKED;
    if (is_registered(NULL, ptr, 1))
        sim_violation("ncclMemFree was given %p, which is still registered", ptr);
    return nccl_of_cuda(sim_unmap(ptr));
}

static ncclResult_t add(ncclComm_t comm, const void *start, size_t size, void **handle)
{
    struct ncclComm *found = NULL;
    TRY_NCCL(group_claim_ready(comm, &found));
    if (!start || !size || !handle)
        return nccl_fail(ncclInvalidArgument, "ncclCommRegister was given NULL, or no bytes");
    if (sim_fault(FAULT_REGISTER))
        return nccl_fail(ncclSystemError, "injected failure of a registration");
    *handle = NULL;
    if (!sim_number("NCCL_LOCAL_REGISTER", 1))
        return ncclSuccess;
    LOCKED;
    const struct span span = sim_span(start, size);
    if (!span.valid || span.type != cudaMemoryTypeDevice || span.device != found->device)
        sim_violation("ncclCommRegister: the %zu bytes at %p are not memory of its device", size,
                      start);
    struct registration *made = sim_allocate(1, sizeof *made);
    *handle = sim_handle_new(KIND_REGISTRATION, made);
    *made = (struct registration){*handle, found, start, size, registrations};
    registrations = made;
    return ncclSuccess;
}

/* NOLINTNEXTLINE(misc-misplaced-const): as nccl.h has it */
ncclResult_t ncclCommRegister(const ncclComm_t comm, void *buff, size_t size, void **handle)
{
    group_start(__func__);
    require_version();
    return group_end(add(comm, buff, size, handle));
}

static ncclResult_t take_back(ncclComm_t comm, const void *handle)
{
    const struct ncclComm *found = group_claim(comm);
    if (!handle)
        return ncclSuccess;
    LOCKED;
    struct registration *registration = sim_handle_object(KIND_REGISTRATION, handle);
    if (registration->comm != found)
        return nccl_fail(ncclInvalidUsage, "the handle is of another communicator");
    if (found->resources->latest && !found->resources->latest->done)
        sim_violation("ncclCommDeregister was called while the communicator has a kernel pending");
    drop(registration);
    return ncclSuccess;
}

/* NOLINTNEXTLINE(misc-misplaced-const): as nccl.h has it */
ncclResult_t ncclCommDeregister(const ncclComm_t comm, void *handle)
{
    group_start(__func__);
    require_version();
    return group_end(take_back(comm, handle));
}
#endif
