/* Gives each rank of a new instance its GPU, and finds where its cores lie. */
#pragma once

#include "base/settings.h"
#include "device/gpus.h"

struct placement {
    int device;                   /* CUDA ordinal, or -1 */
    char bus_id[BUS_ID_CAPACITY]; /* such as "0000:34:00.0", or "" */
    int package, cache;  /* hwloc's package and last-level cache that hold the cpuset, or -1 */
    bool oversubscribed; /* the node's ranks outnumber the cores that they may use */
};

/* A GPU for a process that cannot ask the others on its node, as an index into `gpus`, or -1 if
 * that is empty. Under a launcher's usual bindings the processes get near GPUs, evenly loaded.
 * It needs no MPI and makes no context. `local_rank` and `local_size` may be -1, for unknown. */
int placement_alone(const struct gpu_list *gpus, int local_rank, int local_size);

/* Picks a device from the launcher's local rank, for MPIs that touch CUDA inside MPI_Init.
 * placement_choose does not mistake it for the program's own choice. */
void placement_before_mpi(const struct settings *settings);

/* Do all of this process's cores lie far from that GPU? It leaves CUDA alone. */
bool placement_is_far(const char *bus_id);

/* Collective over `node`, the instance's ranks on this node. Makes the device current and applies
 * `bind`. It may fail on some ranks only, but leaves none waiting. */
cohort_status placement_choose(MPI_Comm node, const struct settings *settings,
                               struct placement *placement);
