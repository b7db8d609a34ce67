/* Memory of each kind. A build without CUDA has only HOST. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* MIXED is for a plan: each buffer of each rank draws one of the others. */
enum memory { HOST, PINNED, DEVICE, MANAGED, MIXED };

static inline bool counts_as_device(enum memory memory)
{
    return memory == DEVICE || memory == MANAGED;
}

void *memory_allocate(enum memory memory, size_t bytes);
/* NULL if the GPU is full. */
void *memory_try_device(size_t bytes);
void memory_free(enum memory memory, void *data);

/* Between host memory and `memory`. A copy to or from the device is only queued on `stream`. */
void memory_copy(enum memory memory, void *to, const void *from, size_t bytes, void *stream);

/* A stream that is not ordered with the legacy one. */
void *test_stream(void);
void test_stream_free(void);

/* Drives MPI meanwhile, as a peer may need that before it joins a call on the stream. */
void stream_wait(void *stream);

/* Equal on two ranks of a node when NCCL takes them to share a GPU. */
void gpu_identity(char *text, size_t capacity);

#ifdef HAVE_CUDA
#include <cuda_runtime_api.h>

void require_cuda_at(const char *file, int line, cudaError_t code);
#define REQUIRE_CUDA(call) require_cuda_at(__FILE__, __LINE__, call)
#endif
