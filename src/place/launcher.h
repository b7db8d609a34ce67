/* What mpirun or srun says about this process in its environment. */
#ifndef PLACE_LAUNCHER_H
#define PLACE_LAUNCHER_H

#include "cohort.h"

#include <stdbool.h>

/* A number that the launcher does not give is -1. */
struct launcher {
    const char *name; /* NULL without a launcher */
    int rank, size, local_rank, local_size;
    bool is_slurm;
};

/* Of nested launchers, the innermost. A batch script or an interactive shell is not a launcher. */
struct launcher launcher_detect(void);

/* How many of the step's tasks run on its node number `node`, or -1. */
int launcher_slurm_tasks_on(int node);

/* Open MPI 4 ends a wrong srun inside MPI_Init without naming the fix, so this names it first. */
void launcher_warn_before_mpi(int log_threshold);

/* COHORT_ERR_LAUNCH, with the fix, if the launcher started many tasks but MPI_COMM_WORLD has one.
 */
cohort_status launcher_check(int world_size);

#endif
