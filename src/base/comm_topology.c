#include "base/own_comm.h"

#include "base/buffer.h"

/* Collective: succeeds on all ranks or on none. */
static cohort_status reserve_ints(struct buffer *ints, size_t count, MPI_Comm base)
{
    return error_agree(buffer_reserve(ints, count * sizeof(int)), base);
}

static cohort_status copy_grid(MPI_Comm like, MPI_Comm base, struct buffer *ints, MPI_Comm *made)
{
    int axes = 0;
    TRY_MPI(MPI_Cartdim_get, like, &axes);
    TRY(reserve_ints(ints, 3 * (size_t)axes, base));
    int *lengths = ints->data, *periods = lengths + axes;
    TRY_MPI(MPI_Cart_get, like, axes, lengths, periods, periods + axes);
    return CALL_MPI(MPI_Cart_create, base, axes, lengths, periods, 0, made);
}

static cohort_status copy_graph(MPI_Comm like, MPI_Comm base, struct buffer *ints, MPI_Comm *made)
{
    int nodes = 0, edges = 0;
    TRY_MPI(MPI_Graphdims_get, like, &nodes, &edges);
    TRY(reserve_ints(ints, (size_t)nodes + (size_t)edges, base));
    int *index = ints->data;
    TRY_MPI(MPI_Graph_get, like, nodes, edges, index, index + nodes);
    return CALL_MPI(MPI_Graph_create, base, nodes, index, index + nodes, 0, made);
}

static cohort_status copy_neighbours(MPI_Comm like, MPI_Comm base, struct buffer *ints,
                                     MPI_Comm *made)
{
    int in = 0, out = 0, is_weighted = 0;
    TRY_MPI(MPI_Dist_graph_neighbors_count, like, &in, &out, &is_weighted);
    TRY(reserve_ints(ints, 2 * ((size_t)in + (size_t)out), base));
    int *sources = ints->data, *targets = sources + in;
    int *in_weights = is_weighted ? targets + out : MPI_UNWEIGHTED;
    int *out_weights = is_weighted ? targets + out + in : MPI_UNWEIGHTED;
    TRY_MPI(MPI_Dist_graph_neighbors, like, in, sources, targets + out, out, targets,
            targets + out + in);
    return CALL_MPI(MPI_Dist_graph_create_adjacent, base, in, sources, in_weights, out, targets,
                    out_weights, MPI_INFO_NULL, 0, made);
}

cohort_status comm_topology_copy(MPI_Comm like, MPI_Comm base, MPI_Comm *made)
{
    int kind = MPI_UNDEFINED;
    *made = MPI_COMM_NULL;
    TRY_MPI(MPI_Topo_test, like, &kind);
    struct buffer ints = {0};
    const cohort_status status = kind == MPI_CART         ? copy_grid(like, base, &ints, made)
                                 : kind == MPI_GRAPH      ? copy_graph(like, base, &ints, made)
                                 : kind == MPI_DIST_GRAPH ? copy_neighbours(like, base, &ints, made)
                                                          : COHORT_OK;
    buffer_free(&ints);
    return status;
}
