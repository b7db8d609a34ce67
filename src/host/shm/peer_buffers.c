#include "host/shm/peer_buffers.h"

#include <sys/uio.h>

/* What each rank posts. */
struct buffers {
    struct {
        char *data; /* in its own process */
        size_t bytes;
        struct shared_address shared;
    } sides[2];
    pid_t pid;
};
static_assert(sizeof(struct buffers) <= SLOT_DATA, "it must need no chunk");

static const struct buffers *buffers_of(const struct peers *peers, int peer)
{
    const struct channel *channel = &peers->shm->channel;
    return (const struct buffers *)channel_data(channel, channel_mailbox(channel, peer),
                                                peers->step, sizeof(struct buffers));
}

static void describe(struct buffers *buffers, const struct shm *shm, const struct call *call)
{
    const int rank = shm->channel.rank;
    *buffers = (struct buffers){.pid = shm->pid};
    for (enum side side = SEND; side <= RECV; side++) {
        if (shape_of(call)->extent[side] == UNEVEN_BLOCKS)
            continue;
        char *data = buffers->sides[side].data = call_buffer(call, side);
        const size_t bytes = buffers->sides[side].bytes =
            call_side_count(call, side, rank, shm->channel.size) * type_size(call->type);
        buffers->sides[side].shared = allocations_find(shm->allocations, rank, data, bytes);
    }
}

bool peers_open(struct peers *peers, struct shm *shm, const struct call *call)
{
    struct channel *channel = &shm->channel;
    *peers = (struct peers){shm, channel_next(channel), .were_reached = true};
    char *own = channel_claim(channel, peers->step, sizeof(struct buffers));
    if (!own)
        return false;
    describe((struct buffers *)own, shm, call);
    channel_publish(channel, peers->step);

    for (enum side side = SEND; side <= RECV; side++)
        peers->are_mapped[side] = shape_of(call)->extent[side] != UNEVEN_BLOCKS;
    for (int peer = 0; peer < channel->size; peer++) {
        if (!channel_await(channel, peer, peers->step, sizeof(struct buffers)))
            return false;
        const struct buffers *theirs = buffers_of(peers, peer);
        for (enum side side = SEND; side <= RECV; side++)
            peers->are_mapped[side] &=
                theirs->sides[side].shared.number || !theirs->sides[side].bytes;
    }
    channel_heard_from_all(channel, peers->step);
    return true;
}

bool peers_close(struct peers *peers)
{
    channel_finish(&peers->shm->channel);
    return channel_agree(&peers->shm->channel, &peers->were_reached);
}

size_t peers_bytes(const struct peers *peers, int peer, enum side side)
{
    return buffers_of(peers, peer)->sides[side].bytes;
}

char *peers_pointer(const struct peers *peers, int peer, enum side side)
{
    return allocations_resolve(peers->shm->allocations,
                               buffers_of(peers, peer)->sides[side].shared);
}

static bool copy_by_kernel(pid_t pid, enum side side, char *theirs, struct block own)
{
    const struct iovec here = {own.data, own.bytes}, there = {theirs, own.bytes};
    const ssize_t copied = side == SEND ? process_vm_readv(pid, &here, 1, &there, 1, 0)
                                        : process_vm_writev(pid, &here, 1, &there, 1, 0);
    return copied == (ssize_t)own.bytes;
}

void peers_copy(struct peers *peers, int peer, enum side side, size_t offset, struct block own)
{
    enum { PIECE_BYTES = 1 << 20 }; /* each shows progress, and may be the copy tuner's trial */
    const struct buffers *theirs = buffers_of(peers, peer);
    char *mapped = peers_pointer(peers, peer, side);
    for (size_t done = 0; done < own.bytes && peers->were_reached; done += PIECE_BYTES) {
        const struct block piece = block_part(own, done, PIECE_BYTES);
        if (!mapped)
            peers->were_reached =
                copy_by_kernel(theirs->pid, side, theirs->sides[side].data + offset + done, piece);
        else if (side == SEND)
            copy_bytes(piece.data, mapped + offset + done, piece.bytes);
        else
            copy_for_peers(&peers->shm->channel.tuner, mapped + offset + done, piece.data,
                           piece.bytes);
        waiter_note_progress(peers->shm->channel.waiter);
    }
}
