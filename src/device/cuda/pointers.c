#include "device/pointers.h"

#include "device/cuda/cudart.h"
#include "device/device.h"

#include <cuda.h>

static __typeof__(cuPointerGetAttributes) *get_attributes;

bool pointers_find_driver(void)
{
    return cuda_find_in_driver("cuPointerGetAttributes", &get_attributes);
}

int pointer_gpu(const void *data)
{
    CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                   CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    unsigned type = 0;
    unsigned is_managed = 0;
    int ordinal = NO_GPU;
    void *answers[] = {&type, &is_managed, &ordinal};
    /* It fails until the program starts CUDA, and till then all memory is the host's. */
    if (!get_attributes ||
        get_attributes(COUNT_OF(asked), asked, answers, (CUdeviceptr)data) != CUDA_SUCCESS)
        return NO_GPU;
    return (type == CU_MEMORYTYPE_DEVICE || is_managed) && ordinal >= 0 ? ordinal : NO_GPU;
}

cohort_status pointers_load_runtime(void)
{
    return cuda_load() ? COHORT_OK
                       : FAIL(COHORT_ERR_DEVICE, "a buffer is device memory, but libcudart.so is "
                                                 "not on the library path");
}

cohort_status pointer_copy(void *to, const void *from, size_t bytes, int gpu)
{
    int previous = -1;
    cohort_status status = device_select(gpu, &previous);
    if (status == COHORT_OK)
        status = CALL_CUDA(cudaMemcpyAsync, to, from, bytes, cudaMemcpyDefault, cudaStreamLegacy);
    if (status == COHORT_OK)
        status = CALL_CUDA(cudaStreamSynchronize, cudaStreamLegacy);
    device_restore(previous);
    return status;
}

cohort_status pointer_allocate(void **data, size_t bytes, int gpu)
{
    int previous = -1;
    cohort_status status = device_select(gpu, &previous);
    if (status == COHORT_OK)
        status = CALL_CUDA(cudaMalloc, data, bytes);
    device_restore(previous);
    return status;
}

void pointer_free(void *data, int gpu)
{
    int previous = -1;
    if (device_select(gpu, &previous) == COHORT_OK)
        cuda_disregard(cuda.cudaFree(data));
    device_restore(previous);
}
