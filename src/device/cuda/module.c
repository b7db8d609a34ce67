#include "device/cuda/module.h"

#include "base/buffer.h"
#include "device/device.h"

#include <cuda.h>
#include <pthread.h>

/* The build makes this list: machine code if it has nvcc, then PTX, then NULL. */
extern const void *const kernel_images[];

/* The header maps this name to a later version in each release. The first one stays. */
#undef cuStreamGetCaptureInfo
CUresult cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id);

#define DRIVER_FUNCTIONS(X) \
    X(cuLaunchKernel)       \
    X(cuModuleGetFunction)  \
    X(cuModuleLoadData)     \
    X(cuModuleUnload)       \
    X(cuStreamGetCaptureInfo)

static struct {
    DRIVER_FUNCTIONS(DECLARE_POINTER)
} driver;

/* The driver and the runtime number their errors alike. */
#define CALL_DRIVER(function, ...) \
    status_of_cuda((cudaError_t)driver.function(__VA_ARGS__), #function)

struct module {
    int ordinal;
    CUmodule handle;
    CUfunction kernels[KERNEL_COUNT];
    struct module *next;
};

/* The lock is for changing the list. A module is complete before the list shows it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct module *_Atomic modules;

static cohort_status find_driver(void)
{
#define FIND(function)                                                         \
    if (!driver.function && !cuda_find_in_driver(#function, &driver.function)) \
        return FAIL(COHORT_ERR_DEVICE, "cannot find " #function                \
                                       " in libcuda.so.1; install or update the NVIDIA driver");
    DRIVER_FUNCTIONS(FIND)
    return COHORT_OK;
}

static cohort_status load(struct module *module)
{
#define KERNEL_NAME(NAME, name) "cohort_" #name,
    static const char *const names[] = {KERNELS(KERNEL_NAME)};
    TRY(find_driver());
    /* The driver needs a current context, which a thread that has made no CUDA call lacks. */
    TRY_CUDA(cudaSetDevice, module->ordinal);
    /* The machine code does not suit a GPU that nvcc has dropped, or a driver older than nvcc. */
    CUresult result = CUDA_ERROR_NO_BINARY_FOR_GPU;
    for (const void *const *image = kernel_images; *image && result != CUDA_SUCCESS; image++)
        result = driver.cuModuleLoadData(&module->handle, *image);
    TRY(status_of_cuda((cudaError_t)result, "loading cohort's kernels"));
    /* Under lazy loading, it is this call that loads a kernel. */
    cohort_status status = COHORT_OK;
    for (int i = 0; i < KERNEL_COUNT && status == COHORT_OK; i++)
        status = CALL_DRIVER(cuModuleGetFunction, &module->kernels[i], module->handle, names[i]);
    if (status != COHORT_OK)
        driver.cuModuleUnload(module->handle);
    return status;
}

const struct module *module_find(int ordinal)
{
    const struct module *module = modules;
    while (module && module->ordinal != ordinal)
        module = module->next;
    return module;
}

static cohort_status add_module(int ordinal)
{
    struct module *module = allocate(1, sizeof *module);
    if (!module)
        return COHORT_ERR_MEMORY;
    *module = (struct module){.ordinal = ordinal, .next = modules};
    const cohort_status status = load(module);
    if (status == COHORT_OK)
        modules = module;
    else
        free(module);
    return status;
}

cohort_status module_load(const struct module **module, int ordinal)
{
    pthread_mutex_lock(&lock);
    const cohort_status status = module_find(ordinal) ? COHORT_OK : add_module(ordinal);
    pthread_mutex_unlock(&lock);
    *module = module_find(ordinal);
    return status;
}

void module_unload_all(void)
{
    for (struct module *module = atomic_exchange(&modules, NULL), *next; module; module = next) {
        int previous = -1;
        if (device_select(module->ordinal, &previous) == COHORT_OK)
            driver.cuModuleUnload(module->handle);
        device_restore(previous);
        next = module->next;
        free(module);
    }
}

cohort_status module_launch(const struct module *module, enum kernel kernel,
                            const struct kernel_job *job, cudaStream_t stream)
{
    enum { THREADS = 256, MAX_BLOCKS = 1 << 16 };
    const size_t blocks = min_size((JOB_ELEMENTS(job) + THREADS - 1) / THREADS, MAX_BLOCKS);
    void *parameters[] = {(void *)job};
    return blocks ? CALL_DRIVER(cuLaunchKernel, module->kernels[kernel], (unsigned)blocks, 1, 1,
                                THREADS, 1, 1, 0, stream, parameters, NULL)
                  : COHORT_OK;
}

cohort_status stream_capture_id(cudaStream_t stream, uint64_t *id)
{
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    cuuint64_t found = 0;
    TRY(CALL_DRIVER(cuStreamGetCaptureInfo, stream, &capture, &found));
    *id = capture == CU_STREAM_CAPTURE_STATUS_NONE ? 0 : found + 1;
    return COHORT_OK;
}
