/* NCCL's version and error texts. */
#include "gpusim/nccl/comm.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static char last_error[512];

int nccl_version(void)
{
    static atomic_int version;
    if (!version)
        version = (int)sim_number("GPUSIM_NCCL_VERSION", NCCL_VERSION_CODE);
    return version;
}

ncclResult_t nccl_fail(ncclResult_t result, const char *format, ...)
{
    static pthread_mutex_t writing = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&writing);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(last_error, sizeof last_error, format, arguments);
    va_end(arguments);
    if (getenv("NCCL_DEBUG"))
        sim_say("NCCL WARN %s", last_error);
    pthread_mutex_unlock(&writing);
    return result;
}

ncclResult_t nccl_of_cuda(cudaError_t error)
{
    if (error == cudaSuccess)
        return ncclSuccess;
    return nccl_fail(ncclUnhandledCudaError, "CUDA failure: %s", cudaGetErrorString(error));
}

void nccl_count_call(const char *function)
{
    LOCKED;
    sim_count_call(function);
    sim_require(NEEDS_NOTHING);
}

ncclResult_t ncclGetVersion(int *version)
{
    if (!version)
        return ncclInvalidArgument;
    *version = nccl_version();
    return ncclSuccess;
}

const char *ncclGetLastError(ncclComm_t comm)
{
    (void)comm;
    return last_error;
}

const char *ncclGetErrorString(ncclResult_t result)
{
    static const char *const texts[] = {[ncclSuccess] = "no error",
                                        [ncclUnhandledCudaError] = "unhandled cuda error",
                                        [ncclSystemError] = "unhandled system error",
                                        [ncclInternalError] = "internal error",
                                        [ncclInvalidArgument] = "invalid argument",
                                        [ncclInvalidUsage] = "invalid usage",
                                        [ncclRemoteError] = "remote process or network error",
                                        [ncclInProgress] = "operation in progress"};
    return (size_t)result < COUNT_OF(texts) ? texts[result] : "unknown result code";
}
