/* The bodies as kernels for the GPU. After a change in this folder, run `make update-ptx`. */
#include <stdint.h>

#define BODY static __device__ __forceinline__

BODY uint64_t load(const char *from, uint32_t bytes)
{
    return bytes == 8   ? *(const uint64_t *)from
           : bytes == 4 ? *(const uint32_t *)from
           : bytes == 2 ? *(const uint16_t *)from
                        : *(const uint8_t *)from;
}

BODY void store(char *to, uint32_t bytes, uint64_t word)
{
    if (bytes == 8)
        *(uint64_t *)to = word;
    else if (bytes == 4)
        *(uint32_t *)to = (uint32_t)word;
    else if (bytes == 2)
        *(uint16_t *)to = (uint16_t)word;
    else
        *(uint8_t *)to = (uint8_t)word;
}

#include "bodies.h"

/* A grid of any size covers the job. */
#define DEFINE_KERNEL(NAME, name)                                                                  \
    extern "C" __global__ void cohort_##name(const struct kernel_job job)                          \
    {                                                                                              \
        const uint64_t threads = (uint64_t)gridDim.x * blockDim.x;                                 \
        for (uint64_t i = (uint64_t)blockIdx.x * blockDim.x + threadIdx.x; i < JOB_ELEMENTS(&job); \
             i += threads)                                                                         \
            name##_element(&job, i);                                                               \
    }
KERNELS(DEFINE_KERNEL)
