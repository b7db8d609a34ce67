/* Makes cohort's own communicators. None is a duplicate of one of the program's, since that would
 * run the program's attribute callbacks. All return their errors. */
#pragma once

#include "cohort.h"

#include <stdbool.h>

/* A communicator of cohort's that holds all ranks of the new ones, and a tag that nothing else
 * uses on it meanwhile. */
struct comm_source {
    MPI_Comm parent;
    int tag;
};

/* Collective over the program's `comm`, whose error handler hears of a failure. */
cohort_status own_comm_first(MPI_Comm comm, MPI_Comm *made);

/* Collective over the ranks of `like`, on which it sends nothing. */
cohort_status own_comm_copy(struct comm_source source, MPI_Comm like, MPI_Comm *made);

/* The same for some of the ranks of `like`, which alone call it. */
cohort_status own_comm_select(struct comm_source source, MPI_Comm like, const int *ranks, int count,
                              MPI_Comm *made);

/* Collective: `base` with the Cartesian or graph topology of `like`, which has the same ranks, as a
 * duplicate would have it. `*made` is MPI_COMM_NULL if `like` has no topology. */
cohort_status comm_topology_copy(MPI_Comm like, MPI_Comm base, MPI_Comm *made);

/* Adds the likely cause to the error of any MPI call that makes a communicator. */
cohort_status own_comm_explain(cohort_status status);

/* Accepts MPI_COMM_NULL. */
void own_comm_free(MPI_Comm *comm);

/* The same, but after a failure MPI keeps it. Its messages may still come, and MPI would hand them
 * to the next communicator that it makes; MPICH ends the job if they have come already. */
void own_comm_close(MPI_Comm *comm, bool has_failed);
