#include "device/cuda/cudart.h"

#include "base/library.h"
#include "device/cuda/wheels.h"

#include <pthread.h>

struct cuda_functions cuda;
static bool loaded;

static void load(void)
{
    /* The version that cohort was built with comes first. */
    static const char *const sonames[] = {
        CUDART_VERSION >= 13000 ? "libcudart.so.13" : "libcudart.so.12",
        CUDART_VERSION >= 13000 ? "libcudart.so.12" : "libcudart.so.13"};
#define SYMBOL(function) {#function, &cuda.function},
    static const struct symbol symbols[] = {CUDA_FUNCTIONS(SYMBOL)};
    loaded = library_bind(wheels_open_library(sonames, COUNT_OF(sonames), CUDA_LIBDIR), symbols,
                          COUNT_OF(symbols));
}

bool cuda_load(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return loaded;
}

void cuda_set_error(cudaError_t code, const char *function)
{
    cuda.cudaGetLastError();
    error_set("%s failed: %s (CUDA error %d)", function, cuda.cudaGetErrorString(code), (int)code);
}
