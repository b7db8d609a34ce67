/* Lets a C++ compiler build a CUDA example for the simulator, which cannot run nvcc's kernels. A
 * kernel becomes a host function in its stream, on managed memory. stencil.test rewrites each
 * `kernel<<<...>>>(` as `launch(kernel, ...,`. */
#pragma once

#include <cuda_runtime_api.h>
#include <functional>
#include <list>

#define cudaMalloc(pointer, bytes) cudaMallocManaged((void **)(pointer), bytes, cudaMemAttachGlobal)
#define atomicAdd(sum, term) (*(sum) += (term))

static dim3 blockIdx, threadIdx;

template <typename Kernel, typename... Arguments>
static void launch(Kernel kernel, dim3 blocks, unsigned threads, int, cudaStream_t stream,
                   Arguments... arguments)
{
    static std::list<std::function<void()>> launches; /* kept, since a graph runs them again */
    launches.push_back([=] {
        for (blockIdx.y = 0; blockIdx.y < blocks.y; blockIdx.y++)
            for (blockIdx.x = 0; blockIdx.x < blocks.x; blockIdx.x++)
                for (threadIdx.x = 0; threadIdx.x < threads; threadIdx.x++)
                    kernel(arguments...);
    });
    cudaLaunchHostFunc(
        stream, [](void *body) { (*static_cast<std::function<void()> *>(body))(); },
        &launches.back());
}
