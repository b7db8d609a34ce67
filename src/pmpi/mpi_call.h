/* One of the program's collectives, as it was written, and the way on to MPI. */
#ifndef PMPI_MPI_CALL_H
#define PMPI_MPI_CALL_H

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

static inline enum side other_side(enum side side)
{
    return side == SEND ? RECV : SEND;
}

int mpi_call_forward(const struct mpi_call *call);

/* Makes the call as the root of a communicator of one, where an error is only returned. */
int mpi_call_alone(const struct mpi_call *call);

#endif
