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

static cohort_status enqueue_reduction(ncclComm_t comm, const struct call *call,
                                       cudaStream_t stream)
{
    const ncclDataType_t type = elements[call->type].type;
    const size_t count = call->count * elements[call->type].parts;
    const ncclRedOp_t op = ops[call->op - COHORT_SUM];
    if (call->kind == CALL_ALLREDUCE)
        return CALL_NCCL(ncclAllReduce, call->send, call->recv, count, type, op, comm, stream);
    if (call->kind == CALL_REDUCE_SCATTER)
        return CALL_NCCL(ncclReduceScatter, call->send, call->recv, count, type, op, comm, stream);
    return CALL_NCCL(ncclReduce, call->send, call->recv, count, type, op, call->root, comm, stream);
}

static cohort_status enqueue_copy(ncclComm_t comm, const struct call *call, cudaStream_t stream)
{
    const size_t bytes = call->count * type_size(call->type);
    if (call->kind == CALL_ALLGATHER)
        return CALL_NCCL(ncclAllGather, call->send, call->recv, bytes, ncclUint8, comm, stream);
    if (call->kind == CALL_ALLTOALL)
        return CALL_NCCL(ncclAlltoAll, call->send, call->recv, bytes, ncclUint8, comm, stream);
    nccl_rooted_copy *const copy = call->kind == CALL_BROADCAST ? nccl.ncclBroadcast
                                   : call->kind == CALL_GATHER  ? nccl.ncclGather
                                                                : nccl.ncclScatter;
    return status_of_nccl(copy(call->send, call->recv, bytes, ncclUint8, call->root, comm, stream),
                          "NCCL's call");
}

static cohort_status enqueue_transfers(ncclComm_t comm, const struct transfers *transfers,
                                       cudaStream_t stream)
{
    TRY(status_of_nccl(nccl.ncclGroupStart(), "ncclGroupStart"));
    cohort_status status = COHORT_OK;
    for (int i = 0; i < transfers->count && status == COHORT_OK; i++) {
        const struct transfer *t = &transfers->items[i];
        status = t->side == SEND
                     ? CALL_NCCL(ncclSend, t->data, t->bytes, ncclUint8, t->peer, comm, stream)
                     : CALL_NCCL(ncclRecv, t->data, t->bytes, ncclUint8, t->peer, comm, stream);
    }
    /* Even after an error, or the thread's later calls would join the open group. */
    const ncclResult_t ended = nccl.ncclGroupEnd();
    return status != COHORT_OK ? status : status_of_nccl(ended, "ncclGroupEnd");
}

static cohort_status enqueue_own_block(const struct call *call, int rank, cudaStream_t stream)
{
    if (shape_of(call)->is_message || !call_connects(call, rank, rank))
        return COHORT_OK;
    const struct block from = call_block(call, SEND, rank);
    const struct block to = call_block(call, RECV, rank);
    if (from.data == to.data)
        return COHORT_OK;
    return CALL_CUDA(cudaMemcpyAsync, to.data, from.data, to.bytes, cudaMemcpyDefault, stream);
}

cohort_status nccl_enqueue_transfers(const struct nccl_route *route, const struct call *call,
                                     const struct transfers *transfers, cudaStream_t stream)
{
    TRY(enqueue_own_block(call, route->rank, stream));
    return transfers->count ? enqueue_transfers(route->comm, transfers, stream) : COHORT_OK;
}

cohort_status nccl_enqueue(const struct nccl_route *route, const struct call *call,
                           cudaStream_t stream)
{
    /* A collective of no elements would vanish. */
    if (call->kind == CALL_BARRIER)
        return CALL_NCCL(ncclAllReduce, route->scratch, route->scratch, 1, ncclUint8, ncclMax,
                         route->comm, stream);
    return shape_of(call)->reduces ? enqueue_reduction(route->comm, call, stream)
                                   : enqueue_copy(route->comm, call, stream);
}
