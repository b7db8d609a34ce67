/* libcuda.so.1: only what tells which devices and contexts exist. */
#include "gpusim/cuda/gpus.h"

#include <cuda.h>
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
