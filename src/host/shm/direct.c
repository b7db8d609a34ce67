/* Collectives that work on the ranks' own buffers, and so copy each block once. */
#include "base/transfers.h"
#include "host/shm/peer_buffers.h"

/* ---- Moving blocks ---- */

/* Between the block that this rank has on its side `own`, and the peer's buffer. */
static bool move_block(struct peers *peers, const struct call *call, enum side own, int peer)
{
    struct channel *channel = &peers->shm->channel;
    const int sender = own == SEND ? channel->rank : peer;
    if (!call_connects(call, sender, own == SEND ? peer : channel->rank))
        return true;
    const enum side theirs = other_side(own);
    const struct block block = call_block(call, own, peer);
    const bool is_whole_side = shape_of(call)->extent[theirs] == ONE_BLOCK;
    size_t bytes[2] = {block.bytes, block.bytes};
    if (is_whole_side)
        bytes[theirs] = peers_bytes(peers, peer, theirs);
    if (bytes[SEND] != bytes[RECV]) {
        channel->status = fail_for_size(sender, bytes[SEND], bytes[RECV]);
        return false;
    }
    peers_copy(peers, peer, theirs, is_whole_side ? 0 : (size_t)channel->rank * block.bytes, block);
    return true;
}

/* Receivers pull their blocks, which leaves those in their own caches. But a gather's root would
 * have all the work, so there the senders push. */
static bool move_blocks(struct peers *peers, const struct call *call, const bool reachable[2])
{
    const int rank = peers->shm->channel.rank, size = peers->shm->channel.size;
    const bool pushes = !reachable[SEND] || (reachable[RECV] && shape_of(call)->root_only[RECV]);
    call_copy_own_block(call, rank, 0, SIZE_MAX);
    for (int distance = 1; distance < size; distance++)
        if (!move_block(peers, call, pushes ? SEND : RECV, (rank + distance) % size))
            return false;
    return true;
}

/* ---- Reducing, in the order of the ranks ---- */

static void combine(const struct peers *peers, const struct call *call, size_t offset,
                    struct block out)
{
    const struct shm *shm = peers->shm;
    for (int peer = 0; peer < shm->channel.size; peer++)
        shm->inputs[peer] = peers_pointer(peers, peer, SEND) + offset;
    call->reduction->combine(out.data, shm->inputs, shm->channel.size,
                             type_count(call->type, out.bytes));
    waiter_note_progress(shm->channel.waiter);
}

/* Nobody else reads or writes this rank's slice of any buffer, so the call may be in place. */
static void reduce_own_slice(struct peers *peers, const struct call *call)
{
    enum { PIECE_BYTES = 16 << 10 }; /* stays in the cache until it has gone to all ranks */
    const int rank = peers->shm->channel.rank, size = peers->shm->channel.size;
    const size_t bytes = call->count * type_size(call->type);
    const size_t slice = ((bytes - 1) / ((size_t)size * LINE_BYTES) + 1) * LINE_BYTES;
    const size_t end = min_size((size_t)(rank + 1) * slice, bytes);
    const bool to_all = call->kind == CALL_ALLREDUCE;
    char *result = peers_pointer(peers, to_all ? rank : call->root, RECV);
    for (size_t at = (size_t)rank * slice; at < end; at += PIECE_BYTES) {
        const struct block piece = {result + at, min_size(PIECE_BYTES, end - at)};
        combine(peers, call, at, piece);
        for (int distance = 1; to_all && distance < size; distance++)
            peers_copy(peers, (rank + distance) % size, RECV, at, piece);
    }
}

/* ---- Both ---- */

static bool can_run(const struct call *call, const bool reachable[2])
{
    if (call->kind == CALL_ALLREDUCE || call->kind == CALL_REDUCE)
        return reachable[SEND] && reachable[RECV];
    /* A root that wrote to every rank by itself would be slower than the chunks. */
    if (call->kind == CALL_REDUCE_SCATTER || call->kind == CALL_BROADCAST)
        return reachable[SEND];
    return reachable[SEND] || reachable[RECV];
}

bool shm_run_direct(struct shm *shm, const struct call *call, bool by_kernel, bool *has_run)
{
    struct peers peers;
    if (!peers_open(&peers, shm, call))
        return false;
    bool reachable[2];
    for (enum side side = SEND; side <= RECV; side++)
        reachable[side] =
            by_kernel ? shape_of(call)->extent[side] != UNEVEN_BLOCKS : peers.are_mapped[side];
    if (!(*has_run = can_run(call, reachable))) {
        channel_finish(&shm->channel);
        return true;
    }

    if (call->kind == CALL_REDUCE_SCATTER)
        combine(&peers, call, (size_t)shm->channel.rank * call->count * type_size(call->type),
                call_block(call, RECV, 0));
    else if (shape_of(call)->reduces)
        reduce_own_slice(&peers, call);
    else if (!move_blocks(&peers, call, reachable))
        return false;
    if (!peers_close(&peers))
        return false;
    /* A container may forbid the kernel's copy. The inputs are still as they were. */
    *has_run = peers.were_reached;
    shm->kernel_may_copy &= peers.were_reached;
    return true;
}
