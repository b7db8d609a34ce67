/* Tells every rank of a new instance where the others are. */
#ifndef CORE_PEERS_H
#define CORE_PEERS_H

#include "core/group.h"

/* Collective: places this rank, and fills `instance->members`. Succeeds on all ranks or on none. */
cohort_status members_gather(struct instance *instance, const struct settings *settings,
                             MPI_Comm comm);

/* The start-up summary of log=info, from rank 0. */
void members_summarise(const cohort_group *world);

#endif
