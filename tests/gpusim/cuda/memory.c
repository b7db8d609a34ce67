#include "gpusim/cuda/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define ARENA_SIZE ((size_t)1 << 33) /* small enough for Valgrind */
/* Past this, new memory is left untouched, so that huge buffers cost only what is used. */
#define POISON_LIMIT ((size_t)4 << 20)
enum { ALIGNMENT = 256 };

/* Sorted by address. */
static struct allocation {
    char *address, *bytes;
    size_t size;
    enum cudaMemoryType type;
    int device;
    bool registered;
    bool is_mapped; /* by ncclMemAlloc */
} * allocations;
static size_t allocation_count;

/* Device addresses are never handed out twice, and a gap follows each allocation. */
static struct arena {
    char *start;
    size_t size, used;
} * arenas;
static size_t arena_count;

static char *map(size_t size, int protection)
{
    char *start = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return start == MAP_FAILED ? NULL : start;
}

static char *new_device_address(size_t size)
{
    const size_t padded = (size / ALIGNMENT + 2) * ALIGNMENT;
    if (!arena_count || arenas[arena_count - 1].size - arenas[arena_count - 1].used < padded) {
        const size_t room = max_size(ARENA_SIZE, padded);
        char *start = map(room, PROT_NONE);
        if (!start)
            return NULL;
        arenas = sim_grow(arenas, arena_count, sizeof *arenas);
        arenas[arena_count++] = (struct arena){start, room, 0};
    }
    struct arena *arena = &arenas[arena_count - 1];
    arena->used += padded;
    return arena->start + arena->used - padded;
}

/* How many allocations start at or before `address`. */
static size_t count_up_to(const void *address)
{
    size_t low = 0;
    size_t high = allocation_count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if ((uintptr_t)allocations[middle].address <= (uintptr_t)address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct allocation *find(const void *address, size_t size)
{
    const size_t count = count_up_to((const char *)address + size - 1);
    struct allocation *last = count ? &allocations[count - 1] : NULL;
    return last && ranges_overlap(last->address, last->size, address, size) ? last : NULL;
}

static void insert(struct allocation allocation)
{
    allocations = sim_grow(allocations, allocation_count, sizeof *allocations);
    const size_t at = count_up_to(allocation.address);
    memmove(&allocations[at + 1], &allocations[at], (allocation_count++ - at) * sizeof allocation);
    allocations[at] = allocation;
    sim_tally(KIND_ALLOCATION, 1);
}

struct span sim_span(const void *address, size_t size)
{
    const struct allocation *found = find(address, 1);
    if (found) {
        const size_t offset = (size_t)((const char *)address - found->address);
        return (struct span){found->type, found->device, size <= found->size - offset,
                             found->bytes + offset};
    }
    for (size_t i = 0; i < arena_count; i++)
        if (ranges_overlap(arenas[i].start, arenas[i].size, address, 1))
            return (struct span){.type = cudaMemoryTypeDevice};
    return (struct span){cudaMemoryTypeUnregistered, ANY_DEVICE, address != NULL, (char *)address};
}

char *sim_bytes(const void *address, size_t size)
{
    LOCKED;
    const struct span span = sim_span(address, size);
    if (!span.valid)
        sim_violation("the %zu bytes at %p were freed before a stream came to use them", size,
                      address);
    return span.bytes;
}

static cudaError_t allocate(void **address, size_t size, enum cudaMemoryType type, int device)
{
    REQUIRE(address, cudaErrorInvalidValue);
    if (size == 0) {
        *address = NULL;
        return cudaSuccess;
    }
    struct allocation made = {.size = size, .type = type, .device = device};
    if (type == cudaMemoryTypeDevice) {
        struct gpu *gpu = sim_gpu(device);
        REQUIRE(size <= gpu->capacity - gpu->used, cudaErrorMemoryAllocation);
        const bool is_open = sim_number("GPUSIM_OPEN_MEMORY", 0);
        made.address = is_open ? map(size, PROT_READ | PROT_WRITE) : new_device_address(size);
        made.bytes = is_open || !made.address ? made.address : malloc(size);
        gpu->used += made.bytes ? size : 0;
    } else {
        made.address = made.bytes = map(size, PROT_READ | PROT_WRITE);
    }
    REQUIRE(made.bytes, cudaErrorMemoryAllocation);
    memset(made.bytes, POISON, min_size(size, POISON_LIMIT));
    insert(made);
    *address = made.address;
    return cudaSuccess;
}

static void release(struct allocation *allocation)
{
    if (allocation->type == cudaMemoryTypeDevice)
        sim_gpu(allocation->device)->used -= allocation->size;
    if (allocation->bytes != allocation->address)
        free(allocation->bytes);
    else if (!allocation->registered)
        munmap(allocation->bytes, allocation->size);
    const struct allocation *end = allocations + --allocation_count;
    memmove(allocation, allocation + 1, (size_t)(end - allocation) * sizeof *allocation);
    sim_tally(KIND_ALLOCATION, -1);
}

static cudaError_t pause_for_kernels(void)
{
    TRY_SIM(sim_allow_unsafe_call());
    return sim_wait_for_kernels(sim_thread()->device);
}

static cudaError_t allocate_now(void **address, size_t size, enum cudaMemoryType type)
{
    TRY_SIM(pause_for_kernels());
    return allocate(address, size, type, sim_thread()->device);
}

static struct allocation *starting_at(const void *address, bool host, bool registered)
{
    struct allocation *found = find(address, 1);
    const bool matches = found && found->address == address && found->registered == registered &&
                         !found->is_mapped && (found->type == cudaMemoryTypeHost) == host;
    return matches ? found : NULL;
}

static cudaError_t free_now(const void *address, bool host, bool registered)
{
    const cudaError_t unknown =
        registered ? cudaErrorHostMemoryNotRegistered : cudaErrorInvalidValue;
    if (!address && !registered)
        return cudaSuccess;
    TRY_SIM(sim_allow_unsafe_call());
    struct allocation *found = starting_at(address, host, registered);
    REQUIRE(found, unknown);
    TRY_SIM(sim_wait_for_device(found->type == cudaMemoryTypeDevice ? found->device : ANY_DEVICE));
    found = starting_at(address, host, registered); /* the table may have moved meanwhile */
    REQUIRE(found, unknown);
    release(found);
    return cudaSuccess;
}

cudaError_t sim_map(void **address, size_t size)
{
    TRY_SIM(sim_require(NEEDS_CONTEXT));
    TRY_SIM(allocate_now(address, size, cudaMemoryTypeDevice));
    if (size)
        find(*address, 1)->is_mapped = true;
    return cudaSuccess;
}

cudaError_t sim_unmap(const void *address)
{
    TRY_SIM(sim_require(NEEDS_CONTEXT));
    if (!address)
        return cudaSuccess;
    TRY_SIM(pause_for_kernels());
    struct allocation *found = find(address, 1);
    REQUIRE(found && found->address == address && found->is_mapped, cudaErrorInvalidValue);
    release(found);
    return cudaSuccess;
}

cudaError_t cudaMalloc(void **devPtr, size_t size)
{
    CUDA_CALL(NEEDS_CONTEXT);
    return allocate_now(devPtr, size, cudaMemoryTypeDevice);
}

cudaError_t cudaMallocManaged(void **devPtr, size_t size, unsigned int flags)
{
    CUDA_CALL(NEEDS_CONTEXT);
    REQUIRE(flags == cudaMemAttachGlobal || flags == cudaMemAttachHost, cudaErrorInvalidValue);
    return allocate_now(devPtr, size, cudaMemoryTypeManaged);
}

cudaError_t cudaHostAlloc(void **pHost, size_t size, unsigned int flags)
{
    (void)flags;
    CUDA_CALL(NEEDS_CONTEXT);
    return allocate_now(pHost, size, cudaMemoryTypeHost);
}

cudaError_t cudaMallocHost(void **ptr, size_t size)
{
    return cudaHostAlloc(ptr, size, cudaHostAllocDefault);
}

cudaError_t cudaHostRegister(void *ptr, size_t size, unsigned int flags)
{
    (void)flags;
    CUDA_CALL(NEEDS_CONTEXT);
    REQUIRE(ptr && size && sim_span(ptr, size).type != cudaMemoryTypeDevice, cudaErrorInvalidValue);
    TRY_SIM(pause_for_kernels());
    REQUIRE(!find(ptr, size), cudaErrorHostMemoryAlreadyRegistered);
    insert((struct allocation){ptr, ptr, size, cudaMemoryTypeHost, sim_thread()->device,
                               .registered = true});
    return cudaSuccess;
}

cudaError_t cudaFree(void *devPtr)
{
    CUDA_CALL(NEEDS_CONTEXT);
    return free_now(devPtr, false, false);
}

cudaError_t cudaFreeHost(void *ptr)
{
    CUDA_CALL(NEEDS_CONTEXT);
    return free_now(ptr, true, false);
}

cudaError_t cudaHostUnregister(void *ptr)
{
    CUDA_CALL(NEEDS_CONTEXT);
    return free_now(ptr, true, true);
}

cudaError_t cudaMallocAsync(void **devPtr, size_t size, cudaStream_t hStream)
{
    CUDA_CALL(NEEDS_CONTEXT);
    if (sim_stream(hStream)->capture)
        sim_trap("cudaMallocAsync during capture");
    return allocate(devPtr, size, cudaMemoryTypeDevice, sim_stream(hStream)->device);
}

struct deferred_free {
    struct work work;
    const void *address;
};

static void run_free(struct work *work)
{
    LOCKED;
    const void *address = ((const struct deferred_free *)work)->address;
    struct allocation *found = starting_at(address, false, false);
    if (!found)
        sim_violation("cudaFreeAsync freed %p twice", address);
    release(found);
}

cudaError_t cudaFreeAsync(void *devPtr, cudaStream_t hStream)
{
    CUDA_CALL(NEEDS_CONTEXT);
    if (!devPtr)
        return cudaSuccess;
    REQUIRE(starting_at(devPtr, false, false), cudaErrorInvalidValue);
    struct deferred_free *later = sim_allocate(1, sizeof *later);
    *later = (struct deferred_free){{.run = run_free}, devPtr};
    return sim_submit(sim_stream(hStream), &later->work);
}

cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *attributes, const void *ptr)
{
    CUDA_CALL(NEEDS_CONTEXT);
    const struct allocation *found = find(ptr, 1);
    *attributes = (struct cudaPointerAttributes){.type = cudaMemoryTypeUnregistered,
                                                 .device = cudaInvalidDeviceId};
    if (!found)
        return cudaSuccess;
    const bool on_device = found->type == cudaMemoryTypeDevice;
    attributes->type = found->type;
    attributes->device = found->device;
    attributes->hostPointer = on_device ? NULL : (void *)ptr;
    if (!on_device || found->device == sim_thread()->device)
        attributes->devicePointer = (void *)ptr;
    return cudaSuccess;
}

cudaError_t cudaHostGetDevicePointer(void **pDevice, void *pHost, unsigned int flags)
{
    CUDA_CALL(NEEDS_CONTEXT);
    REQUIRE(!flags && sim_span(pHost, 1).type == cudaMemoryTypeHost, cudaErrorInvalidValue);
    *pDevice = pHost;
    return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t *free, size_t *total)
{
    CUDA_CALL(NEEDS_CONTEXT);
    const struct gpu *gpu = sim_gpu(sim_thread()->device);
    *free = gpu->capacity - gpu->used;
    *total = gpu->capacity;
    return cudaSuccess;
}
