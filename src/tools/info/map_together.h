#pragma once

#include "place/map.h"

/* What the ranks of a job get when they see the same GPUs: `choices[r]`, an index into `bus_ids`,
 * for the rank on `cpus[r]`. Each wishes for its GPU from map_alone. */
cohort_status map_together(const struct map_node *node, const hwloc_cpuset_t *cpus, int *choices);
