/* Every collective, on every kind of communicator. */
#include "pmpi/collective.h"

/* Some persistent calls fail without the layer too: Intel MPI's gathers and scatter, and now and
 * then MPICH's broadcast between two groups. */
static bool mpi_fails(MPI_Comm comm, enum operation operation, enum form form)
{
    int is_inter = 0;
    MPI_Comm_test_inter(comm, &is_inter);
#ifdef I_MPI_VERSION
    if (form > NON_BLOCKING && (operation == DO_GATHER || operation == DO_SCATTER ||
                                (operation == DO_ALLGATHER && is_inter)))
        return true;
#endif
    return form > NON_BLOCKING && operation == DO_BCAST && is_inter;
}

static void run_range(const struct party *party, enum operation first, enum operation last,
                      enum shape shape)
{
    for (enum operation operation = first; operation <= last; operation++)
        for (enum form form = BLOCKING; form < FORMS; form++)
            CU_ASSERT(mpi_fails(party->comm, operation, form) ||
                      collective_run(party, operation, form, shape) != DIFFERED);
}

CASE(collectives_take_every_form_and_shape)
{
    const struct party world = party_of(WORLD);
    for (enum shape shape = PLAIN; shape <= DERIVED; shape++)
        run_range(&world, DO_BCAST, DO_EXSCAN, shape);
}

CASE(collectives_take_blocks_of_several_pieces)
{
    const struct party world = party_of(WORLD);
    CU_ASSERT_NOT_EQUAL(collective_run(&world, DO_ALLTOALLV, BLOCKING, LARGE), DIFFERED);
    CU_ASSERT_NOT_EQUAL(collective_run(&world, DO_SCAN, BLOCKING, LARGE), DIFFERED);
    CU_ASSERT_NOT_EQUAL(collective_run(&world, DO_GATHERV, NON_BLOCKING, LARGE), DIFFERED);
}

CASE(collectives_work_on_a_new_communicator)
{
    for (enum operation operation = DO_BCAST; operation <= DO_EXSCAN; operation++) {
        struct party party = party_of(MPI_COMM_NULL);
        MPI_Comm_dup(WORLD, &party.comm);
        for (enum shape shape = PLAIN; shape <= DERIVED; shape++)
            CU_ASSERT_NOT_EQUAL(collective_run(&party, operation, BLOCKING, shape), DIFFERED);
        MPI_Comm_free(&party.comm);
    }
}

static void run_among_neighbours(struct party *party)
{
    for (enum shape shape = PLAIN; shape <= DERIVED; shape++)
        if (shape != IN_PLACE)
            run_range(party, DO_NEIGHBOR_ALLGATHER, DO_NEIGHBOR_ALLTOALLW, shape);
    MPI_Comm_free(&party->comm);
}

CASE(the_blocks_of_a_grids_missing_neighbours_stay_untouched)
{
    struct party grid = {.counts = {4, 4}};
    MPI_Cart_create(WORLD, 2, (int[]){1, world_size}, (int[]){false, false}, false, &grid.comm);
    for (int side = SEND; side <= RECV; side++)
        for (int axis = 0; axis < 2; axis++)
            MPI_Cart_shift(grid.comm, axis, 1, &grid.peers[side][2 * axis],
                           &grid.peers[side][2 * axis + 1]);
    run_among_neighbours(&grid);
}

/* Each rank sends to all higher ones. */
CASE(a_graph_may_have_more_edges_in_than_out_or_none)
{
    struct party graph = party_of(MPI_COMM_NULL);
    const int weights[MAX_PEERS] = {0};
    graph.counts[RECV] = world_rank;
    graph.counts[SEND] = world_size - 1 - world_rank;
    for (int i = 0; i < graph.counts[SEND]; i++)
        graph.peers[SEND][i] = world_size - 1 - i;
    MPI_Dist_graph_create_adjacent(WORLD, graph.counts[RECV], graph.peers[RECV], weights,
                                   graph.counts[SEND], graph.peers[SEND], weights, MPI_INFO_NULL,
                                   false, &graph.comm);
    run_among_neighbours(&graph);
}

/* ---- Between the first rank and the others ---- */

static struct party across;

static void connect_groups(void)
{
    const bool is_first = world_rank == 0;
    MPI_Comm own = MPI_COMM_NULL;
    MPI_Comm_split(WORLD, is_first, 0, &own);
    MPI_Intercomm_create(own, 0, WORLD, is_first, 0, &across.comm);
    MPI_Comm_free(&own);
    for (int side = SEND; side <= RECV; side++) {
        across.counts[side] = is_first ? world_size - 1 : 1;
        for (int i = 0; i < across.counts[side]; i++)
            across.peers[side][i] = is_first + i;
    }
}

static void exchange_across(int variant)
{
    (void)variant;
    MPI_Status status;
    for (int peer = 0; peer < across.counts[SEND]; peer++) {
        CALL(Sendrecv, ints(3), 1, strided(2, 1), peer, 0, ints(4), 4, MPI_INT, peer, 0,
             across.comm, &status);
        NOTE_STATUS(&status, MPI_INT);
    }
}

/* A group's input has a block for each of its own ranks, and both groups' are equally long. */
static void reduce_and_scatter_across(int variant)
{
    const int total = 2 * (world_size - 1);
    const int count = world_rank ? 2 : total;
    int counts[MAX_PEERS];
    for (int i = 0; i < MAX_PEERS; i++)
        counts[i] = count;
    const int *input = ints(total);
    if (variant)
        CALL(Reduce_scatter, input, ints(count), counts, MPI_INT, MPI_SUM, across.comm);
    else
        CALL(Reduce_scatter_block, input, ints(count), count, MPI_INT, MPI_SUM, across.comm);
}

CASE(inter_communicators_carry_messages_and_collectives)
{
    connect_groups();
    CU_ASSERT(replay(exchange_across, 0));
    CU_ASSERT(replay(reduce_and_scatter_across, 0));
    CU_ASSERT(replay(reduce_and_scatter_across, 1));
    run_range(&across, DO_BCAST, DO_ALLREDUCE, PLAIN);
    run_range(&across, DO_BCAST, DO_ALLREDUCE, DERIVED);
    MPI_Comm_free(&across.comm);
}

/* ---- Reductions that cohort lacks ---- */

REPLAY(minloc_and_maxloc_take_padded_pairs, 2 * 4)
{
    enum { COUNT = 5, RESULTS = 4 };
    const struct {
        MPI_Datatype type;
        int extent; /* in ints */
        size_t padding_at, padding;
    } pairs[] = {{MPI_2INT, 2, 0, 0},
                 {MPI_FLOAT_INT, 2, 0, 0},
                 {MPI_SHORT_INT, 2, 2, 2},
                 {MPI_DOUBLE_INT, 4, 12, 4}},
      pair = pairs[variant / 2];
    MPI_Op op = variant % 2 ? MPI_MINLOC : MPI_MAXLOC;
    const int *input = ints(COUNT * pair.extent);
    int *results[RESULTS];
    for (int i = 0; i < RESULTS; i++)
        results[i] = ints(COUNT * pair.extent);
    MPI_Request request = MPI_REQUEST_NULL;
    CALL(Allreduce, input, results[0], COUNT, pair.type, op, WORLD);
    CALL(Scan, MPI_IN_PLACE, results[1], COUNT, pair.type, op, WORLD);
    CALL(Ireduce, input, results[2], COUNT, pair.type, op, 1, WORLD, &request);
    CALL(Wait, &request, MPI_STATUS_IGNORE);
    CALL(Reduce_local, input, results[3], COUNT, pair.type, op);
    for (int i = 0; i < RESULTS * COUNT; i++)
        forget((char *)(results[i / COUNT] + i % COUNT * pair.extent) + pair.padding_at,
               pair.padding);
}

REPLAY(several_collectives_may_be_pending_at_once, 1)
{
    MPI_Request requests[3];
    CALL(Iallreduce, MPI_IN_PLACE, ints(9), 9, MPI_INT, MPI_MAX, WORLD, &requests[0]);
    CALL(Ibarrier, WORLD, &requests[1]);
    CALL(Ibcast, ints(9), 9, MPI_INT, 0, WORLD, &requests[2]);
    CALL(Allreduce, MPI_IN_PLACE, ints(9), 9, MPI_INT, MPI_SUM, WORLD);
    CALL(Waitall, 3, requests, MPI_STATUSES_IGNORE);
}

#if MPI_VERSION >= 4
REPLAY(collectives_take_large_counts, 1)
{
    MPI_Count counts[MAX_PEERS];
    MPI_Aint places[MAX_PEERS];
    for (int i = 0; i < world_size; i++) {
        counts[i] = i + 1;
        places[i] = MAX_PEERS * (world_size - 1 - i);
    }
    MPI_Request request = MPI_REQUEST_NULL;
    const int *input = ints(MAX_PEERS);
    CALL(Allgatherv_c, input, world_rank + 1, MPI_INT, ints(MAX_PEERS * world_size), counts, places,
         MPI_INT, WORLD);
    CALL(Iscan_c, input, ints(3), 3, MPI_INT, MPI_SUM, WORLD, &request);
    CALL(Wait, &request, MPI_STATUS_IGNORE);
}
#endif
