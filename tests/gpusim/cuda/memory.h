/* Device memory is a range of addresses that nothing may touch, with its bytes kept elsewhere. */
#pragma once

#include "gpusim/cuda/streams.h"

struct span {
    enum cudaMemoryType type;
    int device;
    bool valid;  /* false if it leaves its allocation, or lies in freed device memory */
    char *bytes; /* where the simulator can reach it */
};

/* These need the lock. */
struct span sim_span(const void *address, size_t size);
/* Enqueues a copy that checks nothing until it runs. */
cudaError_t sim_copy(void *to, const void *from, size_t size, struct stream *stream);
/* Behind ncclMemAlloc and ncclMemFree. Both wait for NCCL's kernels, and for no other work. */
cudaError_t sim_map(void **address, size_t size);
cudaError_t sim_unmap(const void *address);

/* For running work, without the lock: the bytes, which must still exist. */
char *sim_bytes(const void *address, size_t size);

static inline bool ranges_overlap(const void *a, size_t a_size, const void *b, size_t b_size)
{
    return a_size && b_size && (uintptr_t)a < (uintptr_t)b + b_size &&
           (uintptr_t)b < (uintptr_t)a + a_size;
}
