#include "device/gpus.h"

#include "base/text.h"
#include "device/cuda/cudart.h"

#include <ctype.h>
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool get_handle(int ordinal, CUdevice *device)
{
    __typeof__(cuDeviceGet) *get = NULL;
    return cuda_find_in_driver("cuDeviceGet", &get) && get(device, ordinal) == CUDA_SUCCESS;
}

static void read_uuid(struct gpu *gpu)
{
    /* The first version of this call gives every MIG instance the UUID of its whole GPU. */
    __typeof__(cuDeviceGetUuid_v2) *get_uuid = NULL;
    CUdevice device = 0;
    CUuuid uuid;
    if (!cuda_find_in_driver("cuDeviceGetUuid_v2", &get_uuid) ||
        !get_handle(gpu->ordinal, &device) || get_uuid(&uuid, device) != CUDA_SUCCESS)
        return;
    struct text text = TEXT_OVER(gpu->uuid);
    for (size_t i = 0; i < sizeof uuid.bytes; i++)
        text_add(&text, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "",
                 (unsigned char)uuid.bytes[i]);
}

/* CUDA numbers the entries in order and stops at a bad one, so entry n is ordinal n. */
static void read_id(struct gpu *gpu)
{
    const char *entry = getenv("CUDA_VISIBLE_DEVICES");
    for (int skip = gpu->ordinal; entry && skip > 0; skip--) {
        entry = strchr(entry, ',');
        entry = entry ? entry + 1 : NULL;
    }
    entry = entry ? entry + strspn(entry, " ") : "";
    const int length = (int)strcspn(entry, ", ");
    if (length > 0)
        snprintf(gpu->id, sizeof gpu->id, "%.*s", length, entry);
    else
        snprintf(gpu->id, sizeof gpu->id, "%d", gpu->ordinal);
}

static cohort_status read_bus_id(struct gpu *gpu)
{
    char given[2 * BUS_ID_CAPACITY] = "";
    TRY_CUDA(cudaDeviceGetPCIBusId, given, sizeof given, gpu->ordinal);
    /* Spelt as Linux and hwloc do: lower case, and no more zeros than four digits need. */
    const char *start = given;
    while (*start == '0' && strcspn(start, ":") > 4)
        start++;
    for (size_t i = 0; start[i] && i + 1 < sizeof gpu->bus_id; i++)
        gpu->bus_id[i] = (char)tolower((unsigned char)start[i]);
    return COHORT_OK;
}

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
    int count = 0;
    const cudaError_t code = cuda_load() ? cuda.cudaGetDeviceCount(&count) : cudaSuccess;
    if (means_no_gpu(code)) {
        cuda.cudaGetLastError();
        return COHORT_OK;
    }
    TRY(status_of_cuda(code, "cudaGetDeviceCount"));
    count = count < MAX_GPUS ? count : MAX_GPUS;
    for (int ordinal = 0; ordinal < count; ordinal++) {
        struct gpu *gpu = &gpus->at[ordinal];
        *gpu = (struct gpu){.ordinal = ordinal};
        TRY(read_bus_id(gpu));
        read_id(gpu);
        read_uuid(gpu);
    }
    gpus->count = count;
    return COHORT_OK;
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
    __typeof__(cuDevicePrimaryCtxGetState) *get_state = NULL;
    CUdevice device = 0;
    unsigned flags = 0;
    int active = 0;
    return cuda_find_in_driver("cuDevicePrimaryCtxGetState", &get_state) &&
           get_handle(ordinal, &device) && get_state(device, &flags, &active) == CUDA_SUCCESS &&
           active;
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
