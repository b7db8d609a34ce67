/* NCCL, loaded by soname. What it can do is decided from the loaded version, not the header's. */
#pragma once

#include "device/cuda/cudart.h"

#include <nccl.h>

#define NCCL_FUNCTIONS(X)     \
    X(ncclAllGather)          \
    X(ncclAllReduce)          \
    X(ncclBroadcast)          \
    X(ncclCommAbort)          \
    X(ncclCommDestroy)        \
    X(ncclCommGetAsyncError)  \
    X(ncclCommInitRankConfig) \
    X(ncclCommSplit)          \
    X(ncclGetErrorString)     \
    X(ncclGetLastError)       \
    X(ncclGetUniqueId)        \
    X(ncclGetVersion)         \
    X(ncclGroupEnd)           \
    X(ncclGroupStart)         \
    X(ncclRecv)               \
    X(ncclReduce)             \
    X(ncclReduceScatter)      \
    X(ncclSend)

typedef ncclResult_t nccl_rooted_copy(const void *send, void *recv, size_t count,
                                      ncclDataType_t type, int root, ncclComm_t comm,
                                      cudaStream_t stream);

HIDDEN extern struct nccl_functions {
    NCCL_FUNCTIONS(DECLARE_POINTER)
    int version;
    bool has_block_copies; /* the three below, which older headers do not declare */
    __typeof__(ncclAllGather) *ncclAlltoAll;
    nccl_rooted_copy *ncclGather, *ncclScatter;
    bool has_registration; /* likewise, the four below */
    ncclResult_t (*ncclMemAlloc)(void **data, size_t bytes);
    ncclResult_t (*ncclMemFree)(void *data);
    ncclResult_t (*ncclCommRegister)(ncclComm_t comm, void *data, size_t bytes, void **handle);
    ncclResult_t (*ncclCommDeregister)(ncclComm_t comm, void *handle);
} nccl;

COLD void nccl_set_error(ncclResult_t result, const char *function);

/* ncclInProgress comes only under NCCL_COMM_BLOCKING=0; nccl_check_error deals with it. */
static inline cohort_status status_of_nccl(ncclResult_t result, const char *function)
{
    if (result == ncclSuccess || result == ncclInProgress)
        return COHORT_OK;
    nccl_set_error(result, function);
    return COHORT_ERR_DEVICE;
}
#define CALL_NCCL(function, ...) status_of_nccl(nccl.function(__VA_ARGS__), #function)
#define TRY_NCCL(function, ...) TRY(CALL_NCCL(function, __VA_ARGS__))
