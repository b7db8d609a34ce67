#include "host/mpi/collectives.h"

#include "host/reduce/kernels_fenv.h"

#include <limits.h>
#include <string.h>

struct issue {
    struct mpi_route *route;
    const struct call *call;
    struct pending *pending;
    bool blocking;
};

/* The blocking or the non-blocking form of one MPI collective. */
#define ISSUE(issue, now, later, ...)                    \
    ((issue)->blocking ? CALL_MPI(now, __VA_ARGS__)      \
     : pending_reserve((issue)->pending, 1) != COHORT_OK \
         ? COHORT_ERR_MEMORY                             \
         : CALL_MPI(later, __VA_ARGS__, pending_next((issue)->pending)))

void mpi_route_open(struct mpi_route *route, MPI_Comm comm, bool polls, struct waiter *waiter)
{
    *route = (struct mpi_route){.comm = comm, .polls = polls, .waiter = waiter};
    PMPI_Comm_rank(comm, &route->rank);
    PMPI_Comm_size(comm, &route->size);
}

/* Intel MPI 2021.18 never finishes an MPI_Iallgatherv of a few KiB in which a block is empty. */
static bool would_hang_in_allgatherv(const struct mpi_route *route, const struct call *call)
{
#ifdef I_MPI_VERSION
    for (int peer = 0; peer < route->size; peer++)
        if (call_block(call, RECV, peer).bytes == 0)
            return true;
#endif
    (void)route, (void)call;
    return false;
}

bool mpi_route_serves(const struct mpi_route *route, const struct call *call)
{
    const struct call_shape *shape = shape_of(call);
    if (call->kind == CALL_ALLGATHERV) {
        const size_t total = call_bytes(call, route->rank, route->size);
        return total > 0 && total <= MPI_PIECE_BYTES && !would_hang_in_allgatherv(route, call);
    }
    /* No rank knows whether another's counts fit an int. MPI sends these pair by pair too. */
    return !shape->is_uneven &&
           (shape->reduces || !shape->has_block_per_rank ||
            call->count * type_size(call->type) * (size_t)route->size <= MPI_PIECE_BYTES);
}

static cohort_status issue_piece(const struct issue *issue, enum call_kind kind, const void *send,
                                 void *recv, size_t bytes, int root)
{
    const struct call *call = issue->call;
    MPI_Comm comm = issue->route->comm;
    if (kind == CALL_BROADCAST)
        return ISSUE(issue, MPI_Bcast, MPI_Ibcast, recv, (int)bytes, MPI_BYTE, root, comm);

    MPI_Datatype type = call->reduction->mpi_type;
    MPI_Op op = call->reduction->mpi_op;
    const int count = (int)type_count(call->type, bytes);
    send = send == recv ? MPI_IN_PLACE : send;
    switch (kind) {
    case CALL_ALLREDUCE:
        return ISSUE(issue, MPI_Allreduce, MPI_Iallreduce, send, recv, count, type, op, comm);
    case CALL_REDUCE:
        return ISSUE(issue, MPI_Reduce, MPI_Ireduce, send, recv, count, type, op, root, comm);
    case CALL_SCAN:
        return ISSUE(issue, MPI_Scan, MPI_Iscan, send, recv, count, type, op, comm);
    default:
        return ISSUE(issue, MPI_Exscan, MPI_Iexscan, send, recv, count, type, op, comm);
    }
}

/* A collective with one block on each side, which can be cut anywhere. `recv` may be NULL. */
static cohort_status issue_in_pieces(const struct issue *issue, enum call_kind kind,
                                     struct block send, char *recv, int root)
{
    for (size_t offset = 0; offset < send.bytes; offset += MPI_PIECE_BYTES) {
        TRY(issue_piece(issue, kind, send.data + offset, recv ? recv + offset : NULL,
                        min_size(MPI_PIECE_BYTES, send.bytes - offset), root));
        waiter_note_progress(issue->route->waiter);
    }
    return COHORT_OK;
}

/* MPI takes the in-place form from all ranks or from none, but here each rank has the choice. So
 * all take the one that MPI runs best: a blocking call would begin with this copy anyway, and Open
 * MPI has only a slow non-blocking one in place. */
static cohort_status issue_prefix_or_total(const struct issue *issue)
{
    const struct call *call = issue->call;
    struct block send = call_block(call, SEND, 0);
    struct buffer *spare = &issue->pending->spare;
    char *recv = call->recv;
    if (!call_block_count(call, RECV, issue->route->rank, 1)) {
        /* MPI may scribble on the buffer of an exscan's rank 0. */
        TRY(buffer_reserve(spare, send.bytes));
        recv = spare->data;
    }
    if (issue->blocking && send.data != recv) {
        send.data = memcpy(recv, send.data, send.bytes);
    } else if (!issue->blocking && send.data == recv) {
        TRY(buffer_reserve(spare, send.bytes));
        send.data = memcpy(spare->data, send.data, send.bytes);
    }
    return issue_in_pieces(issue, call->kind, send, recv, 0);
}

static cohort_status issue_single_block(const struct issue *issue)
{
    const struct call *call = issue->call;
    if (!shape_of(call)->is_rooted)
        return issue_prefix_or_total(issue);
    char *recv = call_block_count(call, RECV, issue->route->rank, 1) ? call->recv : NULL;
    return issue_in_pieces(issue, call->kind, call_block(call, SEND, 0), recv, call->root);
}

static cohort_status issue_reduce_scatter(const struct issue *issue)
{
    const struct call *call = issue->call;
    const struct mpi_route *route = issue->route;
    const struct block own = call_block(call, SEND, route->rank);
    if (own.bytes * (size_t)route->size > MPI_PIECE_BYTES) {
        for (int root = 0; root < route->size; root++)
            TRY(issue_in_pieces(issue, CALL_REDUCE, call_block(call, SEND, root),
                                root == route->rank ? call->recv : NULL, root));
        return COHORT_OK;
    }

    void *recv = call->recv;
    if (recv == own.data) {
        /* MPI's in-place form would put the result over block 0. */
        TRY(buffer_reserve(&issue->pending->spare, own.bytes));
        TRY(transfers_add(&issue->pending->unpack,
                          (struct transfer){.data = own.data, .bytes = own.bytes}));
        recv = issue->pending->spare.data;
    }
    return ISSUE(issue, MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, call->send, recv,
                 (int)call->count, call->reduction->mpi_type, call->reduction->mpi_op, route->comm);
}

static cohort_status issue_even_blocks(const struct issue *issue)
{
    const struct call *call = issue->call;
    const struct mpi_route *route = issue->route;
    const int n = (int)(call->count * type_size(call->type));
    const bool in_place =
        call_connects(call, route->rank, route->rank) && call_is_in_place(call, route->rank);
    const void *send = in_place ? MPI_IN_PLACE : call->send;
    switch (call->kind) {
    case CALL_ALLGATHER:
        /* In place on all ranks, since it may be on any. */
        call_copy_own_block(call, route->rank, 0, SIZE_MAX);
        return ISSUE(issue, MPI_Allgather, MPI_Iallgather, MPI_IN_PLACE, n, MPI_BYTE, call->recv, n,
                     MPI_BYTE, route->comm);
    case CALL_ALLTOALL:
        return ISSUE(issue, MPI_Alltoall, MPI_Ialltoall, send, n, MPI_BYTE, call->recv, n, MPI_BYTE,
                     route->comm);
    case CALL_GATHER:
        return ISSUE(issue, MPI_Gather, MPI_Igather, send, n, MPI_BYTE, call->recv, n, MPI_BYTE,
                     call->root, route->comm);
    default:
        return ISSUE(issue, MPI_Scatter, MPI_Iscatter, call->send, n, MPI_BYTE,
                     in_place ? MPI_IN_PLACE : call->recv, n, MPI_BYTE, call->root, route->comm);
    }
}

/* All ranks know the counts, so those may choose the way. Offsets are each rank's own. */
static cohort_status issue_allgatherv(const struct issue *issue)
{
    const struct call *call = issue->call;
    const struct mpi_route *route = issue->route;
    struct pending *pending = issue->pending;
    TRY(buffer_reserve(&pending->ints, 2 * (size_t)route->size * sizeof(int)));
    int *counts = pending->ints.data;
    int *offsets = counts + route->size;
    bool offsets_fit = true;
    for (int peer = 0; peer < route->size; peer++) {
        const struct block block = call_block(call, RECV, peer);
        const ptrdiff_t offset = block.bytes ? block.data - (char *)call->recv : 0;
        offsets_fit = offsets_fit && offset <= (ptrdiff_t)MPI_PIECE_BYTES;
        counts[peer] = (int)block.bytes;
        offsets[peer] = (int)min_size((size_t)offset, INT_MAX);
    }
    for (int peer = 0, packed = 0; !offsets_fit && peer < route->size; packed += counts[peer++]) {
        const struct block block = call_block(call, RECV, peer);
        offsets[peer] = packed;
        if (block.bytes)
            TRY(transfers_add(&pending->unpack,
                              (struct transfer){.data = block.data, .bytes = block.bytes}));
    }
    if (!offsets_fit)
        TRY(buffer_reserve(&pending->spare, call_bytes(call, route->rank, route->size)));

    /* In place on all ranks, since it may be on any. */
    char *all = offsets_fit ? call->recv : pending->spare.data;
    const struct block own = call_block(call, SEND, 0);
    if (own.bytes && own.data != all + offsets[route->rank])
        memcpy(all + offsets[route->rank], own.data, own.bytes);
    return ISSUE(issue, MPI_Allgatherv, MPI_Iallgatherv, MPI_IN_PLACE, counts[route->rank],
                 MPI_BYTE, all, counts, offsets, MPI_BYTE, route->comm);
}

static cohort_status issue_call(const struct issue *issue)
{
    const struct call_shape *shape = shape_of(issue->call);
    if (issue->call->kind == CALL_BARRIER)
        return ISSUE(issue, MPI_Barrier, MPI_Ibarrier, issue->route->comm);
    if (issue->call->kind == CALL_ALLGATHERV)
        return issue_allgatherv(issue);
    if (issue->call->count == 0)
        return COHORT_OK;
    if (shape->extent[SEND] == ONE_BLOCK && shape->extent[RECV] == ONE_BLOCK)
        return issue_single_block(issue);
    return shape->reduces ? issue_reduce_scatter(issue) : issue_even_blocks(issue);
}

/* The same on all ranks. */
static bool needs_flush(const struct mpi_route *route, const struct call *call)
{
    return route->waiter->flushes && call_bytes(call, call->root, route->size) > EAGER_BYTES;
}

cohort_status mpi_route_issue(struct mpi_route *route, const struct call *call,
                              struct pending *pending)
{
    return issue_call(&(struct issue){route, call, pending, false});
}

cohort_status mpi_route_start(struct mpi_route *route, const struct call *call,
                              struct pending *pending)
{
    /* Only MPI knows whom this rank sends to. A barrier would wait for the peers' cohort_wait. */
    enum { MAX_FLUSHED_RANKS = 256 };
    TRY(mpi_route_issue(route, call, pending));
    if (!needs_flush(route, call) || route->size > MAX_FLUSHED_RANKS)
        return COHORT_OK;
    for (int peer = 0; peer < route->size; peer++)
        for (enum side side = SEND; side <= RECV && peer != route->rank; side++)
            TRY(pending_add_trailer(pending, side, peer, route->comm));
    return COHORT_OK;
}

/* MPI's own ops follow the floating-point modes, in which ranks may differ. */
static cohort_status issue_in_default_modes(const struct issue *issue)
{
    const saved_fenv saved = fenv_use_default();
    const cohort_status status = issue_call(issue);
    fenv_restore(saved);
    return status;
}

static cohort_status run(struct mpi_route *route, const struct call *call)
{
    const struct issue issue = {route, call, &route->pending, !route->polls};
    TRY(shape_of(call)->reduces ? issue_in_default_modes(&issue) : issue_call(&issue));
    return pending_wait(&route->pending, route->waiter);
}

cohort_status mpi_route_flush(struct mpi_route *route, const struct call *call)
{
    return needs_flush(route, call) ? run(route, &(struct call){.kind = CALL_BARRIER}) : COHORT_OK;
}

cohort_status mpi_route_run(struct mpi_route *route, const struct call *call)
{
    TRY(run(route, call));
    return mpi_route_flush(route, call);
}
