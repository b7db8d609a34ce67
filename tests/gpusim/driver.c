/* libcuda.so.1: which devices and contexts exist, and where memory lies. */
#include "gpusim/cuda/gpus.h"
#include "gpusim/cuda/memory.h"

#include <cuda.h>
#include <stdio.h>
#include <string.h>

#undef cuDeviceGetUuid
CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice dev);

#define DRIVER_CALL(device)                \
    LOCKED;                                \
    sim_count_call(__func__);              \
    if (!sim_driver_started())             \
        return CUDA_ERROR_NOT_INITIALIZED; \
    if (!sim_gpu(device))                  \
    return CUDA_ERROR_INVALID_DEVICE

CUresult cuInit(unsigned int Flags)
{
    LOCKED;
    if (Flags)
        return CUDA_ERROR_INVALID_VALUE;
    const cudaError_t error = sim_start_driver();
    return error == cudaErrorInsufficientDriver ? CUDA_ERROR_STUB_LIBRARY : (CUresult)error;
}

CUresult cuGetErrorString(CUresult error, const char **pStr)
{
    *pStr = cudaGetErrorString((cudaError_t)error);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
    DRIVER_CALL(0);
    *count = sim_gpu_count();
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    DRIVER_CALL(ordinal);
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetPCIBusId(char *pciBusId, int len, CUdevice dev)
{
    DRIVER_CALL(dev);
    const int length = snprintf(pciBusId, (size_t)len, "%s", sim_gpu(dev)->bus_id);
    return length < len ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice dev, unsigned int *flags, int *active)
{
    DRIVER_CALL(dev);
    *flags = 0;
    *active = sim_gpu(dev)->active;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *pctx)
{
    DRIVER_CALL(0);
    *pctx = sim_thread()->has_context ? (CUcontext)sim_gpu(sim_thread()->device) : NULL;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice dev)
{
    DRIVER_CALL(dev);
    memcpy(uuid, sim_gpu(dev)->uuid, sizeof *uuid);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice dev)
{
    DRIVER_CALL(dev);
    memcpy(uuid, sim_gpu(dev)->instance_uuid, sizeof *uuid);
    return CUDA_SUCCESS;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the driver fixes the signature. */
CUresult cuPointerGetAttributes(unsigned int numAttributes, CUpointer_attribute *attributes,
                                void **data, CUdeviceptr ptr)
{
    DRIVER_CALL(0);
    const struct span span = sim_span((const void *)ptr, 1); /* NOLINT(performance-no-int-to-ptr) */
    const bool is_known = span.valid && span.type != cudaMemoryTypeUnregistered;
    const CUmemorytype type =
        span.type == cudaMemoryTypeHost ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
    for (unsigned i = 0; i < numAttributes; i++) {
        if (attributes[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
            *(unsigned *)data[i] = is_known ? type : 0;
        else if (attributes[i] == CU_POINTER_ATTRIBUTE_IS_MANAGED)
            *(bool *)data[i] = span.type == cudaMemoryTypeManaged;
        else if (attributes[i] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
            *(int *)data[i] = is_known ? span.device : CU_DEVICE_INVALID;
        else
            sim_trap("this attribute of cuPointerGetAttributes");
    }
    return CUDA_SUCCESS;
}
