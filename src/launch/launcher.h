/* What mpirun or srun says about this process in its environment. */
#pragma once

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

/* Reads a count for each node from one of Slurm's lists, where "4(x2),3" means 4, 4 and 3. */
struct slurm_counts {
    const char *rest; /* starts as the list, or NULL; the other fields start as 0 */
    int count, repeats;
};

/* The next node's count, or -1 after the last. */
int launcher_next_count(struct slurm_counts *counts);

/* The tasks of the current step. */
struct slurm_counts launcher_slurm_tasks(void);

/* Open MPI 4 ends a wrong srun inside MPI_Init without naming the fix, so this names it first. */
void launcher_warn_before_mpi(int log_threshold);

/* COHORT_ERR_LAUNCH, with the fix, if many tasks were launched but MPI_COMM_WORLD has one. */
cohort_status launcher_check(int world_size);
