/* Collectives over several nodes: within each node through shared memory, then by MPI between the
 * nodes' first ranks, the leaders. Ranks may be placed on nodes in any order. */
#pragma once

#include "base/own_comm.h"
#include "host/mpi/collectives.h"
#include "host/shm/shm.h"

enum { SCRATCH_BYTES = 512 << 10 };

struct hierarchy {
    const struct layout *layout;
    const struct thresholds *thresholds;
    struct shm *node;
    /* Among the ranks with this one's place on their nodes, if every node has such a rank. A rank
     * there is a node. */
    struct mpi_route across;
    int smallest_node, largest_node;
    char *scratch[2];
    size_t *counts, *offsets; /* by node; on leaders only */
    struct transfers transfers;
};

/* Collective over `all`. Close it even after a failure. */
cohort_status hierarchy_open(struct hierarchy *hierarchy, const struct layout *layout,
                             struct shm *node, const struct mpi_route *all,
                             struct comm_source source, const struct thresholds *thresholds);
void hierarchy_close(struct hierarchy *hierarchy, bool has_failed);

/* False where plain MPI does better. All ranks give the same answer. */
bool hierarchy_suits(const struct hierarchy *hierarchy, enum call_kind kind, size_t block);

cohort_status hierarchy_run(struct hierarchy *hierarchy, const struct call *call);

/* For nodes of at least two ranks each. */
cohort_status sliced_allreduce(struct hierarchy *hierarchy, const struct call *call);
