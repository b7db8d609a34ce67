/* The CUDA runtime, loaded by soname so that one build runs on nodes with and without it. Only
 * calls whose signature is the same in CUDA 12 and 13 belong here. */
#pragma once

#include "base/error.h"
#include "device/driver.h"

#include <cuda_runtime_api.h>
#include <stdbool.h>

#define CUDA_FUNCTIONS(X)        \
    X(cudaDeviceGetAttribute)    \
    X(cudaDeviceSynchronize)     \
    X(cudaDriverGetVersion)      \
    X(cudaEventCreateWithFlags)  \
    X(cudaEventDestroy)          \
    X(cudaEventElapsedTime)      \
    X(cudaEventQuery)            \
    X(cudaEventRecord)           \
    X(cudaEventSynchronize)      \
    X(cudaFree)                  \
    X(cudaFreeHost)              \
    X(cudaGetDevice)             \
    X(cudaGetDeviceCount)        \
    X(cudaGetErrorString)        \
    X(cudaGetLastError)          \
    X(cudaHostAlloc)             \
    X(cudaHostRegister)          \
    X(cudaMalloc)                \
    X(cudaMemGetInfo)            \
    X(cudaMemcpy2DAsync)         \
    X(cudaMemcpyAsync)           \
    X(cudaMemsetAsync)           \
    X(cudaPointerGetAttributes)  \
    X(cudaRuntimeGetVersion)     \
    X(cudaSetDevice)             \
    X(cudaStreamCreateWithFlags) \
    X(cudaStreamDestroy)         \
    X(cudaStreamIsCapturing)     \
    X(cudaStreamQuery)           \
    X(cudaStreamSynchronize)     \
    X(cudaStreamWaitEvent)       \
    X(cudaThreadExchangeStreamCaptureMode)

#define DECLARE_POINTER(function) __typeof__(function) *(function);
HIDDEN extern struct cuda_functions {
    CUDA_FUNCTIONS(DECLARE_POINTER)
} cuda;

/* Fills `cuda` on first use. False if no runtime is installed. */
bool cuda_load(void);

/* Also clears the thread's last error, which the program must not inherit from cohort. */
COLD void cuda_set_error(cudaError_t code, const char *function);

static inline cohort_status status_of_cuda(cudaError_t code, const char *function)
{
    if (code == cudaSuccess)
        return COHORT_OK;
    cuda_set_error(code, function);
    return code == cudaErrorMemoryAllocation ? COHORT_ERR_MEMORY : COHORT_ERR_DEVICE;
}

/* For clean-up, whose failure changes nothing. */
static inline void cuda_disregard(cudaError_t code)
{
    if (code != cudaSuccess)
        cuda.cudaGetLastError();
}

#define CALL_CUDA(function, ...) status_of_cuda(cuda.function(__VA_ARGS__), #function)
#define TRY_CUDA(function, ...) TRY(CALL_CUDA(function, __VA_ARGS__))
