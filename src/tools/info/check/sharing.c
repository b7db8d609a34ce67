#include "tools/info/check/sharing.h"

#include "device/gpus.h"
#include "place/topology.h"
#include "tools/info/check/fail.h"

#include <stdlib.h>
#include <string.h>

enum { CORE_WORDS = 64 };

/* It travels between ranks as bytes. */
struct seat {
    uint64_t cores[CORE_WORDS]; /* a bit for each */
    char bus_id[BUS_ID_CAPACITY];
};

/* Gives the number of cores. */
static int describe_seat(struct seat *seat, int device)
{
    (void)gpus_find_bus_id(device, seat->bus_id);

    hwloc_topology_t topology = topology_of_this_node(device >= 0);
    hwloc_cpuset_t cpus = topology_binding(topology);
    int count = 0;
    for (hwloc_obj_t core = NULL;
         cpus &&
         (core = hwloc_get_next_obj_covering_cpuset_by_type(topology, cpus, HWLOC_OBJ_CORE, core));
         count++)
        seat->cores[core->logical_index / 64 % CORE_WORDS] |= 1ULL << core->logical_index % 64;
    hwloc_bitmap_free(cpus);
    return count;
}

static bool share_cores(const struct seat *a, const struct seat *b)
{
    uint64_t common = 0;
    for (int i = 0; i < CORE_WORDS; i++)
        common |= a->cores[i] & b->cores[i];
    return common != 0;
}

struct sharing find_sharing(cohort_group *world)
{
    struct seat own = {0};
    struct sharing sharing = {.cores.cores = describe_seat(&own, cohort_device(world))};
    cohort_group *node = NULL;
    cohort_group_split(world, cohort_node_index(world), 0, "memory=host shm=off", &node);
    struct seat *seats = allocate_or_fail((size_t)cohort_size(node) * sizeof own);
    cohort_allgather(&own, seats, 1, COHORT_BYTES(sizeof own), node, cohort_now());
    for (int rank = 0; rank < cohort_size(node); rank++) {
        sharing.cores.ranks += share_cores(&own, &seats[rank]);
        sharing.shares_gpu |= rank != cohort_rank(node) && own.bus_id[0] &&
                              strcmp(own.bus_id, seats[rank].bus_id) == 0;
    }
    free(seats);
    cohort_group_free(&node);
    return sharing;
}
