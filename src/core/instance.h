/* Starts and stops instances, and MPI with them. Errors have been through group_fail. */
#pragma once

#include "core/group.h"

/* A Fortran handle can be converted only once MPI has started. */
struct given_comm {
    MPI_Comm c;
    int fortran;
    bool is_fortran;
};

cohort_status instance_start(struct given_comm comm, const char *text, const struct client *client,
                             cohort_group **world);
cohort_status instance_stop(struct instance *instance);

/* NULL if none is alive. */
struct instance *instance_newest(void);

/* For an error that has no group: has any live instance errors=return? If none is alive,
 * COHORT_ERRORS decides. */
bool instance_any_returns_errors(void);

/* ---- The steps of instance_start ---- */

struct instance *instance_create(const struct settings *settings, const struct client *client);
cohort_status instance_start_mpi(const struct settings *settings);

/* Collective over the world's `control`: places this rank, and makes the layout and the directory.
 * Succeeds on all ranks or on none. */
cohort_status directory_make(struct instance *instance);

cohort_status instance_hook_mpi_finalize(struct instance *instance);
void instance_enlist(struct instance *instance);
void instance_destroy(struct instance *instance);
