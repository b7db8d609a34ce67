#include "device/pointers.h"

#include "device/cuda/stream.h"
#include "device/device.h"

#include <cuda.h>

static __typeof__(cuPointerGetAttributes) *get_attributes;

bool pointers_find_driver(void)
{
    return cuda_find_in_driver("cuPointerGetAttributes", &get_attributes);
}

struct holder pointer_holder(const void *data)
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
        return (struct holder){.gpu = NO_GPU};
    const bool is_on_gpu = (type == CU_MEMORYTYPE_DEVICE || is_managed) && ordinal >= 0;
    return (struct holder){is_on_gpu ? ordinal : NO_GPU, is_managed};
}

cohort_status pointers_load_runtime(void)
{
    return cuda_load()
               ? COHORT_OK
               : FAIL(COHORT_ERR_DEVICE,
                      "a buffer is device memory, but neither libcudart.so.13 nor libcudart.so.12 "
                      "can be loaded; add the folder of one to LD_LIBRARY_PATH");
}

/* What the thread had, before it turned to a GPU. */
struct thread_state {
    int device;
    enum cudaStreamCaptureMode capture;
    cohort_status status;
};

static struct thread_state enter(int gpu)
{
    struct thread_state before = {.capture = capture_relax()};
    before.status = device_select(gpu, &before.device);
    return before;
}

static cohort_status leave(struct thread_state before, cohort_status status)
{
    device_restore(before.device);
    capture_restore(before.capture);
    return status;
}

/* The body of a function that does `work` with `gpu` current. */
#define RETURN_ON_GPU(gpu, work)                   \
    const struct thread_state before = enter(gpu); \
    return leave(before, before.status == COHORT_OK ? (work) : before.status)

cohort_status pointer_start_copy(struct pitched to, struct pitched from, size_t width, size_t rows,
                                 int gpu)
{
    RETURN_ON_GPU(gpu, rows == 1
                           ? CALL_CUDA(cudaMemcpyAsync, to.data, from.data, width,
                                       cudaMemcpyDefault, cudaStreamLegacy)
                           : CALL_CUDA(cudaMemcpy2DAsync, to.data, to.pitch, from.data, from.pitch,
                                       width, rows, cudaMemcpyDefault, cudaStreamLegacy));
}

static cohort_status await_event(cudaEvent_t event, void (*pause)(void))
{
    TRY_CUDA(cudaEventRecord, event, cudaStreamLegacy);
    for (bool done = false;; pause()) {
        TRY(event_is_done(event, &done));
        if (done)
            return COHORT_OK;
    }
}

/* An event that was kept would not survive cudaDeviceReset. */
static cohort_status await_legacy_stream(void (*pause)(void))
{
    cudaEvent_t event = NULL;
    TRY(events_create(&event, 1));
    const cohort_status status = await_event(event, pause);
    events_destroy(&event, 1);
    return status;
}

cohort_status pointer_await_copies(int gpu, void (*pause)(void))
{
    RETURN_ON_GPU(gpu, await_legacy_stream(pause));
}

cohort_status pointer_allocate(void **data, size_t bytes, int gpu)
{
    RETURN_ON_GPU(gpu, CALL_CUDA(cudaMalloc, data, bytes));
}

cohort_status pointer_pin(void *data, size_t bytes, int gpu)
{
    RETURN_ON_GPU(gpu, CALL_CUDA(cudaHostRegister, data, bytes, cudaHostRegisterPortable));
}

void pointer_free(void *data, int gpu)
{
    const struct thread_state before = enter(gpu);
    if (before.status == COHORT_OK)
        cuda_disregard(cuda.cudaFree(data));
    leave(before, COHORT_OK);
}
