#include "device/driver.h"

#include "base/error.h"
#include "base/library.h"
#include "base/text.h"
#include "device/gpus.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* From cuda.h, where CUresult and CUdevice are ints. The driver's ABI never changes. */
enum { DRIVER_SUCCESS = 0, DRIVER_IS_STUB = 34, DRIVER_HAS_NO_DEVICE = 100, UUID_BYTES = 16 };
struct driver {
    int (*cuInit)(unsigned flags);
    int (*cuGetErrorString)(int error, const char **text);
    int (*cuDeviceGetCount)(int *count);
    int (*cuDeviceGet)(int *device, int ordinal);
    int (*cuDeviceGetPCIBusId)(char *text, int capacity, int device);
};

bool cuda_find_in_driver(const char *name, void *pointer)
{
    static const char *const soname = "libcuda.so.1";
    return library_bind(library_open(&soname, 1, NULL), &(struct symbol){name, pointer}, 1);
}

static bool find_driver(struct driver *driver)
{
#define FIND(function) cuda_find_in_driver(#function, &driver->function)
    return FIND(cuInit) && FIND(cuGetErrorString) && FIND(cuDeviceGetCount) && FIND(cuDeviceGet) &&
           FIND(cuDeviceGetPCIBusId);
}

static cohort_status status_of_driver(const struct driver *driver, int code, const char *function)
{
    if (code == DRIVER_SUCCESS)
        return COHORT_OK;
    const char *text = NULL;
    driver->cuGetErrorString(code, &text);
    return FAIL(COHORT_ERR_DEVICE, "%s failed: %s (CUDA error %d)", function,
                text ? text : "unknown error", code);
}

#define TRY_DRIVER(driver, function, ...) \
    TRY(status_of_driver(driver, (driver)->function(__VA_ARGS__), #function))

static void read_uuid(struct gpu *gpu, int device)
{
    /* The first version of this call gives every MIG instance the UUID of its whole GPU. */
    int (*get_uuid)(unsigned char *uuid, int device) = NULL;
    unsigned char uuid[UUID_BYTES];
    if (!cuda_find_in_driver("cuDeviceGetUuid_v2", &get_uuid) ||
        get_uuid(uuid, device) != DRIVER_SUCCESS)
        return;
    struct text text = TEXT_OVER(gpu->uuid);
    for (size_t i = 0; i < sizeof uuid; i++)
        text_add(&text, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "", uuid[i]);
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

static cohort_status read_bus_id(const struct driver *driver, struct gpu *gpu, int device)
{
    char given[2 * BUS_ID_CAPACITY] = "";
    TRY_DRIVER(driver, cuDeviceGetPCIBusId, given, sizeof given, device);
    /* Spelt as Linux and hwloc do: lower case, and no more zeros than four digits need. */
    const char *start = given;
    while (*start == '0' && strcspn(start, ":") > 4)
        start++;
    for (size_t i = 0; start[i] && i + 1 < sizeof gpu->bus_id; i++)
        gpu->bus_id[i] = (char)tolower((unsigned char)start[i]);
    return COHORT_OK;
}

cohort_status gpus_from_driver(struct gpu_list *gpus)
{
    gpus->count = 0;
    struct driver driver;
    const int code = find_driver(&driver) ? driver.cuInit(0) : DRIVER_HAS_NO_DEVICE;
    if (code == DRIVER_HAS_NO_DEVICE || code == DRIVER_IS_STUB)
        return COHORT_OK;
    TRY(status_of_driver(&driver, code, "cuInit"));
    int count = 0;
    TRY_DRIVER(&driver, cuDeviceGetCount, &count);
    count = count < MAX_GPUS ? count : MAX_GPUS;
    for (int ordinal = 0; ordinal < count; ordinal++) {
        struct gpu *gpu = &gpus->at[ordinal];
        *gpu = (struct gpu){.ordinal = ordinal};
        int device = 0;
        TRY_DRIVER(&driver, cuDeviceGet, &device, ordinal);
        TRY(read_bus_id(&driver, gpu, device));
        read_id(gpu);
        read_uuid(gpu, device);
    }
    gpus->count = count;
    return COHORT_OK;
}
