#include "pmpi/collective.h"

#include <stdio.h>

/* The call that is being replayed. */
static struct {
    struct party party;
    enum operation operation;
    enum form form;
    enum shape shape;
    int is_inter, sightings;
} now;

/* One side's arguments, as any form of the call may want them. */
struct end {
    void *data;
    int count;
    MPI_Datatype type;
    int counts[MAX_PEERS], places[MAX_PEERS], offsets[MAX_PEERS];
    MPI_Aint wide_offsets[MAX_PEERS];
    MPI_Datatype types[MAX_PEERS];
};

#define IS(name) (now.operation == DO_##name)
#define ROOT (world_size - 1)

static bool reduces(void)
{
    return now.operation >= DO_REDUCE && now.operation <= DO_EXSCAN;
}

static bool varies_by_pair(void)
{
    return IS(ALLTOALLV) || IS(ALLTOALLW) || IS(NEIGHBOR_ALLTOALLV) || IS(NEIGHBOR_ALLTOALLW);
}

static bool has_block_per_peer(int side)
{
    if (IS(GATHER) || IS(GATHERV) || IS(ALLGATHER) || IS(ALLGATHERV) || IS(NEIGHBOR_ALLGATHER) ||
        IS(NEIGHBOR_ALLGATHERV))
        return side == RECV;
    if (IS(SCATTER) || IS(SCATTERV) || IS(REDUCE_SCATTER_BLOCK) || IS(REDUCE_SCATTER))
        return side == SEND;
    return !IS(BCAST) && !reduces();
}

/* How many pairs of ints go from one rank to another. */
static int pairs_between(int from, int to)
{
    int key = 1;
    if (IS(GATHERV) || IS(ALLGATHERV) || IS(NEIGHBOR_ALLGATHERV))
        key = from;
    else if (IS(SCATTERV) || (IS(REDUCE_SCATTER) && now.shape == SCATTERED))
        key = to;
    else if (varies_by_pair())
        key = now.shape == IN_PLACE ? from + to : from + 2 * to;
    return (key + 6) % 3 + (now.shape == LARGE ? 140000 : now.shape == SCATTERED ? 0 : 2);
}

static struct end lay_out(int side, bool is_per_peer)
{
    /* Between two groups, Open MPI's v forms need the same type on both sides. */
    const bool has_gaps =
        now.shape == DERIVED && (reduces() || now.is_inter || (world_rank + side) % 2);
    const int per_pair = has_gaps ? 1 : 2; /* elements */
    const int extent = has_gaps ? 3 : 1;   /* ints */
    const int gap = now.shape == SCATTERED && !reduces();
    const int origin = gap && is_per_peer ? 3 : 0;
    const int blocks = is_per_peer ? now.party.counts[side] : 1;
    struct end end = {.type = has_gaps ? strided(2, 1) : MPI_INT};
    end.count = per_pair * pairs_between(world_rank, world_rank);
    int used = 0;
    for (int n = 0; n < blocks; n++) {
        const int i = gap ? blocks - 1 - n : n;
        const int peer = is_per_peer ? now.party.peers[side][i] : world_rank;
        end.counts[i] = per_pair * (side == SEND ? pairs_between(world_rank, peer)
                                                 : pairs_between(peer, world_rank));
        end.places[i] = used - origin;
        end.wide_offsets[i] = end.offsets[i] = end.places[i] * extent * (int)sizeof(int);
        end.types[i] = end.type;
        used += end.counts[i] + gap;
    }
    /* The calls without displacements start at the origin. */
    end.data = ints((used + origin) * extent) + origin * extent;
    return end;
}

/* An element is the map x -> ax + b, with a gap between a and b. Composing does not commute. */
static void compose(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)type;
    const unsigned *first = in;
    unsigned *second = inout;
    for (int i = 0; i < 3 * *count; i += 3) {
        second[i + 2] += second[i] * first[i + 2];
        second[i] *= first[i];
    }
}

#if MPI_VERSION >= 4
#define PREPARE(name, ...) PICK(name##_init)(__VA_ARGS__, MPI_INFO_NULL, request)
#else
#define PREPARE(name, ...) MPI_ERR_OTHER
#endif
#define BEGIN(name, posting_name, ...)                                                     \
    (now.form == BLOCKING       ? PICK(name)(__VA_ARGS__, now.party.comm)                  \
     : now.form == NON_BLOCKING ? PICK(posting_name)(__VA_ARGS__, now.party.comm, request) \
                                : PREPARE(name, __VA_ARGS__, now.party.comm))
#define EVEN(end) end->data, end->count, end->type
#define V(end) end->data, end->counts, end->places, end->type
#define W(end, offsets) end->data, end->counts, end->offsets, end->types
#define REDUCTION s->data, r->data, r->count, r->type, op

static int begin(const struct end *s, const struct end *r, MPI_Op op, int root,
                 MPI_Request *request)
{
    switch (now.operation) {
    case DO_BCAST:
        return BEGIN(Bcast, Ibcast, EVEN(r), root);
    case DO_GATHER:
        return BEGIN(Gather, Igather, EVEN(s), EVEN(r), root);
    case DO_GATHERV:
        return BEGIN(Gatherv, Igatherv, EVEN(s), V(r), root);
    case DO_SCATTER:
        return BEGIN(Scatter, Iscatter, EVEN(s), EVEN(r), root);
    case DO_SCATTERV:
        return BEGIN(Scatterv, Iscatterv, V(s), EVEN(r), root);
    case DO_ALLGATHER:
        return BEGIN(Allgather, Iallgather, EVEN(s), EVEN(r));
    case DO_ALLGATHERV:
        return BEGIN(Allgatherv, Iallgatherv, EVEN(s), V(r));
    case DO_ALLTOALL:
        return BEGIN(Alltoall, Ialltoall, EVEN(s), EVEN(r));
    case DO_ALLTOALLV:
        return BEGIN(Alltoallv, Ialltoallv, V(s), V(r));
    case DO_ALLTOALLW:
        return BEGIN(Alltoallw, Ialltoallw, W(s, offsets), W(r, offsets));
    case DO_REDUCE:
        return BEGIN(Reduce, Ireduce, REDUCTION, root);
    case DO_ALLREDUCE:
        return BEGIN(Allreduce, Iallreduce, REDUCTION);
    case DO_REDUCE_SCATTER_BLOCK:
        return BEGIN(Reduce_scatter_block, Ireduce_scatter_block, REDUCTION);
    case DO_REDUCE_SCATTER:
        return BEGIN(Reduce_scatter, Ireduce_scatter, s->data, r->data, s->counts, r->type, op);
    case DO_SCAN:
        return BEGIN(Scan, Iscan, REDUCTION);
    case DO_EXSCAN:
        return BEGIN(Exscan, Iexscan, REDUCTION);
    case DO_NEIGHBOR_ALLGATHER:
        return BEGIN(Neighbor_allgather, Ineighbor_allgather, EVEN(s), EVEN(r));
    case DO_NEIGHBOR_ALLGATHERV:
        return BEGIN(Neighbor_allgatherv, Ineighbor_allgatherv, EVEN(s), V(r));
    case DO_NEIGHBOR_ALLTOALL:
        return BEGIN(Neighbor_alltoall, Ineighbor_alltoall, EVEN(s), EVEN(r));
    case DO_NEIGHBOR_ALLTOALLV:
        return BEGIN(Neighbor_alltoallv, Ineighbor_alltoallv, V(s), V(r));
    case DO_NEIGHBOR_ALLTOALLW:
        return BEGIN(Neighbor_alltoallw, Ineighbor_alltoallw, W(s, wide_offsets),
                     W(r, wide_offsets));
    }
    return MPI_ERR_OTHER;
}

/* What MPI must ignore is made unusable. A reduction's or a broadcast's other arguments count. */
static void replace(struct end *end, void *data)
{
    end->data = data;
    if (reduces() || IS(BCAST))
        return;
    end->count = -1;
    end->type = MPI_DATATYPE_NULL;
    for (int i = 0; i < MAX_PEERS; i++) {
        end->counts[i] = end->places[i] = end->offsets[i] = -12345678;
        end->types[i] = MPI_DATATYPE_NULL;
    }
}

/* Across an inter-communicator, the root's group is all ranks but the first. */
static int root_argument(void)
{
    if (!now.is_inter)
        return ROOT;
    return world_rank == ROOT ? MPI_ROOT : world_rank == 0 ? ROOT - 1 : MPI_PROC_NULL;
}

static void drop_unused(struct end ends[2])
{
    void *const garbage = (void *)(uintptr_t)64;
    const bool scatters = IS(SCATTER) || IS(SCATTERV);
    const bool is_rooted = scatters || IS(GATHER) || IS(GATHERV) || IS(REDUCE);
    const int own = scatters ? RECV : SEND;
    if (is_rooted && world_rank != ROOT)
        replace(&ends[!own], garbage);
    else if (now.shape == IN_PLACE && !IS(BCAST))
        replace(&ends[own], MPI_IN_PLACE);
    if (is_rooted && now.is_inter && world_rank != 0)
        replace(&ends[own], garbage);
}

static void make_call(int variant)
{
    (void)variant;
    MPI_Comm_test_inter(now.party.comm, &now.is_inter);
    /* In place, the whole input of a reduce-scatter is in the receive buffer. */
    const bool is_spent = now.shape == IN_PLACE && reduces() && has_block_per_peer(SEND);
    struct end ends[2];
    for (int side = SEND; side <= RECV; side++)
        ends[side] = lay_out(side, has_block_per_peer(side) || is_spent);
    const struct end result = ends[RECV];
    drop_unused(ends);
    MPI_Op op = MPI_SUM;
    if (now.shape == DERIVED)
        MPI_Op_create(compose, false, &op);

    MPI_Request request = MPI_REQUEST_NULL;
    trial_watch(now.party.comm);
    NOTE(begin(&ends[SEND], &ends[RECV], op, root_argument(), &request));
    now.sightings = trial_watch(MPI_COMM_NULL);
    if (now.form == NON_BLOCKING)
        CALL(Wait, &request, MPI_STATUS_IGNORE);
    for (int round = 0; round < 2 && request != MPI_REQUEST_NULL; round++) {
        refill();
        CALL(Start, &request);
        CALL(Wait, &request, MPI_STATUS_IGNORE);
    }
    if (request != MPI_REQUEST_NULL)
        CALL(Request_free, &request);

    const size_t bytes = (size_t)result.count * (now.shape == DERIVED ? 3 : 1) * sizeof(int);
    if (is_spent)
        forget((char *)result.data + bytes, bytes * (size_t)(world_size - 1));
    if (IS(EXSCAN) && world_rank == 0 && now.shape != IN_PLACE)
        forget(result.data, bytes);
    if (op != MPI_SUM)
        MPI_Op_free(&op);
}

struct party party_of(MPI_Comm comm)
{
    struct party party = {.comm = comm, .counts = {world_size, world_size}};
    for (int i = 0; i < world_size; i++)
        party.peers[SEND][i] = party.peers[RECV][i] = i;
    return party;
}

enum outcome collective_run(const struct party *party, enum operation operation, enum form form,
                            enum shape shape)
{
    now.party = *party;
    now.operation = operation;
    now.form = form;
    now.shape = shape;
    if (replay(make_call, (int)operation))
        return now.sightings ? FORWARDED : ROUTED;
    fprintf(stderr, "rank %d: operation %d differs in form %d and shape %d\n", world_rank,
            operation, form, shape);
    return DIFFERED;
}
