/* An alltoall that is too long for one post. A rank's blocks, from that for the next rank on, make
 * one run of bytes, and each step posts the next piece of that run. So a step has long parts for a
 * few peers, however many ranks there are, where one part for each peer would be a few lines. */
#include "host/shm/shm.h"

struct run {
    struct channel *channel;
    const struct call *call;
    size_t block;
    size_t offset, bytes; /* of the part of each block that it moves */
    size_t length;
};

/* Copies the piece from `start` on: to this rank's post, or from those of the peers that have a
 * block for it there. */
static bool copy_piece(const struct run *run, enum side side, uint64_t step, size_t start)
{
    struct channel *channel = run->channel;
    const size_t piece = min_size(channel->capacity, run->length - start);
    char *own = side == SEND ? channel_claim(channel, step, piece) : NULL;
    for (size_t done = 0, bytes = 0; done < piece; done += bytes) {
        const int distance = (int)((start + done) / run->bytes) + 1;
        const int peer =
            (channel->rank + (side == SEND ? distance : channel->size - distance)) % channel->size;
        const size_t within = (start + done) % run->bytes;
        char *data =
            call_buffer(run->call, side) + (size_t)peer * run->block + run->offset + within;
        bytes = min_size(piece - done, run->bytes - within);
        const char *post = side == SEND ? own : channel_await(channel, peer, step, piece);
        if (!post)
            return false;
        if (side == SEND)
            copy_for_peers(&channel->tuner, own + done, data, bytes);
        else
            copy_bytes(data, post + done, bytes);
    }
    if (side == SEND)
        channel_publish(channel, step);
    return true;
}

bool shm_alltoall_in_pieces(struct shm *shm, const struct call *call, size_t offset, size_t bytes)
{
    struct channel *channel = &shm->channel;
    const struct run run = {channel, call,  call->count * type_size(call->type),
                            offset,  bytes, (size_t)(channel->size - 1) * bytes};
    /* A rank that posts several pieces before it reads any waits less often for a late peer. */
    const size_t round = CHUNK_COUNT / 2 * channel->capacity;
    call_copy_own_block(call, channel->rank, offset, bytes);
    for (size_t start = 0; start < run.length; start += round) {
        const size_t end = min_size(start + round, run.length);
        uint64_t step = channel->step;
        for (size_t at = start; at < end; at += channel->capacity)
            if (!copy_piece(&run, SEND, channel_next(channel), at))
                return false;
        for (size_t at = start; at < end; at += channel->capacity)
            if (!copy_piece(&run, RECV, ++step, at))
                return false;
        channel_finish(channel);
    }
    return true;
}
