/* The Slurm allocation that `cohort-run -n` runs in. */
#pragma once

#include "tools/run/hosts.h"
#include "tools/run/plan.h"

bool allocation_exists(void);

/* Its nodes, or none if Slurm's variables do not tell. Needs hosts_free. */
struct hosts allocation_nodes(void);

/* srun knows a node by one name only. This gives it to each host that is written with another
 * domain, or as localhost. Returns how many different hosts the plan then has. */
int allocation_rename(const struct hosts *nodes, struct plan *plan);

/* Whether every rank is sure to run on this node. The plan must have been renamed. */
bool allocation_stays_here(const struct hosts *nodes, const struct plan *plan);

/* The job's --cpus-per-task, which srun does not inherit since Slurm 22.05. It is -1 if there is
 * none, if the user gave srun another, or if the ranks would not fit with that many each. */
int allocation_cpus_per_task(const struct hosts *nodes, const struct plan *plan, int ranks);
