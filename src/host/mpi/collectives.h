/* Every collective as the MPI call itself, where MPI 3 can express it. AVG runs as SUM. */
#pragma once

#include "host/mpi/pending.h"
#include "host/reduce/reduction.h"

struct mpi_route {
    MPI_Comm comm;
    int rank, size;
    /* Poll MPI_I* calls, where a blocking one would spin on a core that a peer needs. */
    bool polls;
    struct waiter *waiter;
    struct pending pending; /* of the call being run */
};

/* To close it, free its `pending`. */
void mpi_route_open(struct mpi_route *route, MPI_Comm comm, bool polls, struct waiter *waiter);

/* If not, the call's blocks must go pair by pair. All ranks give the same answer. */
bool mpi_route_serves(const struct mpi_route *route, const struct call *call);

cohort_status mpi_route_run(struct mpi_route *route, const struct call *call);

/* Starts the call; MPI then progresses it wherever the program waits. */
cohort_status mpi_route_start(struct mpi_route *route, const struct call *call,
                              struct pending *pending);

/* The two halves of a start for a blocking caller, which flushes once after many parts of a `call`.
 * See host/mpi/pending.h. */
cohort_status mpi_route_issue(struct mpi_route *route, const struct call *call,
                              struct pending *pending);
cohort_status mpi_route_flush(struct mpi_route *route, const struct call *call);

/* Sets the MPI datatype and op that give the promised result. Not for F16 and BF16, which travel as
 * F32. AVG gives SUM. A blocking call must be made under fenv_use_default(). */
void mpi_resolve_reduction(struct reduction *reduction, cohort_op op, bool is_blocking);
