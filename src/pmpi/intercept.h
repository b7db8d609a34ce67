/* The one path that every intercepted collective takes, from C and from Fortran. */
#ifndef PMPI_INTERCEPT_H
#define PMPI_INTERCEPT_H

#include "pmpi/mpi_call.h"

int intercept(const struct mpi_call *given);

/* A broadcast, or a call that only moves blocks. */
static inline int intercept_move(enum call_kind kind, struct operand send, struct operand recv,
                                 int root, MPI_Comm comm)
{
    const struct mpi_call call = {.kind = kind, .root = root, .comm = comm, .sides = {send, recv}};
    return intercept(&call);
}

static inline int intercept_reduce(enum call_kind kind, const void *send, struct operand recv,
                                   MPI_Op op, int root, MPI_Comm comm)
{
    const struct mpi_call call = {
        kind, root, comm, op, {{(char *)send, recv.count, recv.type}, recv}};
    return intercept(&call);
}

#endif
