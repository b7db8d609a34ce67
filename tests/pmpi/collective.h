/* Replays any collective of MPI, in any form. */
#pragma once

#include "pmpi/replay.h"

enum operation {
    DO_BCAST,
    DO_GATHER,
    DO_GATHERV,
    DO_SCATTER,
    DO_SCATTERV,
    DO_ALLGATHER,
    DO_ALLGATHERV,
    DO_ALLTOALL,
    DO_ALLTOALLV,
    DO_ALLTOALLW,
    DO_REDUCE,
    DO_ALLREDUCE,
    DO_REDUCE_SCATTER_BLOCK,
    DO_REDUCE_SCATTER,
    DO_SCAN,
    DO_EXSCAN,
    DO_NEIGHBOR_ALLGATHER,
    DO_NEIGHBOR_ALLGATHERV,
    DO_NEIGHBOR_ALLTOALL,
    DO_NEIGHBOR_ALLTOALLV,
    DO_NEIGHBOR_ALLTOALLW,
};

enum form {
    BLOCKING,
    NON_BLOCKING,
#if MPI_VERSION >= 4
    PERSISTENT,
#endif
    FORMS
};

enum shape {
    PLAIN,     /* ints, block after block */
    IN_PLACE,  /* likewise */
    SCATTERED, /* blocks in reverse order, with gaps, from a negative displacement; some empty */
    DERIVED,   /* a type with gaps on some ranks and sides; reductions use it with a user op */
    LARGE,     /* blocks of more than a piece */
};

enum { MAX_PEERS = 8 };

/* A communicator, and whose block is where in its buffers. */
struct party {
    MPI_Comm comm;
    int counts[2];           /* by side */
    int peers[2][MAX_PEERS]; /* ranks of MPI_COMM_WORLD, or MPI_PROC_NULL */
};

/* For a communicator with the ranks of MPI_COMM_WORLD, in their order. */
struct party party_of(MPI_Comm comm);

/* The root is the last rank of MPI_COMM_WORLD. Only a blocking call can be seen to be FORWARDED. */
enum outcome collective_run(const struct party *party, enum operation operation, enum form form,
                            enum shape shape);
