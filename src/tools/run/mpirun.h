/* What sets one MPI's mpirun apart from another's. */
#pragma once

#include "tools/run/plan.h"

/* Whether the one on the PATH is MPICH's or a relative. Otherwise it is taken for Open MPI's. */
bool mpirun_is_hydra(void);

/* Whether a variable gives mpirun hosts of its own. */
bool mpirun_has_host_file(void);

/* Open MPI renames the hosts that it is given, but its sequential mapper then looks for some under
 * their old names. This renames them first. */
void mpirun_rename_for_open_mpi(struct plan *plan);
