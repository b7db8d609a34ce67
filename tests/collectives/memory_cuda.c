#include "memory.h"

#include "harness.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static cudaStream_t side_stream;

void require_cuda_at(const char *file, int line, cudaError_t code)
{
    if (code == cudaSuccess)
        return;
    fprintf(stderr, "%s:%d: rank %d: %s\n", file, line, world_rank, cudaGetErrorString(code));
    _Exit(EXIT_FAILURE);
}

/* The tests of pinned memory also serve for GPUs that can use malloc's memory. */
static enum memory source_of(enum memory memory)
{
    return memory == PINNED && getenv("MALLOC_FOR_PINNED") ? HOST : memory;
}

void *memory_allocate(enum memory memory, size_t bytes)
{
    memory = source_of(memory);
    void *data = NULL;
    if (memory == PINNED)
        REQUIRE_CUDA(cudaHostAlloc(&data, bytes, cudaHostAllocDefault));
    else if (memory == DEVICE)
        REQUIRE_CUDA(cudaMalloc(&data, bytes));
    else if (memory == MANAGED)
        REQUIRE_CUDA(cudaMallocManaged(&data, bytes, cudaMemAttachGlobal));
    else
        data = allocate(bytes, 1);
    return data;
}

void *memory_try_device(size_t bytes)
{
    void *data = NULL;
    if (cudaMalloc(&data, bytes) != cudaSuccess)
        cudaGetLastError();
    return data;
}

void memory_free(enum memory memory, void *data)
{
    if (source_of(memory) == HOST)
        free(data);
    else
        REQUIRE_CUDA(memory == PINNED ? cudaFreeHost(data) : cudaFree(data));
}

void memory_copy(enum memory memory, void *to, const void *from, size_t bytes, void *stream)
{
    if (counts_as_device(memory))
        REQUIRE_CUDA(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream));
    else
        memcpy(to, from, bytes);
}

void *test_stream(void)
{
    if (!side_stream)
        REQUIRE_CUDA(cudaStreamCreateWithFlags(&side_stream, cudaStreamNonBlocking));
    return side_stream;
}

void test_stream_free(void)
{
    if (side_stream)
        REQUIRE_CUDA(cudaStreamDestroy(side_stream));
    side_stream = NULL;
}

void stream_wait(void *stream)
{
    cudaError_t state;
    while ((state = cudaStreamQuery(stream)) == cudaErrorNotReady) {
        int found = 0;
        MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
        sched_yield();
    }
    REQUIRE_CUDA(state);
}

void gpu_identity(char *text, size_t capacity)
{
    int device = -1;
    char bus[20] = "";
    const char *posing_as = getenv("NCCL_HOSTID");
    REQUIRE_CUDA(cudaGetDevice(&device));
    REQUIRE_CUDA(cudaDeviceGetPCIBusId(bus, sizeof bus, device));
    snprintf(text, capacity, "%s %s", bus, posing_as ? posing_as : "");
}
