/* The end of a group of collectives and messages: connects to peers, then enqueues the kernels. */
#include "gpusim/nccl/calls.h"

#include <stdlib.h>

enum { LAZY_CONNECT_SINCE = 22200, IMPLICIT_ORDER_SINCE = 22600, LARGE_BYTES = 1 << 20 };

static ncclResult_t check_self_messages(const struct job *job)
{
    for (int i = 0; i < job->comm_count; i++) {
        long balance = 0;
        for (const struct call *call = job->calls; call < job->calls + job->call_count; call++)
            if (call->comm == job->comms[i] && is_message(call) &&
                call->is.root == call->comm->rank)
                balance += call->is.operation == OP_SEND ? 1 : -1;
        if (balance)
            return nccl_fail(ncclInvalidUsage, "a message to self needs both ends in one group");
    }
    return ncclSuccess;
}

/* Tells the peers of this call. True if it must wait for them: a first use, or as with NVLink
 * SHARP a collective on registered buffers. */
static bool announce(const struct call *call)
{
    struct ncclComm *comm = call->comm;
    const int peer = call->is.root;
    if (call->is.operation == OP_SEND)
        return !atomic_exchange(&channel_of(comm, comm->rank, peer)->send_issued, true);
    if (call->is.operation == OP_RECV)
        return !atomic_exchange(&channel_of(comm, peer, comm->rank)->recv_issued, true);
    member_of(comm, comm->rank)->issued++;
    const bool large = call->is.count * type_size(call->is.type) >= LARGE_BYTES;
    const unsigned algorithm = 1U << (2 * call->is.operation + large);
    if (call->is.registered || comm->connected & algorithm)
        return call->is.registered;
    comm->connected |= algorithm;
    return nccl_version() >= LAZY_CONNECT_SINCE && sim_number("NCCL_RUNTIME_CONNECT", 1);
}

static bool has_both_ways(const struct job *job, const struct call *call)
{
    for (const struct call *other = job->calls; other < job->calls + job->call_count; other++)
        if (other->comm == call->comm && is_message(other) && other->is.root == call->is.root &&
            other->is.operation != call->is.operation)
            return true;
    return false;
}

/* NCCL connects both directions of a pair in one handshake, which the peer must mirror. */
static void note_openings(const struct job *job)
{
    for (const struct call *call = job->calls; call < job->calls + job->call_count; call++) {
        if (!is_message(call))
            continue;
        struct channel *out = channel_of(call->comm, call->comm->rank, call->is.root);
        const struct channel *in = channel_of(call->comm, call->is.root, call->comm->rank);
        if (!out->send_issued && !in->recv_issued)
            out->opened_both_ways = has_both_ways(job, call);
    }
}

static void compare_openings(const struct job *job)
{
    for (const struct call *call = job->calls; call < job->calls + job->call_count; call++) {
        const struct ncclComm *comm = call->comm;
        const int peer = call->is.root;
        if (is_message(call) && channel_of(comm, comm->rank, peer)->opened_both_ways !=
                                    channel_of(comm, peer, comm->rank)->opened_both_ways)
            sim_violation("ranks %d and %d grouped their first messages differently", comm->rank,
                          peer);
    }
}

static bool has_issued_as_much(const struct ncclComm *comm, int rank)
{
    return member_of(comm, rank)->issued >= member_of(comm, comm->rank)->issued;
}

static bool has_answered_messages(const struct ncclComm *comm, int rank)
{
    const struct channel *out = channel_of(comm, comm->rank, rank);
    const struct channel *in = channel_of(comm, rank, comm->rank);
    return out->recv_issued >= out->send_issued && in->send_issued >= in->recv_issued;
}

static ncclResult_t connect_peers(const struct job *job)
{
    /* A rank that fails here has told nobody, so its peers block. */
    for (int i = 0; i < job->comm_count; i++)
        if (!job->comms[i]->ever_launched && sim_fault(FAULT_CONNECT))
            return nccl_of_cuda(cudaErrorInvalidDevice);
    for (const struct call *call = job->calls; call < job->calls + job->call_count; call++)
        if (call->is.operation == OP_ALLREDUCE)
            TRY_NCCL(resources_use_multicast(call->comm));
    note_openings(job);
    bool first_collective = false;
    bool first_message = false;
    for (const struct call *call = job->calls; call < job->calls + job->call_count; call++)
        *(is_message(call) ? &first_message : &first_collective) |= announce(call);
    for (int i = 0; i < job->comm_count; i++) {
        job->comms[i]->ever_launched = true;
        if (first_collective || first_message)
            segment_ring_all(job->comms[i]);
    }
    for (int i = 0; i < job->comm_count; i++) {
        if (first_collective)
            TRY_NCCL(segment_await(job->comms[i], has_issued_as_much));
        if (first_message)
            TRY_NCCL(segment_await(job->comms[i], has_answered_messages));
    }
    if (first_message)
        compare_openings(job);
    return ncclSuccess;
}

static struct stream *stream_of(const struct call *call)
{
    return sim_stream_of(call->stream, call->comm->device);
}

void launch_reserve_streams(const struct job *job, int change)
{
    for (size_t i = 0; i < job->call_count; i++)
        if (job->calls[i].stream != cudaStreamPerThread)
            stream_of(&job->calls[i])->reservations += change;
}

static ncclResult_t order(struct stream *earlier, struct stream *later)
{
    if (earlier == later || earlier->device != later->device)
        return ncclSuccess;
    if (earlier->capture != later->capture)
        return nccl_fail(ncclInvalidUsage, "a group mixes captured and uncaptured streams");
    struct mark mark = {0};
    cudaError_t error = sim_mark(earlier, &mark);
    if (error == cudaSuccess)
        error = sim_follow(later, &mark);
    sim_task_keep(&mark.task, NULL);
    return nccl_of_cuda(error);
}

/* The kernel goes on one stream, and the group's other streams join it before and after. */
static ncclResult_t enqueue(const struct job *job, struct stream *stream)
{
    static struct task *implicit_order[MAX_GPUS];
    for (size_t i = 0; i < job->call_count; i++)
        TRY_NCCL(order(stream_of(&job->calls[i]), stream));
    struct work *kernel = kernel_new(job, stream->device);
    if (nccl_version() >= IMPLICIT_ORDER_SINCE && sim_number("NCCL_LAUNCH_ORDER_IMPLICIT", 0))
        kernel->launch_order = &implicit_order[stream->device];
    TRY_NCCL(nccl_of_cuda(sim_submit(stream, kernel)));
    for (size_t i = 0; i < job->call_count; i++)
        TRY_NCCL(order(stream, stream_of(&job->calls[i])));
    return ncclSuccess;
}

static ncclResult_t enqueue_on_each_device(const struct job *job)
{
    bool done[MAX_GPUS] = {false};
    for (const struct call *call = job->calls; call < job->calls + job->call_count; call++) {
        if (!done[call->comm->device])
            TRY_NCCL(enqueue(job, stream_of(call)));
        done[call->comm->device] = true;
    }
    return ncclSuccess;
}

static void occupy_devices(const struct job *job, const struct job *holder)
{
    static const struct job *holders[MAX_GPUS];
    for (int i = 0; i < job->comm_count; i++) {
        const int device = job->comms[i]->device;
        if (holders[device] && holders[device] != job)
            sim_violation("two threads are launching on device %d at once", device);
        holders[device] = holder;
    }
}

ncclResult_t launch(struct job *job)
{
    {
        LOCKED;
        occupy_devices(job, job);
    }
    ncclResult_t result = check_self_messages(job);
    if (result == ncclSuccess)
        result = connect_peers(job);
    LOCKED;
    occupy_devices(job, NULL);
    if (job->in_background)
        launch_reserve_streams(job, -1);
    return result == ncclSuccess ? enqueue_on_each_device(job) : result;
}
