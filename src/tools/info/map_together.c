#include "tools/info/map_together.h"

#include "base/error.h"

#include <stdlib.h>

cohort_status map_together(const struct map_node *node, const hwloc_cpuset_t *cpus, int *choices)
{
    const size_t gpus = (size_t)node->gpu_count;
    struct map_rank *ranks = calloc((size_t)node->rank_count, sizeof *ranks);
    struct map_option *options = calloc((size_t)node->rank_count * gpus, sizeof *options);
    cohort_status status = COHORT_OK;
    if (!ranks || !options)
        status = FAIL(COHORT_ERR_MEMORY, "no memory to map %d ranks", node->rank_count);
    for (int rank = 0; status == COHORT_OK && rank < node->rank_count; rank++) {
        struct map_option *own = options + (size_t)rank * gpus;
        for (int gpu = 0; gpu < node->gpu_count; gpu++) {
            hwloc_obj_t home = topology_gpu_home(node->topology, node->bus_ids[gpu]);
            own[gpu] =
                (struct map_option){gpu, topology_distance(node->topology, cpus[rank], home)};
        }
        ranks[rank] =
            (struct map_rank){own, node->gpu_count, .wish = map_alone(node, rank, cpus[rank])};
    }
    if (status == COHORT_OK)
        status = map_ranks(ranks, node->rank_count, node->gpu_count);
    for (int rank = 0; status == COHORT_OK && rank < node->rank_count; rank++)
        choices[rank] = ranks[rank].choice;
    free(options);
    free(ranks);
    return status;
}
