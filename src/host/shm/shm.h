/* Every collective among the ranks of one node, through their shared window. It calls no MPI.
 * AVG runs as SUM. */
#pragma once

#include "base/thresholds.h"
#include "host/reduce/reduction.h"
#include "host/shm/allocations.h"
#include "host/shm/channel.h"
#include "host/shm/tree.h"

#include <sys/types.h>

struct shm {
    struct channel channel;
    const struct thresholds *thresholds;
    struct tree tree;
    const void **inputs;            /* room for a kernel's inputs, one per rank */
    struct allocation *allocations; /* the newest; all ranks have the same */
    /* The same on all ranks: they know each other by pid, and the kernel has refused no copy. */
    bool kernel_may_copy;
    pid_t pid;
};

/* `window` has a struct mailbox per rank, and stays the caller's. */
cohort_status shm_open_route(struct shm *shm, const struct window *window, int rank,
                             const struct locality *localities, const struct thresholds *thresholds,
                             struct waiter *waiter);
void shm_close_route(struct shm *shm);

/* With this capacity, a channel among `size` ranks can run any call, if in short steps. */
size_t shm_least_capacity(int size);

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

/* The same move, which writes its results past the caches. */
bool shm_stream_blocks(struct shm *shm, const struct call *call, size_t offset, size_t bytes);

/* One part of every block of an alltoall, in as many steps as that takes. */
bool shm_alltoall_in_pieces(struct shm *shm, const struct call *call, size_t offset, size_t bytes);

/* A whole call other than a scan or an alltoallv, on the ranks' own buffers. Those must be from
 * cohort_alloc, unless the call only moves data `by_kernel`. `*has_run` is the same on all ranks.
 */
bool shm_run_direct(struct shm *shm, const struct call *call, bool by_kernel, bool *has_run);

/* A rank's own block, and all others of at most `limit` bytes, in one step. */
bool shm_move_short_blocks(struct shm *shm, const struct call *call, size_t limit);

/* ---- Planning and running. Ranks and the root are local ones. ---- */

struct shm_plan {
    bool (*algorithm)(struct shm *shm, const struct call *call, size_t offset, size_t bytes);
    size_t longest; /* block on any rank, since all must take the same number of steps */
    size_t step;    /* bytes of each block */
    size_t post;    /* bytes, in the longest */
};

/* Each part of an uneven block follows the size of the whole, for its receiver to check. */
static inline size_t shm_header_bytes(const struct call *call)
{
    return shape_of(call)->is_uneven ? sizeof(size_t) : 0;
}

static ALWAYS_INLINE size_t shm_parts_per_post(const struct shm *shm, const struct call *call)
{
    return shape_of(call)->extent[SEND] == ONE_BLOCK ? 1 : (size_t)(shm->channel.size - 1);
}

/* The most of each block that one step can move, in posts of `capacity` bytes. */
static ALWAYS_INLINE size_t shm_step_within(const struct shm *shm, const struct call *call,
                                            size_t capacity)
{
    const size_t share = capacity / shm_parts_per_post(shm, call);
    const size_t grain = share >= LINE_BYTES ? LINE_BYTES : LARGEST_REDUCIBLE;
    return (share & ~(grain - 1)) - shm_header_bytes(call);
}

static ALWAYS_INLINE size_t shm_step_bytes(const struct shm *shm, const struct call *call)
{
    return shm_step_within(shm, call, CHUNK_BYTES);
}

/* Of a step that moves `bytes` of each block. */
static ALWAYS_INLINE size_t shm_post_bytes(const struct shm *shm, const struct call *call,
                                           size_t bytes)
{
    return shm_parts_per_post(shm, call) * (shm_header_bytes(call) + bytes);
}

/* channel_reserve for a plan. Gives its step, a shorter one if there is no room, or 0 once the
 * channel has failed. */
COLD size_t shm_reserve_step(struct shm *shm, const struct call *call, const struct shm_plan *plan);

/* The tree takes half the hops, but its tops read every other top's whole buffer. */
static ALWAYS_INLINE bool shm_suits_tree(const struct shm *shm, size_t bytes)
{
    const int size = shm->channel.size;
    return size == 2 || bytes <= shm->thresholds->tree * (size <= 4 ? 8 : 1);
}

/* Does one pass of a kernel see all inputs, so that F16 and BF16 are rounded once? */
static ALWAYS_INLINE bool shm_combines_at_once(const struct shm *shm, const struct call *call)
{
    if (call->kind == CALL_SCAN || call->kind == CALL_EXSCAN)
        return false;
    return call->kind == CALL_REDUCE_SCATTER || shm->channel.size <= MAX_TOPS ||
           !shm_suits_tree(shm, call->count * type_size(call->type));
}

/* Completes the plan of a call that needs chunks. */
void shm_plan_steps(struct shm_plan *plan, const struct shm *shm, const struct call *call);

static ALWAYS_INLINE void shm_plan(struct shm_plan *plan, const struct shm *shm,
                                   const struct call *call, size_t longest)
{
    const enum call_kind kind = call->kind;
    const bool is_total = kind == CALL_BARRIER || kind == CALL_ALLREDUCE || kind == CALL_REDUCE;
    *plan = (struct shm_plan){
        .algorithm =
            is_total ? (shm_suits_tree(shm, longest) ? shm_reduce_by_tree : shm_reduce_by_slices)
            : kind == CALL_REDUCE_SCATTER ? shm_reduce_blocks
            : shape_of(call)->reduces     ? shm_scan
                                          : shm_move_blocks,
        .longest = longest,
        .step = longest,
        .post = shm_post_bytes(shm, call, longest)};
    if (plan->post > SLOT_DATA)
        shm_plan_steps(plan, shm, call);
}

/* A rank may pass a NULL `recv` to skip a broadcast. */
static ALWAYS_INLINE cohort_status shm_run_plan(struct shm *shm, const struct call *call,
                                                const struct shm_plan *plan)
{
    if (call->kind == CALL_BARRIER)
        plan->algorithm(shm, call, 0, 0);
    size_t step = plan->step;
    if (UNLIKELY(plan->post > shm->channel.capacity) && !(step = shm_reserve_step(shm, call, plan)))
        return shm->channel.status;
    for (size_t offset = 0; offset < plan->longest; offset += step)
        if (!plan->algorithm(shm, call, offset, min_size(step, plan->longest - offset)))
            break;
    return shm->channel.status;
}

/* Plans and runs a call with even blocks, which may be among one rank. */
cohort_status shm_run(struct shm *shm, const struct call *call);
