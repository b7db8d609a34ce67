/* An NCCL kernel: moves the data of one group's calls, all of them side by side.
 *
 * A collective goes in steps. In each, every rank fills a slot and then reads its peers'. A rank
 * fills its next slot only when it has read all of these, so two slots for each rank suffice.
 * A message goes through a channel, and a send ends only when its last piece has been taken. */
#include "gpusim/nccl/calls.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define RECHECK_TIME (50 * MILLISECOND)
/* How long a program has to report a mismatch by itself. */
#define MISMATCH_GRACE (3 * SECOND)

struct kernel {
    struct work work;
    struct call *calls;
    size_t call_count;
    struct ncclComm *comms[MAX_CHAINS];
    int comm_count;
    bool has_messages, has_collectives;
};

/* A call as it runs. */
struct transfer {
    const struct call *call;
    const struct transfer *after; /* the previous call that uses the same slots or channel */
    const char *send;
    char *recv;
    size_t block, offset; /* bytes in all, and so far, for each rank */
    bool posted, done;
};

static const char *describe(const struct signature *is, char text[static 128])
{
    static const char *const ops[] = {"sum", "prod", "max", "min", "avg"};
    const struct shape *shape = &shapes[is->operation];
    int length = sprintf(text, "%s(%zu %s", shape->name, is->count, type_name(is->type));
    if (shape->reduces)
        length += sprintf(text + length, ", %s", ops[is->op]);
    if (shape->send.users != ALL_RANKS || shape->recv.users != ALL_RANKS)
        length +=
            sprintf(text + length, ", %s %d", is->operation < OP_SEND ? "root" : "peer", is->root);
    sprintf(text + length, ")");
    return text;
}

static void report_mismatch(const struct call *call, int peer, const struct signature *theirs)
{
    char own[128];
    char other[128];
    if (atomic_exchange(&call->comm->segment->mismatch, true))
        return;
    sim_say("mismatched NCCL calls: rank %d is in %s, but rank %d is in %s", call->comm->rank,
            describe(&call->is, own), peer, describe(theirs, other));
    segment_ring_all(call->comm);
}

static void check_registration(const struct call *call, int peer, const struct signature *theirs)
{
    if (call->is.registered != theirs->registered)
        sim_violation("%s: ranks %d and %d differ in their use of registered buffers",
                      shapes[call->is.operation].name, call->comm->rank, peer);
}

static struct slot *slot_of(const struct ncclComm *comm, int rank, uint64_t step)
{
    return &comm->slots[2 * rank + (int)(step % 2)];
}

static bool all_reached(const struct ncclComm *comm, uint64_t step)
{
    for (int rank = 0; rank < comm->size; rank++)
        if (member_of(comm, rank)->steps < step)
            return false;
    return true;
}

static bool signatures_agree(const struct call *call, uint64_t step)
{
    for (int rank = 0; rank < call->comm->size; rank++) {
        if (member_of(call->comm, rank)->steps < step)
            continue;
        const struct signature *is = &slot_of(call->comm, rank, step)->signature;
        if (is->operation != call->is.operation || is->type != call->is.type ||
            is->op != call->is.op || is->root != call->is.root || is->count != call->is.count) {
            report_mismatch(call, rank, is);
            return false;
        }
        check_registration(call, rank, is);
    }
    return true;
}

static void fill_slot(const struct transfer *transfer, struct slot *slot, size_t piece)
{
    const struct call *call = transfer->call;
    const size_t blocks = send_bytes(call) / transfer->block;
    for (size_t i = 0; transfer->send && i < blocks; i++)
        memcpy(slot->bytes + i * piece, transfer->send + i * transfer->block + transfer->offset,
               piece);
    slot->signature = call->is;
}

static void read_slots(const struct transfer *transfer, uint64_t step, size_t piece)
{
    const struct call *call = transfer->call;
    const struct ncclComm *comm = call->comm;
    const struct shape *shape = &shapes[call->is.operation];
    const char **inputs = sim_allocate((size_t)comm->size, sizeof *inputs);
    for (int rank = 0; rank < comm->size; rank++)
        inputs[rank] = slot_of(comm, rank, step)->bytes +
                       (shape->send.per_rank ? (size_t)comm->rank * piece : 0);
    char *out = transfer->recv + transfer->offset;
    if (shape->reduces) {
        /* The order varies with the count and the place, and with NVLink SHARP from call to call,
         * but never between ranks. */
        const size_t first =
            (call->is.count + transfer->offset / SLOT_BYTES + (comm->multicast ? step : 0)) %
            (size_t)comm->size;
        reduce(out, inputs, comm->size, (int)first, piece / type_size(call->is.type), &call->is);
    } else if (shape->recv.per_rank) {
        for (int rank = 0; rank < comm->size; rank++)
            memcpy(out + (size_t)rank * transfer->block, inputs[rank], piece);
    } else {
        memcpy(out, inputs[call->is.root], piece);
    }
    free(inputs);
}

/* Each of the advance functions does what it can without waiting, and says if that was anything. */
static bool advance_collective(struct transfer *transfer, bool with_messages)
{
    const struct call *call = transfer->call;
    const struct ncclComm *comm = call->comm;
    struct member *self = member_of(comm, comm->rank);
    const size_t blocks = shapes[call->is.operation].send.per_rank ? (size_t)comm->size : 1;
    const size_t piece = min_size(transfer->block - transfer->offset, SLOT_BYTES / blocks / 8 * 8);
    if (!transfer->posted) {
        struct slot *slot = slot_of(comm, comm->rank, self->steps + 1);
        fill_slot(transfer, slot, piece);
        slot->with_messages = with_messages;
        if (all_reached(comm, ++self->steps))
            segment_ring_all(comm);
        transfer->posted = true;
        return true;
    }
    const bool complete = all_reached(comm, self->steps);
    if (!signatures_agree(call, self->steps) || !complete)
        return false;
    if (transfer->recv)
        read_slots(transfer, self->steps, piece);
    transfer->offset += piece;
    transfer->posted = false;
    transfer->done = transfer->offset == transfer->block;
    return true;
}

static bool advance_send(struct transfer *transfer)
{
    const struct call *call = transfer->call;
    struct channel *channel = channel_of(call->comm, call->comm->rank, call->is.root);
    if (channel->taken != channel->posted)
        return false;
    transfer->done = transfer->posted && transfer->offset == transfer->block;
    if (transfer->done)
        return true;
    const size_t piece = min_size(transfer->block - transfer->offset, CHANNEL_BYTES);
    if (transfer->send)
        memcpy(channel->bytes, transfer->send + transfer->offset, piece);
    channel->signature = call->is;
    channel->posted++;
    segment_ring(call->comm, call->is.root);
    transfer->offset += piece;
    transfer->posted = true;
    return true;
}

static bool advance_recv(struct transfer *transfer)
{
    const struct call *call = transfer->call;
    struct channel *channel = channel_of(call->comm, call->is.root, call->comm->rank);
    if (channel->taken == channel->posted)
        return false;
    if (channel->signature.count != call->is.count || channel->signature.type != call->is.type) {
        report_mismatch(call, call->is.root, &channel->signature);
        return false;
    }
    check_registration(call, call->is.root, &channel->signature);
    const size_t piece = min_size(transfer->block - transfer->offset, CHANNEL_BYTES);
    if (transfer->recv)
        memcpy(transfer->recv + transfer->offset, channel->bytes, piece);
    channel->taken++;
    segment_ring(call->comm, call->is.root);
    transfer->offset += piece;
    transfer->done = transfer->offset == transfer->block;
    return true;
}

/* A peer that waits in a collective which is not in this kernel can never serve the message. */
static bool advance_message(struct transfer *transfer, bool with_collectives)
{
    const struct call *call = transfer->call;
    const int peer = call->is.root;
    const uint64_t step = member_of(call->comm, peer)->steps;
    if (call->is.operation == OP_SEND ? advance_send(transfer) : advance_recv(transfer))
        return true;
    const struct slot *slot = slot_of(call->comm, peer, step);
    if (!with_collectives && step > member_of(call->comm, call->comm->rank)->steps &&
        !slot->with_messages)
        report_mismatch(call, peer, &slot->signature);
    return false;
}

static bool share_a_path(const struct call *a, const struct call *b)
{
    if (a->comm != b->comm || is_message(a) != is_message(b))
        return false;
    return !is_message(a) || (a->is.operation == b->is.operation && a->is.root == b->is.root);
}

static struct transfer *prepare(const struct kernel *kernel)
{
    struct transfer *transfers = sim_allocate(kernel->call_count, sizeof *transfers);
    for (size_t i = 0; i < kernel->call_count; i++) {
        const struct call *call = &kernel->calls[i];
        transfers[i] = (struct transfer){
            .call = call,
            .send = send_bytes(call) ? sim_bytes(call->send, send_bytes(call)) : NULL,
            .recv = recv_bytes(call) ? sim_bytes(call->recv, recv_bytes(call)) : NULL,
            .block = call->is.count * type_size(call->is.type)};
        for (size_t j = i; j-- > 0 && !transfers[i].after;)
            if (share_a_path(call, &kernel->calls[j]))
                transfers[i].after = &transfers[j];
    }
    return transfers;
}

enum progress { STUCK, MOVED, FINISHED };

static enum progress advance_all(const struct kernel *kernel, struct transfer *transfers)
{
    bool moved = false;
    bool finished = true;
    for (struct transfer *it = transfers; it < transfers + kernel->call_count; it++) {
        if (!it->done && (!it->after || it->after->done))
            moved |= is_message(it->call) ? advance_message(it, kernel->has_collectives)
                                          : advance_collective(it, kernel->has_messages);
        finished &= it->done;
    }
    if (finished)
        return FINISHED;
    return moved ? MOVED : STUCK;
}

static bool must_quit(const struct kernel *kernel)
{
    for (int i = 0; i < kernel->comm_count; i++)
        if (is_aborted(kernel->comms[i]))
            return true;
    return sim_sticky != cudaSuccess;
}

static void watch_for_mismatch(const struct kernel *kernel, int64_t *deadline)
{
    for (int i = 0; i < kernel->comm_count && *deadline == NEVER; i++) {
        if (kernel->comms[i]->segment->mismatch) {
            kernel->comms[i]->async_error =
                nccl_fail(ncclInvalidUsage, "the ranks made mismatched calls");
            *deadline = sim_now() + MISMATCH_GRACE;
        }
    }
    if (sim_now() > *deadline)
        sim_violation("ending the process, whose kernel is stuck on mismatched NCCL calls");
}

/* Returns when the kernel may start to move data. */
static int64_t inject_faults(const struct kernel *kernel)
{
    const bool async = sim_fault(FAULT_ASYNC);
    const bool stall = sim_fault(FAULT_STALL);
    const bool slow = sim_fault(FAULT_SLOW);
    if (sim_fault(FAULT_STICKY))
        sim_sticky = cudaErrorIllegalAddress;
    if (async)
        kernel->comms[0]->async_error = nccl_fail(ncclRemoteError, "injected network failure");
    if (async || stall)
        return NEVER;
    return slow ? sim_now() + sim_number("GPUSIM_SLOW_MS", 1000) * MILLISECOND : 0;
}

static void run_kernel(struct work *work)
{
    const struct kernel *kernel = (const struct kernel *)work;
    const struct ncclComm *first = kernel->comms[0];
    const int64_t start = inject_faults(kernel);
    /* A thread can sleep on one bell only. */
    const int64_t patience = kernel->comm_count > 1 ? MILLISECOND / 4 : RECHECK_TIME;
    struct transfer *transfers = prepare(kernel);
    int64_t deadline = NEVER;
    for (enum progress progress = MOVED; progress != FINISHED;) {
        const unsigned seen = member_of(first, first->rank)->bell;
        if (must_quit(kernel))
            break;
        const int64_t early = start - sim_now();
        progress = early > 0 ? STUCK : advance_all(kernel, transfers);
        if (progress == STUCK) {
            watch_for_mismatch(kernel, &deadline);
            segment_sleep(first, seen, early > 0 && early < patience ? early : patience);
        }
    }
    for (size_t i = 0; i < kernel->call_count; i++)
        if (!transfers[i].done && transfers[i].recv)
            memset(transfers[i].recv, POISON, recv_bytes(transfers[i].call));
    free(transfers);
}

static void dispose_kernel(struct work *work)
{
    struct kernel *kernel = (struct kernel *)work;
    for (int i = 0; i < kernel->comm_count; i++)
        kernel->comms[i]->kernels--;
    free(kernel->calls);
}

struct work *kernel_new(const struct job *job, int device)
{
    struct kernel *kernel = sim_allocate(1, sizeof *kernel);
    kernel->work = (struct work){.run = run_kernel, .dispose = dispose_kernel};
    kernel->calls = sim_allocate(job->call_count, sizeof *kernel->calls);
    for (const struct call *call = job->calls; call < job->calls + job->call_count; call++) {
        if (call->comm->device == device) {
            kernel->calls[kernel->call_count++] = *call;
            *(is_message(call) ? &kernel->has_messages : &kernel->has_collectives) = true;
        }
    }
    for (int i = 0; i < job->comm_count; i++) {
        struct ncclComm *comm = job->comms[i];
        if (comm->device == device) {
            comm->kernels++;
            kernel->comms[kernel->comm_count++] = comm;
            kernel->work.chains[kernel->work.chain_count++] = &comm->resources->latest;
        }
    }
    return &kernel->work;
}
