#include "device/gpus.h"

#include "device/cuda/cudart.h"

#include <cuda.h>

/* The runtime has one code for a driver that is missing and one that is too old. */
static bool means_no_gpu(cudaError_t code)
{
    int driver_version = 0;
    if (code == cudaErrorInsufficientDriver)
        cuda.cudaDriverGetVersion(&driver_version);
    return code == cudaErrorNoDevice || code == cudaErrorStubLibrary ||
           (code == cudaErrorInsufficientDriver && driver_version == 0);
}

cohort_status gpus_visible(struct gpu_list *gpus)
{
    gpus->count = 0;
    if (!cuda_load())
        return COHORT_OK;
    /* The runtime may refuse a driver that lists GPUs, for being too old. */
    const cudaError_t code = cuda.cudaGetDeviceCount(&(int){0});
    if (means_no_gpu(code)) {
        cuda.cudaGetLastError();
        return COHORT_OK;
    }
    TRY(status_of_cuda(code, "cudaGetDeviceCount"));
    return gpus_from_driver(gpus);
}

void gpus_versions(int *runtime, int *driver)
{
    *runtime = *driver = 0;
    if (!cuda_load())
        return;
    cuda.cudaRuntimeGetVersion(runtime);
    cuda.cudaDriverGetVersion(driver);
}

int gpus_current(void)
{
    int ordinal = 0;
    return CALL_CUDA(cudaGetDevice, &ordinal) == COHORT_OK ? ordinal : 0;
}

int gpus_chosen(void)
{
    __typeof__(cuCtxGetCurrent) *get_current = NULL;
    CUcontext context = NULL;
    const bool has_context = cuda_find_in_driver("cuCtxGetCurrent", &get_current) &&
                             get_current(&context) == CUDA_SUCCESS && context;
    return has_context ? gpus_current() : -1;
}

bool gpus_in_use(int ordinal)
{
    __typeof__(cuDeviceGet) *get_device = NULL;
    __typeof__(cuDevicePrimaryCtxGetState) *get_state = NULL;
    CUdevice device = 0;
    unsigned flags = 0;
    int active = 0;
    return cuda_find_in_driver("cuDeviceGet", &get_device) &&
           cuda_find_in_driver("cuDevicePrimaryCtxGetState", &get_state) &&
           get_device(&device, ordinal) == CUDA_SUCCESS &&
           get_state(device, &flags, &active) == CUDA_SUCCESS && active;
}

bool gpus_is_exclusive(int ordinal)
{
    int mode = cudaComputeModeDefault;
    cuda_disregard(cuda.cudaDeviceGetAttribute(&mode, cudaDevAttrComputeMode, ordinal));
    return mode == cudaComputeModeExclusiveProcess;
}

cohort_status gpus_use(int ordinal)
{
    const cohort_status status = CALL_CUDA(cudaSetDevice, ordinal);
    return status == COHORT_OK ? status
                               : FAIL(status, "cannot use device %d: %s", ordinal, error_text());
}
