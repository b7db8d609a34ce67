/* Starts and stops instances, and MPI with them. Errors have been through bracket_fail. */
#ifndef CORE_INSTANCE_H
#define CORE_INSTANCE_H

#include "core/group.h"

/* A Fortran handle can be converted only once MPI has started. */
struct given_comm {
    MPI_Comm c;
    int fortran;
    bool is_fortran;
    bool is_drop_in; /* the program knows only MPI */
};

cohort_status instance_start(struct given_comm comm, const char *text, cohort_group **world);
cohort_status instance_stop(struct instance *instance);

/* An error if the program runs on another MPI than cohort was built with. */
cohort_status instance_check_mpi_family(void);

/* NULL if none is alive. */
struct instance *instance_newest(void);

/* Decides for an error that has no group: does a live instance, or else COHORT_ERRORS, say so? */
bool instance_any_returns_errors(void);

#endif
