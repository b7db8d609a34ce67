#include "host/hierarchy.h"

#include <string.h>

enum { LEADER = 0 };

static bool leads(const struct hierarchy *hierarchy)
{
    return hierarchy->layout->local_rank == LEADER;
}

static cohort_status reserve(struct hierarchy *hierarchy, struct buffer *ranks)
{
    const size_t nodes = (size_t)hierarchy->layout->node_count;
    if (!(hierarchy->scratch[0] = malloc(2 * (size_t)SCRATCH_BYTES)))
        return fail_for_memory(2 * (size_t)SCRATCH_BYTES);
    hierarchy->scratch[1] = hierarchy->scratch[0] + SCRATCH_BYTES;
    if (hierarchy->layout->local_rank < hierarchy->smallest_node)
        TRY(buffer_reserve(ranks, nodes * sizeof(int)));
    if (!leads(hierarchy))
        return COHORT_OK;
    if (!(hierarchy->counts = allocate(2 * nodes, sizeof(size_t))))
        return COHORT_ERR_MEMORY;
    hierarchy->offsets = hierarchy->counts + nodes;
    return COHORT_OK;
}

static cohort_status join_across(struct hierarchy *hierarchy, const struct mpi_route *all,
                                 struct comm_source source, int *ranks)
{
    const struct layout *layout = hierarchy->layout;
    for (int node = 0; node < layout->node_count; node++)
        ranks[node] = layout->by_node[layout->node_start[node] + layout->local_rank];
    MPI_Comm across = MPI_COMM_NULL;
    TRY(own_comm_select(source, all->comm, ranks, layout->node_count, &across));
    mpi_route_open(&hierarchy->across, across, all->polls, all->waiter);
    return COHORT_OK;
}

cohort_status hierarchy_open(struct hierarchy *hierarchy, const struct layout *layout,
                             struct shm *node, const struct mpi_route *all,
                             struct comm_source source, const struct thresholds *thresholds)
{
    *hierarchy = (struct hierarchy){layout, thresholds, node, .smallest_node = layout->size};
    for (int n = 0; n < layout->node_count; n++) {
        const int size = layout_node_size(layout, n);
        hierarchy->smallest_node =
            size < hierarchy->smallest_node ? size : hierarchy->smallest_node;
        hierarchy->largest_node = size > hierarchy->largest_node ? size : hierarchy->largest_node;
    }

    struct buffer ranks = {0};
    cohort_status status = error_agree(reserve(hierarchy, &ranks), all->comm);
    if (status == COHORT_OK && ranks.data)
        status = join_across(hierarchy, all, source, ranks.data);
    buffer_free(&ranks);
    return status;
}

void hierarchy_close(struct hierarchy *hierarchy, bool has_failed)
{
    /* After a failure MPI may still use it. */
    if (!hierarchy->across.pending.count)
        free(hierarchy->scratch[0]);
    pending_free(&hierarchy->across.pending);
    if (hierarchy->across.size)
        own_comm_close(&hierarchy->across.comm, has_failed);
    transfers_trim(&hierarchy->transfers, 0);
    free(hierarchy->counts);
    *hierarchy = (struct hierarchy){0};
}

/* ---- Phases: shm_run within each node, and MPI between them ---- */

/* Another call, with the type and the reduction of `like`. */
#define PHASE(like, kind, send, recv, count, root)                                 \
    (&(const struct call){kind, (like)->type, (like)->op, root, send, recv, count, \
                          .reduction = (like)->reduction})

static cohort_status between_nodes(struct hierarchy *h, const struct call *phase)
{
    return leads(h) ? mpi_route_run(&h->across, phase) : COHORT_OK;
}

/* On a leader: gives each node `per_rank` elements for each of its ranks, packed in node order. */
static struct uneven node_blocks(struct hierarchy *hierarchy, size_t per_rank)
{
    const struct layout *layout = hierarchy->layout;
    for (int node = 0; node < layout->node_count; node++) {
        hierarchy->counts[node] = (size_t)layout_node_size(layout, node) * per_rank;
        hierarchy->offsets[node] = (size_t)layout->node_start[node] * per_rank;
    }
    return (struct uneven){{hierarchy->counts, hierarchy->counts},
                           {hierarchy->offsets, hierarchy->offsets}};
}

/* ---- The collectives ---- */

static cohort_status barrier(struct hierarchy *h, const struct call *call)
{
    TRY(shm_run(h->node, call));
    TRY(between_nodes(h, call));
    char go = 0;
    return shm_run(h->node, &(struct call){CALL_BROADCAST, COHORT_U8, .root = LEADER, &go, &go, 1});
}

/* In pieces that stay in the cache from one phase to the next. */
static cohort_status allreduce(struct hierarchy *h, const struct call *call)
{
    const struct block send = call_block(call, SEND, 0);
    if (h->smallest_node > 1 && send.bytes / 2 >= h->thresholds->slice)
        return sliced_allreduce(h, call);
    for (size_t offset = 0; offset < send.bytes; offset += SCRATCH_BYTES) {
        const size_t count = type_count(call->type, min_size(SCRATCH_BYTES, send.bytes - offset));
        char *recv = (char *)call->recv + offset;
        /* Straight into the form that the mpi route would copy it to. */
        char *partial = h->across.polls ? h->scratch[0] : recv;
        TRY(shm_run(h->node, PHASE(call, CALL_REDUCE, send.data + offset, partial, count, LEADER)));
        TRY(between_nodes(h, PHASE(call, CALL_ALLREDUCE, partial, recv, count, LEADER)));
        TRY(shm_run(h->node, PHASE(call, CALL_BROADCAST, recv, recv, count, LEADER)));
    }
    return COHORT_OK;
}

static cohort_status broadcast(struct hierarchy *h, const struct call *call)
{
    const struct layout *layout = h->layout;
    const int root_node = layout->node_of[call->root];
    const int local_root =
        layout->node == root_node ? layout_local_rank(layout, call->root) : LEADER;
    const struct call *local =
        PHASE(call, CALL_BROADCAST, call->recv, call->recv, call->count, local_root);
    if (local_root != LEADER)
        TRY(shm_run(h->node, local));
    TRY(between_nodes(h,
                      PHASE(call, CALL_BROADCAST, call->recv, call->recv, call->count, root_node)));
    return local_root == LEADER ? shm_run(h->node, local) : COHORT_OK;
}

static cohort_status reduce(struct hierarchy *h, const struct call *call)
{
    const struct layout *layout = h->layout;
    const int root_node = layout->node_of[call->root];
    const bool forwards = layout->node == root_node && layout->local_ranks[LEADER] != call->root;
    const struct block send = call_block(call, SEND, 0);
    for (size_t offset = 0; offset < send.bytes; offset += SCRATCH_BYTES) {
        const size_t count = type_count(call->type, min_size(SCRATCH_BYTES, send.bytes - offset));
        char *partial = h->scratch[0];
        char *result = layout->rank == call->root ? (char *)call->recv + offset
                       : leads(h)                 ? h->scratch[1]
                                                  : NULL;
        TRY(shm_run(h->node, PHASE(call, CALL_REDUCE, send.data + offset, partial, count, LEADER)));
        TRY(between_nodes(h, PHASE(call, CALL_REDUCE, partial, result, count, root_node)));
        if (forwards)
            TRY(shm_run(h->node, PHASE(call, CALL_BROADCAST, result, result, count, LEADER)));
    }
    return COHORT_OK;
}

static cohort_status reduce_scatter(struct hierarchy *h, const struct call *call)
{
    const struct layout *layout = h->layout;
    const size_t total = call->count * (size_t)layout->size;
    const size_t bytes = call->count * type_size(call->type);
    char *sums = h->scratch[0];
    TRY(shm_run(h->node, PHASE(call, CALL_REDUCE, call->send, sums, total, LEADER)));
    TRY(between_nodes(h, PHASE(call, CALL_ALLREDUCE, sums, sums, total, LEADER)));
    for (int local = 0; leads(h) && local < layout->local_size; local++)
        memcpy(h->scratch[1] + (size_t)local * bytes,
               sums + (size_t)layout->local_ranks[local] * bytes, bytes);
    return shm_run(h->node,
                   PHASE(call, CALL_SCATTER, h->scratch[1], call->recv, call->count, LEADER));
}

static cohort_status allgather(struct hierarchy *h, const struct call *call)
{
    const struct layout *layout = h->layout;
    const size_t bytes = call->count * type_size(call->type);
    char *all = h->scratch[0];
    char *ours = all + (size_t)layout->node_start[layout->node] * bytes;
    TRY(shm_run(h->node, PHASE(call, CALL_GATHER, call->send, ours, call->count, LEADER)));
    if (leads(h)) {
        struct uneven nodes = node_blocks(h, call->count);
        TRY(between_nodes(h, &(struct call){CALL_ALLGATHERV, call->type, .send = ours, all,
                                            h->counts[layout->node], .uneven = &nodes}));
    }
    TRY(shm_run(h->node,
                PHASE(call, CALL_BROADCAST, all, all, call->count * (size_t)layout->size, LEADER)));
    for (int i = 0; i < layout->size; i++)
        memcpy((char *)call->recv + (size_t)layout->by_node[i] * bytes, all + (size_t)i * bytes,
               bytes);
    return COHORT_OK;
}

/* Between a leader's table of [local rank][any rank] and its messages, which hold a table of
 * [sender][receiver] for each node. */
static void transpose(const struct layout *layout, char *table, char *messages, size_t bytes,
                      enum side side)
{
    const size_t locals = (size_t)layout->local_size;
    for (size_t local = 0; local < locals; local++) {
        for (int place = 0; place < layout->size; place++) {
            const int rank = layout->by_node[place];
            const int node = layout->node_of[rank];
            const size_t remote = (size_t)(place - layout->node_start[node]);
            const size_t within = side == SEND
                                      ? local * (size_t)layout_node_size(layout, node) + remote
                                      : remote * locals + local;
            char *cell = table + (local * (size_t)layout->size + (size_t)rank) * bytes;
            char *packed = messages + ((size_t)layout->node_start[node] * locals + within) * bytes;
            memcpy(side == SEND ? packed : cell, side == SEND ? cell : packed, bytes);
        }
    }
}

static cohort_status swap_between_nodes(struct hierarchy *h, const struct call *call)
{
    struct mpi_route *leaders = &h->across;
    h->transfers.count = 0;
    TRY(transfers_add_blocks(&h->transfers, call, leaders->rank, leaders->size, 0));
    TRY(pending_post(&leaders->pending, &h->transfers, TAG_MESSAGE, leaders->comm,
                     leaders->waiter));
    call_copy_own_block(call, leaders->rank, 0, SIZE_MAX);
    return pending_wait(&leaders->pending, leaders->waiter);
}

static cohort_status alltoall(struct hierarchy *h, const struct call *call)
{
    const struct layout *layout = h->layout;
    const size_t row = call->count * (size_t)layout->size;
    const size_t bytes = call->count * type_size(call->type);
    char *first = h->scratch[0];
    char *second = h->scratch[1];
    TRY(shm_run(h->node, PHASE(call, CALL_GATHER, call->send, first, row, LEADER)));
    if (leads(h)) {
        struct uneven nodes = node_blocks(h, call->count * (size_t)layout->local_size);
        transpose(layout, first, second, bytes, SEND);
        TRY(swap_between_nodes(h, &(struct call){CALL_ALLTOALLV, call->type, .send = second,
                                                 .recv = first, .uneven = &nodes}));
        transpose(layout, second, first, bytes, RECV);
    }
    return shm_run(h->node, PHASE(call, CALL_SCATTER, second, call->recv, row, LEADER));
}

static cohort_status (*const collectives[CALL_KIND_COUNT])(struct hierarchy *,
                                                           const struct call *) = {
    [CALL_BARRIER] = barrier,     [CALL_BROADCAST] = broadcast,
    [CALL_ALLREDUCE] = allreduce, [CALL_REDUCE] = reduce,
    [CALL_ALLGATHER] = allgather, [CALL_REDUCE_SCATTER] = reduce_scatter,
    [CALL_ALLTOALL] = alltoall,
};

bool hierarchy_suits(const struct hierarchy *hierarchy, enum call_kind kind, size_t block)
{
    const size_t total = block * (size_t)hierarchy->layout->size;
    switch (kind) {
    case CALL_REDUCE_SCATTER:
        return total <= hierarchy->thresholds->leaders;
    case CALL_ALLTOALL:
        /* Leaders save messages here, but no bytes. */
        return total <= hierarchy->thresholds->leaders &&
               total * (size_t)hierarchy->largest_node <= SCRATCH_BYTES;
    case CALL_ALLGATHER:
        return total <= hierarchy->thresholds->leaders_gather;
    default:
        return collectives[kind] != NULL;
    }
}

cohort_status hierarchy_run(struct hierarchy *hierarchy, const struct call *call)
{
    return call->count || call->kind == CALL_BARRIER ? collectives[call->kind](hierarchy, call)
                                                     : COHORT_OK;
}
