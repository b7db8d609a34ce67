/* Every collective among the ranks of one node, through their shared window. It calls no MPI.
 * AVG runs as SUM. */
#ifndef HOST_SHM_SHM_H
#define HOST_SHM_SHM_H

#include "base/call.h"
#include "host/shm/channel.h"
#include "host/shm/tree.h"

struct shm {
    struct channel channel;
    struct tree tree;
    const void **inputs; /* room for a kernel's inputs, one per rank */
};

/* `window` has a struct mailbox per rank, and stays the caller's. */
cohort_status shm_open_route(struct shm *shm, const struct window *window, int rank,
                             const struct locality *localities, struct waiter *waiter);
void shm_close_route(struct shm *shm);

/* Ranks and the root are local ones. A rank may pass a NULL `recv` to skip a broadcast. */
cohort_status shm_run_blocks(struct shm *shm, const struct call *call, size_t longest);

/* Each part of an uneven block follows the size of the whole, for its receiver to check. */
static inline size_t shm_header_bytes(const struct call *call)
{
    return shape_of(call)->is_uneven ? sizeof(size_t) : 0;
}

/* How much of each block goes in one step. */
size_t shm_step_bytes(const struct shm *shm, const struct call *call);

/* 0 if the channel fails. */
size_t shm_agree_on_longest_block(struct shm *shm, const struct call *call);

/* In bytes, on any rank: all must take the same number of steps. Collective for an uneven call. */
static inline size_t shm_longest_block(struct shm *shm, const struct call *call)
{
    return shape_of(call)->is_uneven ? shm_agree_on_longest_block(shm, call)
                                     : call->count * type_size(call->type);
}

static inline cohort_status shm_run(struct shm *shm, const struct call *call)
{
    return shm_run_blocks(shm, call, shm_longest_block(shm, call));
}

/* Does one pass of a kernel see all inputs, so that F16 and BF16 are rounded once? */
bool shm_combines_at_once(const struct shm *shm, const struct call *call);

/* ---- The algorithms, a file each. They return false once the channel has failed. ---- */

/* Barrier, and one chunk of allreduce or reduce, in O(log p) remote cache lines. */
bool shm_reduce_by_tree(struct shm *shm, const struct call *call, size_t offset, size_t bytes);

/* One chunk of allreduce or reduce, as reduce-scatter and allgather: O(n) bytes for any p. */
bool shm_reduce_by_slices(struct shm *shm, const struct call *call, size_t offset, size_t bytes);

/* One chunk of scan or exscan, handed from rank to rank. */
bool shm_scan(struct shm *shm, const struct call *call, size_t offset, size_t bytes);

/* One part of every block of reduce_scatter, or of a collective that only moves data. */
bool shm_reduce_blocks(struct shm *shm, const struct call *call, size_t offset, size_t bytes);
bool shm_move_blocks(struct shm *shm, const struct call *call, size_t offset, size_t bytes);

/* A rank's own block, and all others of at most `limit` bytes, in one step. */
bool shm_move_short_blocks(struct shm *shm, const struct call *call, size_t limit);

#endif
