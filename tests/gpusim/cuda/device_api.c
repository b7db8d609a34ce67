/* CUDA's calls for devices, versions and errors, and what nvcc's start-up code needs. */
#include "gpusim/cuda/gpus.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { COMPUTE_MAJOR = 9, PROCESSORS = 132, WARP = 32, BLOCK_THREADS = 1024 };

cudaError_t cudaRuntimeGetVersion(int *runtimeVersion)
{
    *runtimeVersion = CUDART_VERSION;
    return cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int *driverVersion)
{
    *driverVersion = sim_number("GPUSIM_NO_DRIVER", 0) ? 0 : CUDART_VERSION;
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count)
{
    CUDA_CALL(NEEDS_DRIVER);
    *count = sim_gpu_count();
    return cudaSuccess;
}

cudaError_t cudaGetDevice(int *device)
{
    CUDA_CALL(NEEDS_DRIVER);
    *device = sim_thread()->device;
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int device)
{
    CUDA_CALL(NEEDS_DRIVER);
    REQUIRE(sim_gpu(device), cudaErrorInvalidDevice);
    sim_thread()->device = device;
    sim_require(NEEDS_CONTEXT);
    return cudaSuccess;
}

cudaError_t cudaDeviceReset(void)
{
    CUDA_CALL(NEEDS_DRIVER);
    struct gpu *gpu = sim_gpu(sim_thread()->device);
    if (gpu->used > 0)
        sim_violation("cudaDeviceReset of a device that holds memory is not modelled");
    gpu->active = false;
    gpu->resets++;
    sim_thread()->has_context = false;
    return cudaSuccess;
}

cudaError_t cudaDeviceGetPCIBusId(char *pciBusId, int len, int device)
{
    CUDA_CALL(NEEDS_DRIVER);
    REQUIRE(sim_gpu(device), cudaErrorInvalidDevice);
    REQUIRE(len > (int)strlen(sim_gpu(device)->bus_id), cudaErrorInvalidValue);
    snprintf(pciBusId, (size_t)len, "%s", sim_gpu(device)->bus_id);
    return cudaSuccess;
}

cudaError_t cudaDeviceGetByPCIBusId(int *device, const char *pciBusId)
{
    CUDA_CALL(NEEDS_DRIVER);
    for (int i = 0; i < sim_gpu_count(); i++) {
        if (strcasecmp(sim_gpu(i)->bus_id, pciBusId) == 0) {
            *device = i;
            return cudaSuccess;
        }
    }
    return sim_fail(cudaErrorInvalidDevice);
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attr, int device)
{
    CUDA_CALL(NEEDS_DRIVER);
    const struct gpu *gpu = sim_gpu(device);
    REQUIRE(gpu, cudaErrorInvalidDevice);
    const unsigned mode = sim_number("GPUSIM_EXCLUSIVE", 0) ? cudaComputeModeExclusiveProcess
                                                            : cudaComputeModeDefault;
    const unsigned attributes[][2] = {
        {cudaDevAttrPciDomainId, gpu->domain},
        {cudaDevAttrPciBusId, gpu->bus},
        {cudaDevAttrPciDeviceId, gpu->pci_device},
        {cudaDevAttrComputeCapabilityMajor, COMPUTE_MAJOR},
        {cudaDevAttrComputeCapabilityMinor, 0},
        {cudaDevAttrComputeMode, mode},
        {cudaDevAttrMultiProcessorCount, PROCESSORS},
        {cudaDevAttrWarpSize, WARP},
        {cudaDevAttrMaxThreadsPerBlock, BLOCK_THREADS},
        {cudaDevAttrIntegrated, 0},
        {cudaDevAttrPageableMemoryAccess, 1}, /* by page faults, as with HMM */
        {cudaDevAttrPageableMemoryAccessUsesHostPageTables, sim_reaches_pageable()},
        {cudaDevAttrUnifiedAddressing, 1},
        {cudaDevAttrCanMapHostMemory, 1},
        {cudaDevAttrManagedMemory, 1},
        {cudaDevAttrConcurrentManagedAccess, 1},
        {cudaDevAttrMemoryPoolsSupported, 1}};
    for (size_t i = 0; i < COUNT_OF(attributes); i++) {
        if (attributes[i][0] == attr) {
            *value = (int)attributes[i][1];
            return cudaSuccess;
        }
    }
    sim_violation("cudaDeviceGetAttribute(%d) is not modelled", (int)attr);
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *prop, int device)
{
    CUDA_CALL(NEEDS_DRIVER);
    const struct gpu *gpu = sim_gpu(device);
    REQUIRE(gpu, cudaErrorInvalidDevice);
    *prop = (struct cudaDeviceProp){.name = "Simulated GPU",
                                    .totalGlobalMem = gpu->capacity,
                                    .pciDomainID = (int)gpu->domain,
                                    .pciBusID = (int)gpu->bus,
                                    .pciDeviceID = (int)gpu->pci_device,
                                    .major = COMPUTE_MAJOR,
                                    .multiProcessorCount = PROCESSORS,
                                    .warpSize = WARP,
                                    .maxThreadsPerBlock = BLOCK_THREADS,
                                    .unifiedAddressing = 1,
                                    .canMapHostMemory = 1,
                                    .managedMemory = 1,
                                    .concurrentManagedAccess = 1,
                                    .memoryPoolsSupported = 1};
    memcpy(&prop->uuid, gpu->instance_uuid, sizeof prop->uuid);
    return cudaSuccess;
}

cudaError_t cudaPeekAtLastError(void)
{
    CUDA_CALL(NEEDS_DRIVER);
    return sim_sticky ? sim_sticky : sim_thread()->last_error;
}

cudaError_t cudaGetLastError(void)
{
    CUDA_CALL(NEEDS_DRIVER);
    const cudaError_t error = sim_thread()->last_error;
    sim_thread()->last_error = cudaSuccess;
    return sim_sticky ? sim_sticky : error;
}

struct error_text {
    cudaError_t code;
    const char *name, *text;
};

static struct error_text describe(cudaError_t error)
{
#define NAMED(code) code, #code
    static const struct error_text texts[] = {
        {NAMED(cudaSuccess), "no error"},
        {NAMED(cudaErrorInvalidValue), "invalid argument"},
        {NAMED(cudaErrorMemoryAllocation), "out of memory"},
        {NAMED(cudaErrorCudartUnloading), "CUDA has shut down"},
        {NAMED(cudaErrorInsufficientDriver), "the CUDA driver is missing or too old"},
        {NAMED(cudaErrorNoDevice), "no CUDA-capable device is detected"},
        {NAMED(cudaErrorInvalidDevice), "invalid device ordinal"},
        {NAMED(cudaErrorInvalidResourceHandle), "invalid resource handle"},
        {NAMED(cudaErrorIllegalState), "not possible in the present state"},
        {NAMED(cudaErrorNotReady), "device not ready"},
        {NAMED(cudaErrorIllegalAddress), "an illegal memory access was encountered"},
        {NAMED(cudaErrorHostMemoryAlreadyRegistered), "the memory is already registered"},
        {NAMED(cudaErrorHostMemoryNotRegistered), "the memory is not registered"},
        {NAMED(cudaErrorStreamCaptureUnsupported), "not permitted while a stream is capturing"},
        {NAMED(cudaErrorStreamCaptureInvalidated), "an earlier error broke the capture"},
        {NAMED(cudaErrorStreamCaptureMerge), "two captures would merge"},
        {NAMED(cudaErrorStreamCaptureUnmatched), "the capture began on another stream"},
        {NAMED(cudaErrorStreamCaptureUnjoined), "the capture has work that was not joined"},
        {NAMED(cudaErrorStreamCaptureIsolation), "the capture would depend on uncaptured work"},
        {NAMED(cudaErrorStreamCaptureImplicit), "the legacy stream would depend on a capture"},
        {NAMED(cudaErrorCapturedEvent), "the event was last recorded in a capture"},
        {NAMED(cudaErrorStreamCaptureWrongThread), "the capture began on another thread"}};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (texts[i].code == error)
            return texts[i];
    return (struct error_text){error, "unrecognized error code", "unrecognized error code"};
}

const char *cudaGetErrorName(cudaError_t error)
{
    return describe(error).name;
}

const char *cudaGetErrorString(cudaError_t error)
{
    return describe(error).text;
}

/* A program built by nvcc registers its kernels before main. Only a launch traps. */
#define IGNORED(name)                                   \
    void **ignore_##name(void) __asm__("__cuda" #name); \
    void **ignore_##name(void)                          \
    {                                                   \
        static void *module;                            \
        return &module;                                 \
    }
IGNORED(RegisterFatBinary)
IGNORED(RegisterFatBinaryEnd)
IGNORED(RegisterFunction)
IGNORED(RegisterVar)
IGNORED(UnregisterFatBinary)
