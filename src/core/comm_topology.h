/* Gives a communicator the Cartesian or graph topology of another, as a duplicate would have it. */
#ifndef CORE_COMM_TOPOLOGY_H
#define CORE_COMM_TOPOLOGY_H

#include "cohort.h"

/* Collective. Both have the same ranks. `*made` is MPI_COMM_NULL if `like` has no topology. */
cohort_status comm_topology_copy(MPI_Comm like, MPI_Comm base, MPI_Comm *made);

#endif
