#include "tools/common/gpu.h"

#include "base/library.h"
#include "base/util.h"

#include <cuda_runtime_api.h>
#include <dlfcn.h>

#define CUDA_FUNCTIONS(X)            \
    X(cudaFree)                      \
    X(cudaGetErrorString)            \
    X(cudaGraphDestroy)              \
    X(cudaGraphExecDestroy)          \
    X(cudaGraphInstantiateWithFlags) \
    X(cudaGraphLaunch)               \
    X(cudaMalloc)                    \
    X(cudaMemcpyAsync)               \
    X(cudaStreamBeginCapture)        \
    X(cudaStreamCreateWithFlags)     \
    X(cudaStreamDestroy)             \
    X(cudaStreamEndCapture)          \
    X(cudaStreamSynchronize)

#define AS_POINTER(function) __typeof__(function) *(function);
#define AS_SYMBOL(function) {#function, &loaded.function},
static struct {
    CUDA_FUNCTIONS(AS_POINTER)
} loaded;

static gpu_failure *on_failure;
static cudaStream_t stream;

static void require_cuda(cudaError_t code, const char *function)
{
    if (code != cudaSuccess)
        on_failure("%s failed: %s", function, loaded.cudaGetErrorString(code));
}
#define CUDA(function, ...) require_cuda(loaded.function(__VA_ARGS__), #function)

static void *allocate(size_t bytes)
{
    void *memory = NULL;
    CUDA(cudaMalloc, &memory, bytes);
    return memory;
}

static void release(void *memory)
{
    CUDA(cudaFree, memory);
}

static void wait_for_stream(void)
{
    CUDA(cudaStreamSynchronize, stream);
}

static void start_copy(void *to, const void *from, size_t bytes)
{
    CUDA(cudaMemcpyAsync, to, from, bytes, cudaMemcpyDefault, stream);
}

static void copy(void *to, const void *from, size_t bytes)
{
    start_copy(to, from, bytes);
    wait_for_stream();
}

static void begin_capture(void)
{
    CUDA(cudaStreamBeginCapture, stream, cudaStreamCaptureModeThreadLocal);
}

static void *end_capture(void)
{
    cudaGraph_t graph = NULL;
    cudaGraphExec_t executable = NULL;
    CUDA(cudaStreamEndCapture, stream, &graph);
    CUDA(cudaGraphInstantiateWithFlags, &executable, graph, 0);
    CUDA(cudaGraphDestroy, graph);
    return executable;
}

static void replay(void *graph)
{
    CUDA(cudaGraphLaunch, graph, stream);
}

static void destroy_graph(void *graph)
{
    CUDA(cudaGraphExecDestroy, graph);
}

static void stop(void)
{
    CUDA(cudaStreamDestroy, stream);
}

const struct gpu_runtime *gpu_runtime_start(gpu_failure *fail)
{
    static const char *const sonames[] = {"libcudart.so.13", "libcudart.so.12"};
    static const struct symbol symbols[] = {CUDA_FUNCTIONS(AS_SYMBOL)};
    on_failure = fail;
    void *library = library_open(sonames, COUNT_OF(sonames), CUDA_LIBDIR);
    if (!library_bind(library, symbols, COUNT_OF(symbols)))
        fail("cannot load the CUDA runtime, %s or %s", sonames[0], sonames[1]);
    CUDA(cudaStreamCreateWithFlags, &stream, cudaStreamNonBlocking);

    static struct gpu_runtime runtime = {.allocate = allocate,
                                         .release = release,
                                         .start_copy = start_copy,
                                         .copy = copy,
                                         .wait = wait_for_stream,
                                         .begin_capture = begin_capture,
                                         .end_capture = end_capture,
                                         .replay = replay,
                                         .destroy_graph = destroy_graph,
                                         .stop = stop};
    runtime.simulated = dlsym(library, "sim_live") != NULL;
    runtime.stream = stream;
    return &runtime;
}
