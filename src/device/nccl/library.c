#include "device/nccl/library.h"

#include "base/library.h"
#include "device/cuda/wheels.h"
#include "device/nccl.h"

#include <pthread.h>

enum { OLDEST_VERSION = 21800, REGISTRATION_VERSION = 21900, BLOCK_COPIES_VERSION = 22803 };

struct nccl_functions nccl;

static void load(void)
{
    static const char *const soname = "libnccl.so.2";
#define SYMBOL(function) {#function, &nccl.function},
    static const struct symbol required[] = {NCCL_FUNCTIONS(SYMBOL)};
    static const struct symbol block_copies[] = {SYMBOL(ncclAlltoAll) SYMBOL(ncclGather)
                                                     SYMBOL(ncclScatter)};
    static const struct symbol registration[] = {SYMBOL(ncclMemAlloc) SYMBOL(ncclMemFree) SYMBOL(
        ncclCommRegister) SYMBOL(ncclCommDeregister)};
    void *library = wheels_open_library(&soname, 1, NCCL_LIBDIR);
    if (!library_bind(library, required, COUNT_OF(required)))
        return;
    nccl.ncclGetVersion(&nccl.version);
    nccl.has_block_copies = nccl.version >= BLOCK_COPIES_VERSION &&
                            library_bind(library, block_copies, COUNT_OF(block_copies));
    nccl.has_registration = nccl.version >= REGISTRATION_VERSION &&
                            library_bind(library, registration, COUNT_OF(registration));
}

cohort_status nccl_load(int *version)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    *version = nccl.version;
    if (nccl.version == 0)
        return FAIL(COHORT_ERR_DEVICE, "libnccl.so.2 could not be loaded");
    if (nccl.version < OLDEST_VERSION)
        return FAIL(COHORT_ERR_DEVICE, "NCCL has version code %d, but 2.18 or later is needed",
                    nccl.version);
    return COHORT_OK;
}

void nccl_set_error(ncclResult_t result, const char *function)
{
    const char *detail = nccl.ncclGetLastError(NULL);
    error_set("%s failed: %s (NCCL error %d)%s%s", function, nccl.ncclGetErrorString(result),
              (int)result, detail && *detail ? ": " : "", detail ? detail : "");
}
