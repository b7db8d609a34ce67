/* Collectives in which each rank posts its blocks and the others pick out theirs. */
#include "base/transfers.h"
#include "host/shm/shm.h"

static inline int rank_after(const struct channel *channel, int rank)
{
    return rank + 1 < channel->size ? rank + 1 : 0;
}

static inline bool is_personal(const struct call *call)
{
    return shape_of(call)->extent[SEND] != ONE_BLOCK;
}

/* A sender posts one part for all, or one for each other rank, from the rank after itself on. */
static inline size_t part_count(const struct channel *channel, const struct call *call)
{
    return is_personal(call) ? (size_t)channel->size - 1 : 1;
}

/* What a step moves of a block. */
typedef struct block cutter(struct block block, size_t offset, size_t bytes);

static inline struct block whole_or_nothing(struct block block, size_t offset, size_t bytes)
{
    return block_part(block, offset, block.bytes <= bytes ? bytes : 0);
}

static ALWAYS_INLINE bool post_parts(struct channel *channel, const struct call *call,
                                     uint64_t step, size_t offset, size_t bytes, cutter *cut)
{
    const size_t parts = part_count(channel, call);
    const size_t header = shm_header_bytes(call);
    char *out = channel_claim(channel, step, parts * (header + bytes));
    if (!out)
        return false;
    int peer = channel->rank;
    for (size_t i = 0; i < parts; i++, out += header + bytes) {
        peer = rank_after(channel, peer);
        const struct block block = call_block(call, SEND, peer);
        const struct block part = cut(block, offset, bytes);
        if (header)
            memcpy(out, &block.bytes, sizeof block.bytes);
        if (part.bytes)
            copy_for_peers(&channel->tuner, out + header, part.data, part.bytes);
    }
    channel_publish(channel, step);
    return true;
}

static ALWAYS_INLINE const char *await_part(struct channel *channel, const struct call *call,
                                            int peer, uint64_t step, size_t bytes)
{
    const size_t stride = shm_header_bytes(call) + bytes;
    const char *parts = channel_await(channel, peer, step, part_count(channel, call) * stride);
    if (!parts || !is_personal(call))
        return parts;
    const int index = channel->rank - peer - 1;
    return parts + (size_t)(index < 0 ? index + channel->size : index) * stride;
}

static inline bool has_size(struct channel *channel, const char *header, int peer, size_t expected)
{
    size_t sent = 0;
    memcpy(&sent, header, sizeof sent);
    if (sent != expected)
        channel->status = fail_for_size(peer, sent, expected);
    return sent == expected;
}

bool shm_reduce_blocks(struct shm *shm, const struct call *call, size_t offset, size_t bytes)
{
    struct channel *channel = &shm->channel;
    const uint64_t step = channel_next(channel);
    if (!post_parts(channel, call, step, offset, bytes, block_part))
        return false;
    const char *own = call_block(call, SEND, channel->rank).data + offset;
    for (int peer = 0; peer < channel->size; peer++) {
        shm->inputs[peer] =
            peer == channel->rank ? own : await_part(channel, call, peer, step, bytes);
        if (!shm->inputs[peer])
            return false;
    }
    call->reduction->combine((char *)call->recv + offset, shm->inputs, channel->size,
                             type_count(call->type, bytes));
    channel_heard_from_all(channel, step);
    channel_finish(channel);
    return true;
}

static ALWAYS_INLINE void copy_result(char *to, const char *from, size_t bytes, bool streams)
{
    if (streams && bytes >= COPY_LARGE)
        copy_streaming(to, from, bytes);
    else
        copy_bytes(to, from, bytes);
}

static ALWAYS_INLINE bool move_blocks(struct shm *shm, const struct call *call, size_t offset,
                                      size_t bytes, size_t own_bytes, cutter *cut, bool streams)
{
    struct channel *channel = &shm->channel;
    const int rank = channel->rank;
    const bool *root_only = shape_of(call)->root_only;
    const bool is_root = rank == call->root;
    const uint64_t step = channel_next(channel);

    const bool sends = is_root ? !root_only[RECV] : !root_only[SEND];
    if (sends && !post_parts(channel, call, step, offset, bytes, cut))
        return false;
    const struct own_part own = call_own_part(call, rank, offset, own_bytes);
    if (own.bytes)
        copy_result(own.to, own.from, own.bytes, streams);

    const bool receives = is_root ? !root_only[SEND] : !root_only[RECV];
    const int senders = !receives ? 0 : root_only[SEND] ? 1 : channel->size - 1;
    const size_t header = shm_header_bytes(call);
    int heard = 0;
    for (int i = 0, peer = rank; i < senders; i++) {
        peer = root_only[SEND] ? call->root : rank_after(channel, peer);
        const struct block block = call_block(call, RECV, peer);
        const struct block to = cut(block, offset, bytes);
        if (!to.bytes)
            continue;
        const char *part = await_part(channel, call, peer, step, bytes);
        if (!part || (header && !has_size(channel, part, peer, block.bytes)))
            return false;
        copy_result(to.data, part + header, to.bytes, streams);
        heard++;
    }
    if (heard == channel->size - 1)
        channel_heard_from_all(channel, step);
    channel_finish(channel);
    return true;
}

static ALWAYS_INLINE bool move_as(enum call_kind kind, struct shm *shm, struct call call,
                                  size_t offset, size_t bytes)
{
    call.kind = kind;
    return move_blocks(shm, &call, offset, bytes, bytes, block_part, false);
}

/* With a constant kind, half the work folds away, which is a tenth of a short call. */
bool shm_move_blocks(struct shm *shm, const struct call *call, size_t offset, size_t bytes)
{
    return call->kind == CALL_BROADCAST   ? move_as(CALL_BROADCAST, shm, *call, offset, bytes)
           : call->kind == CALL_ALLGATHER ? move_as(CALL_ALLGATHER, shm, *call, offset, bytes)
           : call->kind == CALL_ALLTOALL  ? move_as(CALL_ALLTOALL, shm, *call, offset, bytes)
                                          : move_as(call->kind, shm, *call, offset, bytes);
}

bool shm_stream_blocks(struct shm *shm, const struct call *call, size_t offset, size_t bytes)
{
    return move_blocks(shm, call, offset, bytes, bytes, block_part, true);
}

bool shm_move_short_blocks(struct shm *shm, const struct call *call, size_t limit)
{
    return move_blocks(shm, call, 0, limit, SIZE_MAX, whole_or_nothing, false);
}
