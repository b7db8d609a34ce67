/* The C entry points. */
#include "pmpi/comms.h"
#include "pmpi/intercept.h"

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): each MPI has its own names. */

int MPI_Init(int *argc, char ***argv)
{
    return layer_start(PMPI_Init(argc, argv));
}

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    return layer_start(PMPI_Init_thread(argc, argv, required, provided));
}

int MPI_Comm_free(MPI_Comm *comm)
{
    return comm_release(comm, PMPI_Comm_free);
}

int MPI_Comm_disconnect(MPI_Comm *comm)
{
    return comm_release(comm, PMPI_Comm_disconnect);
}

int MPI_Barrier(MPI_Comm comm)
{
    return intercept(&(const struct mpi_call){.kind = CALL_BARRIER, .comm = comm});
}

#define SENT ((struct operand){(char *)send, send_count, send_type})
#define RECEIVED ((struct operand){recv, count, type})
#define REDUCTION(counts) const void *send, void *recv, counts count, MPI_Datatype type, MPI_Op op
#define BOTH_SIDES(counts)                                                                 \
    const void *send, counts send_count, MPI_Datatype send_type, void *recv, counts count, \
        MPI_Datatype type

#define ENTRY_POINTS(suffix, counts)                                                            \
    int MPI_Bcast##suffix(void *recv, counts count, MPI_Datatype type, int root, MPI_Comm comm) \
    {                                                                                           \
        return intercept_move(CALL_BROADCAST, RECEIVED, RECEIVED, root, comm);                  \
    }                                                                                           \
    int MPI_Allreduce##suffix(REDUCTION(counts), MPI_Comm comm)                                 \
    {                                                                                           \
        return intercept_reduce(CALL_ALLREDUCE, send, RECEIVED, op, 0, comm);                   \
    }                                                                                           \
    int MPI_Reduce##suffix(REDUCTION(counts), int root, MPI_Comm comm)                          \
    {                                                                                           \
        return intercept_reduce(CALL_REDUCE, send, RECEIVED, op, root, comm);                   \
    }                                                                                           \
    int MPI_Reduce_scatter_block##suffix(REDUCTION(counts), MPI_Comm comm)                      \
    {                                                                                           \
        return intercept_reduce(CALL_REDUCE_SCATTER, send, RECEIVED, op, 0, comm);              \
    }                                                                                           \
    int MPI_Allgather##suffix(BOTH_SIDES(counts), MPI_Comm comm)                                \
    {                                                                                           \
        return intercept_move(CALL_ALLGATHER, SENT, RECEIVED, 0, comm);                         \
    }                                                                                           \
    int MPI_Alltoall##suffix(BOTH_SIDES(counts), MPI_Comm comm)                                 \
    {                                                                                           \
        return intercept_move(CALL_ALLTOALL, SENT, RECEIVED, 0, comm);                          \
    }                                                                                           \
    int MPI_Gather##suffix(BOTH_SIDES(counts), int root, MPI_Comm comm)                         \
    {                                                                                           \
        return intercept_move(CALL_GATHER, SENT, RECEIVED, root, comm);                         \
    }                                                                                           \
    int MPI_Scatter##suffix(BOTH_SIDES(counts), int root, MPI_Comm comm)                        \
    {                                                                                           \
        return intercept_move(CALL_SCATTER, SENT, RECEIVED, root, comm);                        \
    }

ENTRY_POINTS(, int)
#if MPI_VERSION >= 4
ENTRY_POINTS(_c, MPI_Count)
#endif

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
