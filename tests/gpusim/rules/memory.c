/* Device memory, and the calls that wait for kernels. */
#include "gpusim/rules/scenario.h"

CASE(host_reads_device_memory)
{
    const volatile int *device = device_ints(1, 7);
    GIVES(*device, 7);
}

CASE(copies_are_checked)
{
    int host[3] = {0};
    int *device = device_ints(2, 7);
    GIVES(cudaMemcpy(host, device, sizeof host, cudaMemcpyDefault), cudaErrorInvalidValue);
    GIVES(cudaMemcpy(host, device, 4, cudaMemcpyHostToDevice), cudaErrorInvalidValue);
    GIVES(cudaMemset(device + 1, 0, 5), cudaErrorInvalidValue);
    GIVES(cudaFree(device + 1), cudaErrorInvalidValue);
    GIVES(cudaFreeHost(device), cudaErrorInvalidValue);
    OK(cudaFree(device));
    GIVES(cudaFree(device), cudaErrorInvalidValue);
    GIVES(cudaMemcpy(host, device, 4, cudaMemcpyDefault), cudaErrorInvalidValue);
    GIVES(host[0], 0);
}

static cudaError_t copy_column(int *to, size_t to_pitch, const int *from, size_t rows,
                               cudaStream_t stream)
{
    return cudaMemcpy2DAsync(to, to_pitch, from, sizeof *from, sizeof *from, rows,
                             cudaMemcpyDefault, stream);
}

CASE(rows_are_copied_late_and_checked)
{
    cudaStream_t stream = new_stream();
    int *device = device_ints(5, 7);
    int *pinned = NULL;
    OK(cudaHostAlloc((void **)&pinned, 16, cudaHostAllocPortable));
    memcpy(pinned, (int[]){1, 2, 3, 4}, 16);
    GIVES(copy_column(device, 3, pinned, 2, stream), cudaErrorInvalidPitchValue);
    GIVES(copy_column(device, (size_t)1 << 31, pinned, 1, stream), cudaErrorInvalidPitchValue);
    GIVES(copy_column(device, 8, pinned, 4, stream), cudaErrorInvalidValue);
    GIVES(copy_column(device, 4, pinned, 5, stream), cudaErrorInvalidValue);

    const long copied = gpusim_copied("device");
    const long pageable = gpusim_copied("pageable");
    OK(copy_column(device, 8, pinned, 3, stream));
    GIVES(gpusim_copied("device") - copied, 12);
    GIVES(gpusim_copied("pageable") - pageable, 0);
    GIVES(peek(device), 7);
    pinned[2] = 9;
    OK(cudaStreamSynchronize(stream));
    GIVES(peek(device + 1), 7);
    GIVES(peek(device + 4), 9);
}

CASE(pageable_rows_are_read_and_written_at_once)
{
    cudaStream_t stream = new_stream();
    int *device = device_ints(3, 7);
    int host[4] = {1, 2, 3, 4};
    const long before = gpusim_copied("pageable");
    OK(cudaMemcpy2DAsync(device, 4, host, 8, 4, 2, cudaMemcpyDefault, stream));
    host[2] = 0;
    OK(copy_column(host + 1, 8, device, 2, stream));
    CU_ASSERT(host[1] == 1 && host[2] == 0 && host[3] == 3);
    GIVES(gpusim_copied("pageable") - before, 16);
}

static enum cudaMemoryType type_of(const void *pointer)
{
    struct cudaPointerAttributes attributes;
    OK(cudaPointerGetAttributes(&attributes, pointer));
    return attributes.type;
}

CASE(memory_has_a_kind)
{
    int plain[2] = {0};
    void *managed = NULL;
    void *fresh = NULL;
    OK(cudaMallocManaged(&managed, 8, cudaMemAttachGlobal));
    OK(cudaMallocAsync(&fresh, 8, NULL));
    GIVES(type_of(managed), cudaMemoryTypeManaged);
    GIVES(type_of((char *)fresh + 7), cudaMemoryTypeDevice);
    GIVES(peek(fresh), POISONED);
    GIVES(type_of(pinned_int(0)), cudaMemoryTypeHost);
    OK(cudaHostRegister(plain, sizeof plain, 0));
    GIVES(cudaHostRegister(plain + 1, 4, 0), cudaErrorHostMemoryAlreadyRegistered);
    GIVES(type_of(plain + 1), cudaMemoryTypeHost);
    OK(cudaHostUnregister(plain));
    GIVES(type_of(plain), cudaMemoryTypeUnregistered);
}

CASE(buffer_too_short)
{
    connect_ranks(1);
    OK(ncclBcast(cell, 2, ncclInt, 0, world, NULL));
}

CASE(buffer_pageable)
{
    connect_ranks(1);
    OK(ncclBcast(&rank, 1, ncclInt, 0, world, NULL));
}

CASE(buffer_of_another_device)
{
    connect_ranks(1);
    OK(cudaSetDevice(1));
    OK(ncclBcast(device_ints(1, 0), 1, ncclInt, 0, world, NULL));
}

CASE(buffers_overlap)
{
    connect_ranks(1);
    int *buffer = device_ints(3, 0);
    OK(ncclAllReduce(buffer, buffer + 1, 2, ncclInt, ncclSum, world, NULL));
}

CASE(freed_before_use)
{
    cudaStream_t late = new_stream();
    int *device = device_ints(1, 0);
    OK(cudaMemsetAsync(device, 0, 4, late));
    OK(cudaFreeAsync(device, NULL));
    OK(cudaStreamSynchronize(NULL));
    OK(cudaStreamSynchronize(late));
}

/* Run with 6 MiB, far less than a communicator takes. */
CASE(memory_runs_out)
{
    void *first = NULL;
    void *second = NULL;
    start_ranks(1);
    OK(cudaMalloc(&first, 4 << 20));
    GIVES(cudaMalloc(&second, 4 << 20), cudaErrorMemoryAllocation);
    GIVES(second, NULL);
    GIVES(ncclCommInitRank(&world, 1, id, 0), ncclUnhandledCudaError);
    OK(cudaFree(first));
    OK(cudaMalloc(&second, 4 << 20));
}

static cudaStream_t busy_stream;
static void *spare;

static void allocate_device(void)
{
    cudaMalloc(&spare, 4);
}

static void free_device(void)
{
    cudaFree(spare);
}

static void allocate_pinned(void)
{
    cudaMallocHost(&spare, 4);
}

static void free_pinned(void)
{
    cudaFreeHost(spare);
}

static void copy_pageable(void)
{
    int host = 0;
    cudaMemcpyAsync(cell, &host, sizeof host, cudaMemcpyDefault, busy_stream);
}

CASE(hidden_waits)
{
    void (*const calls[])(void) = {allocate_device, free_device, allocate_pinned, free_pinned,
                                   copy_pageable};
    connect_ranks(2);
    warm_up(world);
    busy_stream = new_stream();
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
        if (rank == 1)
            wait_for_peer();
        OK(sum_cell(world, busy_stream));
        if (rank == 0) {
            CU_ASSERT(blocks(calls[i]));
            signal_peer();
            unblocks();
        }
        OK(cudaStreamSynchronize(busy_stream));
    }
}

CASE(leaks)
{
    connect_ranks(1);
    new_stream();
    new_event();
    new_event();
    OK(ncclGroupStart());
}

CASE(leaks_nothing)
{
    connect_ranks(1);
    OK(cudaStreamDestroy(new_stream()));
    OK(cudaEventDestroy(new_event()));
    OK(cudaFree(cell));
    OK(ncclCommDestroy(world));
}
