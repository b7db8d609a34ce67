#include "host/shm/shm.h"

/* Rank r combines slice r of every rank's chunk. Slices are whole cache lines, so the last ranks
 * may have none. */
struct slicing {
    size_t bytes, slice;
};

static size_t slice_start(struct slicing slicing, int rank)
{
    return min_size((size_t)rank * slicing.slice, slicing.bytes);
}

static size_t slice_bytes(struct slicing slicing, int rank)
{
    return slice_start(slicing, rank + 1) - slice_start(slicing, rank);
}

static bool post_others_slices(struct channel *channel, uint64_t step, const char *send,
                               struct slicing slicing)
{
    char *out = channel_claim(channel, step, slicing.bytes);
    if (!out)
        return false;
    const size_t after = slice_start(slicing, channel->rank + 1);
    copy_for_peers(&channel->tuner, out, send, slice_start(slicing, channel->rank));
    copy_for_peers(&channel->tuner, out + after, send + after, slicing.bytes - after);
    channel_publish(channel, step);
    return true;
}

static bool collect_slices(struct channel *channel, uint64_t step, char *recv,
                           struct slicing slicing)
{
    for (int distance = 1; distance < channel->size; distance++) {
        const int peer = (channel->rank + distance) % channel->size;
        const size_t bytes = slice_bytes(slicing, peer);
        if (bytes == 0)
            continue;
        const char *slice = channel_await(channel, peer, step, bytes);
        if (!slice)
            return false;
        copy_bytes(recv + slice_start(slicing, peer), slice, bytes);
    }
    return true;
}

bool shm_reduce_by_slices(struct shm *shm, const struct call *call, size_t offset, size_t bytes)
{
    struct channel *channel = &shm->channel;
    const size_t lines = (bytes - 1) / ((size_t)channel->size * LINE_BYTES) + 1;
    const struct slicing slicing = {bytes, lines * LINE_BYTES};
    const size_t start = slice_start(slicing, channel->rank);
    const size_t own_bytes = slice_bytes(slicing, channel->rank);
    const char *send = (const char *)call->send + offset;
    const bool receives = call->kind == CALL_ALLREDUCE || channel->rank == call->root;
    char *recv = receives ? (char *)call->recv + offset : NULL;
    const uint64_t spread = channel_next(channel);
    const uint64_t collect = channel_next(channel);

    if (!post_others_slices(channel, spread, send, slicing))
        return false;
    if (own_bytes) {
        for (int peer = 0; peer < channel->size; peer++) {
            const char *chunk =
                peer == channel->rank ? send : channel_await(channel, peer, spread, bytes);
            if (!chunk)
                return false;
            shm->inputs[peer] = chunk + start;
        }
        channel_heard_from_all(channel, spread);
        char *out = channel_claim(channel, collect, own_bytes);
        if (!out)
            return false;
        /* Not straight into the post, whose lines a distant core may hold. */
        char spare[CHUNK_BYTES / 2];
        char *slice = receives ? recv + start : spare;
        call->reduction->combine(slice, shm->inputs, channel->size,
                                 type_count(call->type, own_bytes));
        if (call->kind == CALL_ALLREDUCE || !receives)
            copy_for_peers(&channel->tuner, out, slice, own_bytes);
        channel_publish(channel, collect);
    }
    if (receives) {
        if (!collect_slices(channel, collect, recv, slicing))
            return false;
        channel_heard_from_all(channel, spread);
    }
    channel_finish(channel);
    return true;
}
