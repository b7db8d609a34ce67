/* One of the program's collectives, as it was written, and the way on to MPI. */
#pragma once

#include "base/call.h"

/* MPI 4 has a second form of each call, whose counts may exceed an int. */
#if MPI_VERSION >= 4
typedef MPI_Count widest_count;
#else
typedef int widest_count;
#endif

struct operand {
    char *base;
    widest_count count;
    MPI_Datatype type;
};

/* A broadcast has the same operand on both sides. */
struct mpi_call {
    enum call_kind kind;
    int root;
    MPI_Comm comm;
    MPI_Op op;
    struct operand sides[2];
};

/* The side that may be MPI_IN_PLACE. */
static inline enum side in_place_side(enum call_kind kind)
{
    return kind == CALL_SCATTER ? RECV : SEND;
}

#define BOTH_SIDES \
    send->base, (count_type)send->count, send->type, recv->base, (count_type)recv->count, recv->type
#define REDUCTION send->base, recv->base, (count_type)recv->count, recv->type, call->op

#define FORWARD(name, suffix, counts)                                                              \
    static ALWAYS_INLINE int name(const struct mpi_call *call)                                     \
    {                                                                                              \
        typedef counts count_type;                                                                 \
        const struct operand *send = &call->sides[SEND], *recv = &call->sides[RECV];               \
        switch (call->kind) {                                                                      \
        case CALL_BROADCAST:                                                                       \
            return PMPI_Bcast##suffix(recv->base, (count_type)recv->count, recv->type, call->root, \
                                      call->comm);                                                 \
        case CALL_ALLREDUCE:                                                                       \
            return PMPI_Allreduce##suffix(REDUCTION, call->comm);                                  \
        case CALL_REDUCE:                                                                          \
            return PMPI_Reduce##suffix(REDUCTION, call->root, call->comm);                         \
        case CALL_REDUCE_SCATTER:                                                                  \
            return PMPI_Reduce_scatter_block##suffix(REDUCTION, call->comm);                       \
        case CALL_ALLGATHER:                                                                       \
            return PMPI_Allgather##suffix(BOTH_SIDES, call->comm);                                 \
        case CALL_ALLTOALL:                                                                        \
            return PMPI_Alltoall##suffix(BOTH_SIDES, call->comm);                                  \
        case CALL_GATHER:                                                                          \
            return PMPI_Gather##suffix(BOTH_SIDES, call->root, call->comm);                        \
        case CALL_SCATTER:                                                                         \
            return PMPI_Scatter##suffix(BOTH_SIDES, call->root, call->comm);                       \
        default:                                                                                   \
            return PMPI_Barrier(call->comm);                                                       \
        }                                                                                          \
    }

FORWARD(forward_small, , int)
#if MPI_VERSION >= 4
FORWARD(forward_large, _c, MPI_Count)
#endif

#undef FORWARD
#undef REDUCTION
#undef BOTH_SIDES

static ALWAYS_INLINE int mpi_call_forward(const struct mpi_call *call)
{
#if MPI_VERSION >= 4
    if (call->sides[SEND].count != (int)call->sides[SEND].count ||
        call->sides[RECV].count != (int)call->sides[RECV].count)
        return forward_large(call);
#endif
    return forward_small(call);
}

/* Makes the call as the root of a communicator of one, where an error is only returned. */
int mpi_call_alone(const struct mpi_call *call);

/* One buffer for both sides is erroneous, but each MPI lets some such calls pass. A rank may
 * forward only those that fail, since its peers are routing theirs. */
bool mpi_call_refuses_alias(const struct mpi_call *given);
