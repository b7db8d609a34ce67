/* Translates a call into NCCL's. */
#include "device/nccl/state.h"

struct element {
    ncclDataType_t type;
    unsigned char parts;
};

static const struct element elements[TYPE_LIMIT] = {
    [COHORT_I8] = {ncclInt8, 1},
    [COHORT_I32] = {ncclInt32, 1},
    [COHORT_I64] = {ncclInt64, 1},
    [COHORT_U8] = {ncclUint8, 1},
    [COHORT_U32] = {ncclUint32, 1},
    [COHORT_U64] = {ncclUint64, 1},
    [COHORT_F16] = {ncclFloat16, 1},
    /* Older headers name it only for C++. */
    [COHORT_BF16] = {(ncclDataType_t)9, 1},
    [COHORT_F32] = {ncclFloat32, 1},
    [COHORT_F64] = {ncclFloat64, 1},
    [COHORT_COMPLEX_F32] = {ncclFloat32, 2},
    [COHORT_COMPLEX_F64] = {ncclFloat64, 2},
};

/* From COHORT_SUM to COHORT_AVG. */
static const ncclRedOp_t ops[] = {ncclSum, ncclProd, ncclMin, ncclMax, ncclAvg};

/* ---- NCCL's own calls ---- */

#define ENQUEUER(name, function, ...)                                                 \
    static ncclResult_t name(const struct nccl_route *route, const struct call *call, \
                             cudaStream_t stream)                                     \
    {                                                                                 \
        return nccl.function(__VA_ARGS__, route->comm, stream);                       \
    }
#define REDUCED                                                                                 \
    call->send, call->recv, call->count *elements[call->type].parts, elements[call->type].type, \
        ops[(ptrdiff_t)call->op - COHORT_SUM]
#define BYTES call->count *type_size(call->type), ncclUint8
#define COPIED call->send, call->recv, BYTES

ENQUEUER(allreduce, ncclAllReduce, REDUCED)
ENQUEUER(reduce, ncclReduce, REDUCED, call->root)
ENQUEUER(reduce_scatter, ncclReduceScatter, REDUCED)
ENQUEUER(broadcast, ncclBroadcast, COPIED, call->root)
ENQUEUER(allgather, ncclAllGather, COPIED)
ENQUEUER(alltoall, ncclAlltoAll, COPIED)
/* Under NCCL_CHECK_POINTERS=1, even the buffer that only the root uses must be valid. */
#define AT_ROOT(used, otherwise) route->rank == call->root ? (used) : (otherwise)
ENQUEUER(gather, ncclGather, call->send, AT_ROOT(call->recv, (void *)call->send), BYTES, call->root)
ENQUEUER(scatter, ncclScatter, AT_ROOT(call->send, call->recv), call->recv, BYTES, call->root)

static ncclResult_t barrier(const struct nccl_route *route, const struct call *call,
                            cudaStream_t stream)
{
    /* A collective of no elements would vanish. */
    (void)call;
    return nccl.ncclAllReduce(route->scratch, route->scratch, 1, ncclUint8, ncclMax, route->comm,
                              stream);
}

/* clang-format off */
const struct nccl_call nccl_calls[] = {
    [CALL_BARRIER]        = {barrier,        "ncclAllReduce"},
    [CALL_BROADCAST]      = {broadcast,      "ncclBroadcast"},
    [CALL_ALLREDUCE]      = {allreduce,      "ncclAllReduce"},
    [CALL_REDUCE]         = {reduce,         "ncclReduce"},
    [CALL_REDUCE_SCATTER] = {reduce_scatter, "ncclReduceScatter"},
    [CALL_ALLGATHER]      = {allgather,      "ncclAllGather"},
    [CALL_ALLTOALL]       = {alltoall,       "ncclAlltoAll"},
    [CALL_GATHER]         = {gather,         "ncclGather"},
    [CALL_SCATTER]        = {scatter,        "ncclScatter"},
};
/* clang-format on */

/* ---- Beside sends and receives ---- */

cohort_status nccl_enqueue_own_block(const struct call *call, int rank, cudaStream_t stream)
{
    if (!call_connects(call, rank, rank))
        return COHORT_OK;
    const struct block from = call_block(call, SEND, rank);
    const struct block to = call_block(call, RECV, rank);
    if (from.data == to.data)
        return COHORT_OK;
    return CALL_CUDA(cudaMemcpyAsync, to.data, from.data, to.bytes, cudaMemcpyDefault, stream);
}
