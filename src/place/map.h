/* The rank-to-GPU map of one node. These are pure functions, so ranks that pass the same facts get
 * the same answer, on every run. */
#pragma once

#include "cohort.h"
#include "place/topology.h"

struct map_option {
    int gpu;      /* numbered across the node, since ranks may see different GPUs */
    int distance; /* from topology_distance */
};

struct map_rank {
    const struct map_option *options; /* the GPUs that it may take, in its own order */
    int option_count;
    int wish;   /* an index into `options`, or -1 */
    int choice; /* the result: an index into `options`, or -1 if there are none */
};

/* Balances the GPUs' load; then keeps the sum of the distances least; then grants wishes; then
 * deals the GPUs out in order. */
cohort_status map_ranks(struct map_rank *ranks, int rank_count, int gpu_count);

struct map_node {
    hwloc_topology_t topology;
    const char *const *bus_ids;
    int gpu_count; /* at least 1 */
    int rank_count;
};

/* The GPU of a rank that knows only its own `cpus`, which may be NULL, as an index into `bus_ids`.
 * It infers the other ranks' CPUs from the patterns in which launchers bind. Ranks that are unbound
 * or bound in such a pattern get GPUs as evenly loaded as from map_ranks. */
int map_alone(const struct map_node *node, int rank, hwloc_const_cpuset_t cpus);
