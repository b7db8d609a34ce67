/* NCCL's collectives and messages: what each one looks like, and the checks on its arguments. */
#include "gpusim/nccl/calls.h"

#include <stdlib.h>

#define ONE(users)   \
    {                \
        users, false \
    }
#define EACH(users) \
    {               \
        users, true \
    }
const struct shape shapes[OP_COUNT] = {
    [OP_ALLREDUCE] = {"ncclAllReduce", ONE(ALL_RANKS), ONE(ALL_RANKS), true, 0},
    [OP_REDUCE] = {"ncclReduce", ONE(ALL_RANKS), ONE(ROOT_ONLY), true, 0},
    [OP_REDUCE_SCATTER] = {"ncclReduceScatter", EACH(ALL_RANKS), ONE(ALL_RANKS), true, 0},
    [OP_BROADCAST] = {"ncclBroadcast", ONE(ROOT_ONLY), ONE(ALL_RANKS), false, 0},
    [OP_ALLGATHER] = {"ncclAllGather", ONE(ALL_RANKS), EACH(ALL_RANKS), false, 0},
    [OP_ALLTOALL] = {"ncclAlltoAll", EACH(ALL_RANKS), EACH(ALL_RANKS), false, 22803},
    [OP_GATHER] = {"ncclGather", ONE(ALL_RANKS), EACH(ROOT_ONLY), false, 22803},
    [OP_SCATTER] = {"ncclScatter", EACH(ROOT_ONLY), ONE(ALL_RANKS), false, 22803},
    [OP_SEND] = {"ncclSend", ONE(ALL_RANKS), ONE(NO_RANK), false, 0},
    [OP_RECV] = {"ncclRecv", ONE(NO_RANK), ONE(ALL_RANKS), false, 0}};

static size_t side_bytes(const struct call *call, struct side side)
{
    if (side.users == NO_RANK || (side.users == ROOT_ONLY && call->comm->rank != call->is.root))
        return 0;
    const size_t blocks = side.per_rank ? (size_t)call->comm->size : 1;
    size_t bytes = 0;
    if (__builtin_mul_overflow(call->is.count, blocks * type_size(call->is.type), &bytes))
        sim_violation("%s was given the absurd count %zu", sim_current_call(), call->is.count);
    return bytes;
}

size_t send_bytes(const struct call *call)
{
    return side_bytes(call, shapes[call->is.operation].send);
}

size_t recv_bytes(const struct call *call)
{
    return side_bytes(call, shapes[call->is.operation].recv);
}

static void check_buffer(const struct call *call, const char *role, const void *start, size_t size)
{
    const struct span span = sim_span(start, size);
    const char *fault = NULL;
    if (size == 0)
        return;
    if (!span.valid)
        fault = "is freed or out of bounds";
    else if (span.type == cudaMemoryTypeUnregistered && !sim_reaches_pageable())
        fault = "is pageable host memory";
    else if (span.type == cudaMemoryTypeDevice && span.device != call->comm->device)
        fault = "belongs to another device";
    else if (shapes[call->is.operation].reduces && (uintptr_t)start % type_size(call->is.type))
        fault = "is misaligned";
    if (fault)
        sim_violation("%s on rank %d: the %s buffer, %zu bytes at %p, %s", sim_current_call(),
                      call->comm->rank, role, size, start, fault);
}

static bool is_on_gpu(const void *data)
{
    LOCKED;
    return sim_span(data, 1).type != cudaMemoryTypeUnregistered;
}

static bool is_in_place(const struct call *call)
{
    const struct shape *shape = &shapes[call->is.operation];
    const size_t own = (size_t)call->comm->rank * call->is.count * type_size(call->is.type);
    return !(shape->send.per_rank && shape->recv.per_rank && call->comm->size > 1) &&
           (uintptr_t)call->send + (shape->send.per_rank ? own : 0) ==
               (uintptr_t)call->recv + (shape->recv.per_rank ? own : 0);
}

static ncclResult_t check(const struct call *call)
{
    const struct signature *is = &call->is;
    const char *name = shapes[is->operation].name;
    if (nccl_version() < shapes[is->operation].since)
        sim_violation("%s does not exist in NCCL %d", name, nccl_version());
    if (is->root < 0 || is->root >= call->comm->size)
        return nccl_fail(ncclInvalidArgument, "%s: invalid root or peer %d", name, is->root);
    if (!type_exists(is->type))
        return nccl_fail(ncclInvalidArgument, "%s: invalid type %d", name, (int)is->type);
    if ((unsigned)is->op >= ncclNumOps)
        return nccl_fail(ncclInvalidArgument, "%s: invalid reduction %d", name, (int)is->op);

    /* NCCL knows of unused buffers only in a broadcast, a reduce and a message. */
    if ((is->operation == OP_GATHER || is->operation == OP_SCATTER) &&
        sim_number("NCCL_CHECK_POINTERS", 0) && !(is_on_gpu(call->send) && is_on_gpu(call->recv)))
        return nccl_fail(ncclInvalidArgument, "%s: a buffer is not a valid pointer", name);

    LOCKED;
    check_buffer(call, "send", call->send, send_bytes(call));
    check_buffer(call, "receive", call->recv, recv_bytes(call));
    if (ranges_overlap(call->send, send_bytes(call), call->recv, recv_bytes(call)) &&
        !is_in_place(call))
        sim_violation("%s on rank %d: the buffers overlap, but not in the way of an in-place call",
                      name, call->comm->rank);
    if (sim_stream_of(call->stream, call->comm->device)->device != call->comm->device)
        return nccl_of_cuda(cudaErrorInvalidResourceHandle);
    return nccl_of_cuda(sim_sticky);
}

static ncclResult_t copy_at_once(const struct call *call)
{
    LOCKED;
    if (call->send == call->recv)
        return ncclSuccess;
    return nccl_of_cuda(sim_copy(call->recv, call->send, recv_bytes(call),
                                 sim_stream_of(call->stream, call->comm->device)));
}

/* NCCL decides on each rank whether to use the registrations, and hangs if the ranks differ. */
static unsigned registration_of(const struct call *call)
{
    LOCKED;
    const struct shape *shape = &shapes[call->is.operation];
    const unsigned sends = is_registered(call->comm, call->send, send_bytes(call));
    const unsigned receives = is_registered(call->comm, call->recv, recv_bytes(call));
    if (shape->send.users != ALL_RANKS || shape->recv.users != ALL_RANKS)
        return sends | receives;
    return sends | receives << 1 | (unsigned)(sends && is_in_place(call)) << 2;
}

static ncclResult_t accept(struct call *call, ncclComm_t handle)
{
    TRY_NCCL(group_claim_ready(handle, &call->comm));
    const ncclResult_t checked = check(call);
    if (checked != ncclSuccess && !call->comm->config.blocking)
        call->comm->state = checked;
    TRY_NCCL(checked);
    if (!is_message(call) && call->is.count == 0)
        return ncclSuccess;
    if (!is_message(call) && call->comm->size == 1)
        return copy_at_once(call);
    call->is.registered = registration_of(call);
    group_add_call(call);
    return ncclSuccess;
}

static ncclResult_t issue(struct signature is, const void *send, void *recv, ncclComm_t comm,
                          cudaStream_t stream)
{
    struct call call = {.is = is, .send = send, .recv = recv, .stream = stream};
    group_start(shapes[is.operation].name);
    return group_end(accept(&call, comm));
}

/* The parameters have the same names in all of NCCL's calls. */
#define ISSUE(operation, op, root, count, send, recv) \
    issue((struct signature){operation, datatype, op, root, count, 0}, send, recv, comm, stream)

ncclResult_t ncclAllReduce(const void *sendbuff, void *recvbuff, size_t count,
                           ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm,
                           cudaStream_t stream)
{
    return ISSUE(OP_ALLREDUCE, op, 0, count, sendbuff, recvbuff);
}

ncclResult_t ncclReduce(const void *sendbuff, void *recvbuff, size_t count, ncclDataType_t datatype,
                        ncclRedOp_t op, int root, ncclComm_t comm, cudaStream_t stream)
{
    return ISSUE(OP_REDUCE, op, root, count, sendbuff, recvbuff);
}

ncclResult_t ncclReduceScatter(const void *sendbuff, void *recvbuff, size_t recvcount,
                               ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm,
                               cudaStream_t stream)
{
    return ISSUE(OP_REDUCE_SCATTER, op, 0, recvcount, sendbuff, recvbuff);
}

ncclResult_t ncclBroadcast(const void *sendbuff, void *recvbuff, size_t count,
                           ncclDataType_t datatype, int root, ncclComm_t comm, cudaStream_t stream)
{
    return ISSUE(OP_BROADCAST, ncclSum, root, count, sendbuff, recvbuff);
}

ncclResult_t ncclBcast(void *buff, size_t count, ncclDataType_t datatype, int root, ncclComm_t comm,
                       cudaStream_t stream)
{
    return ISSUE(OP_BROADCAST, ncclSum, root, count, buff, buff);
}

ncclResult_t ncclAllGather(const void *sendbuff, void *recvbuff, size_t sendcount,
                           ncclDataType_t datatype, ncclComm_t comm, cudaStream_t stream)
{
    return ISSUE(OP_ALLGATHER, ncclSum, 0, sendcount, sendbuff, recvbuff);
}

#if NCCL_VERSION_CODE >= 22803
ncclResult_t ncclAlltoAll(const void *sendbuff, void *recvbuff, size_t count,
                          ncclDataType_t datatype, ncclComm_t comm, cudaStream_t stream)
{
    return ISSUE(OP_ALLTOALL, ncclSum, 0, count, sendbuff, recvbuff);
}

ncclResult_t ncclGather(const void *sendbuff, void *recvbuff, size_t count, ncclDataType_t datatype,
                        int root, ncclComm_t comm, cudaStream_t stream)
{
    return ISSUE(OP_GATHER, ncclSum, root, count, sendbuff, recvbuff);
}

ncclResult_t ncclScatter(const void *sendbuff, void *recvbuff, size_t count,
                         ncclDataType_t datatype, int root, ncclComm_t comm, cudaStream_t stream)
{
    return ISSUE(OP_SCATTER, ncclSum, root, count, sendbuff, recvbuff);
}
#endif

ncclResult_t ncclSend(const void *sendbuff, size_t count, ncclDataType_t datatype, int peer,
                      ncclComm_t comm, cudaStream_t stream)
{
    return ISSUE(OP_SEND, ncclSum, peer, count, sendbuff, NULL);
}

ncclResult_t ncclRecv(void *recvbuff, size_t count, ncclDataType_t datatype, int peer,
                      ncclComm_t comm, cudaStream_t stream)
{
    return ISSUE(OP_RECV, ncclSum, peer, count, NULL, recvbuff);
}
