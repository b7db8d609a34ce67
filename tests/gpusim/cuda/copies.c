/* Copies and memsets. Each returns as early, and blocks as often, as CUDA allows itself. */
#include "gpusim/cuda/memory.h"

#include <stdlib.h>
#include <string.h>

struct transfer {
    struct work work;
    void *to;
    const void *from; /* NULL for a memset */
    size_t size;
    int value;
    void *staged; /* a private copy of pageable memory */
};

/* Between the host and a GPU, by whether they go to the GPU. */
static long copied_bytes[2];

long sim_copied(const char *destination)
{
    LOCKED;
    return copied_bytes[strcmp(destination, "device") == 0];
}

static void run_transfer(struct work *work)
{
    const struct transfer *transfer = (const struct transfer *)work;
    char *to = sim_bytes(transfer->to, transfer->size);
    if (transfer->from)
        memmove(to, sim_bytes(transfer->from, transfer->size), transfer->size);
    else
        memset(to, transfer->value, transfer->size);
}

static void dispose_transfer(struct work *work)
{
    free(((struct transfer *)work)->staged);
}

static cudaError_t submit(struct stream *stream, struct transfer description)
{
    struct transfer *transfer = sim_allocate(1, sizeof *transfer);
    *transfer = description;
    transfer->work = (struct work){.run = run_transfer, .dispose = dispose_transfer};
    return sim_submit(stream, &transfer->work);
}

cudaError_t sim_copy(void *to, const void *from, size_t size, struct stream *stream)
{
    return submit(stream, (struct transfer){.to = to, .from = from, .size = size});
}

static bool fits_side(struct span span, bool device_side)
{
    return span.type != (device_side ? cudaMemoryTypeUnregistered : cudaMemoryTypeDevice);
}

static bool fits_kind(struct span to, struct span from, enum cudaMemcpyKind kind)
{
    const bool to_device = kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice;
    const bool from_device = kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice;
    return kind == cudaMemcpyDefault || (fits_side(to, to_device) && fits_side(from, from_device));
}

/* Pageable memory is read once the stream is idle; the data arrives some time after the return. */
static cudaError_t copy_through_staging(void *to, const void *from, size_t size,
                                        struct stream *stream)
{
    enum { STAGING_SIZE = 1 << 20 };
    const size_t direct = size - min_size(size, STAGING_SIZE);
    TRY_SIM(sim_copy(to, from, direct, stream));
    TRY_SIM(sim_task_wait(stream->tail));
    struct transfer rest = {.to = (char *)to + direct, .size = size - direct};
    rest.from = rest.staged = sim_allocate(rest.size, 1);
    memcpy(rest.staged, (const char *)from + direct, rest.size);
    return submit(stream, rest);
}

static cudaError_t copy(void *to, const void *from, size_t size, enum cudaMemcpyKind kind,
                        struct stream *stream, bool asynchronous)
{
    if (size == 0)
        return cudaSuccess;
    const struct span target = sim_span(to, size);
    const struct span source = sim_span(from, size);
    REQUIRE(target.valid && source.valid && fits_kind(target, source, kind), cudaErrorInvalidValue);
    if (to != from && ranges_overlap(to, size, from, size))
        sim_violation("%s was given ranges that overlap: %zu bytes from %p to %p",
                      sim_current_call(), size, from, to);
    if ((target.type == cudaMemoryTypeDevice) != (source.type == cudaMemoryTypeDevice))
        copied_bytes[target.type == cudaMemoryTypeDevice] += (long)size;
    if (stream->capture)
        return sim_copy(to, from, size, stream);
    if (source.type == cudaMemoryTypeUnregistered && target.type == cudaMemoryTypeDevice)
        return copy_through_staging(to, from, size, stream);

    TRY_SIM(sim_copy(to, from, size, stream));
    const bool pageable =
        source.type == cudaMemoryTypeUnregistered || target.type == cudaMemoryTypeUnregistered;
    const bool on_host = source.type == cudaMemoryTypeHost && target.type == cudaMemoryTypeHost;
    const bool on_device =
        source.type == cudaMemoryTypeDevice && target.type == cudaMemoryTypeDevice;
    const bool waits = asynchronous ? pageable || on_host : !on_device;
    return sim_fail(waits ? sim_task_wait(stream->tail) : cudaSuccess);
}

cudaError_t cudaMemcpy(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind)
{
    CUDA_CALL(NEEDS_CONTEXT);
    return copy(dst, src, count, kind, sim_stream(cudaStreamLegacy), false);
}

cudaError_t cudaMemcpyAsync(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind,
                            cudaStream_t stream)
{
    CUDA_CALL(NEEDS_CONTEXT);
    return copy(dst, src, count, kind, sim_stream(stream), true);
}

static cudaError_t fill(void *to, int value, size_t size, struct stream *stream)
{
    if (size == 0)
        return cudaSuccess;
    const struct span target = sim_span(to, size);
    REQUIRE(target.valid && target.type != cudaMemoryTypeUnregistered, cudaErrorInvalidValue);
    return submit(stream, (struct transfer){.to = to, .size = size, .value = value});
}

cudaError_t cudaMemset(void *devPtr, int value, size_t count)
{
    CUDA_CALL(NEEDS_CONTEXT);
    struct stream *stream = sim_stream(cudaStreamLegacy);
    TRY_SIM(fill(devPtr, value, count, stream));
    const bool pinned = sim_span(devPtr, count).type == cudaMemoryTypeHost;
    return sim_fail(pinned ? sim_task_wait(stream->tail) : cudaSuccess);
}

cudaError_t cudaMemsetAsync(void *devPtr, int value, size_t count, cudaStream_t stream)
{
    CUDA_CALL(NEEDS_CONTEXT);
    return fill(devPtr, value, count, sim_stream(stream));
}
