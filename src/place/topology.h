/* What hwloc knows of a machine. A topology may be NULL throughout: nothing is known then. */
#pragma once

#include <hwloc.h>
#include <stdbool.h>

/* Loads the recording that lstopo made at `path`, or for NULL this machine. Finding GPUs needs
 * `with_pci`, which is slower. Forbidden CPUs are included, so that ranks in different cgroups
 * number the objects alike. Gives NULL on failure; otherwise the caller destroys it. */
hwloc_topology_t topology_load(const char *path, bool with_pci);

/* Loaded once per process and never freed. */
hwloc_topology_t topology_of_this_node(bool with_pci);

/* The CPUs that this process may run on, or NULL if unknown. The caller frees them. */
hwloc_cpuset_t topology_binding(hwloc_topology_t topology);

/* The object whose CPUs are nearest to a GPU, or NULL if the topology does not have the GPU. */
hwloc_obj_t topology_gpu_home(hwloc_topology_t topology, const char *bus_id);

enum { DISTANCE_NEAR, DISTANCE_PARTLY_NEAR, DISTANCE_FAR };

/* How far `cpus` lie from a GPU's `home`. It grows beyond DISTANCE_FAR with the size of the part of
 * the machine that holds both. Where either is NULL, and so unknown, it is DISTANCE_NEAR. */
int topology_distance(hwloc_topology_t topology, hwloc_const_cpuset_t cpus, hwloc_obj_t home);

/* The index of the package, or of the last-level cache, that holds all of `cpus`, or -1. */
int topology_package(hwloc_topology_t topology, hwloc_const_cpuset_t cpus);
int topology_cache(hwloc_topology_t topology, hwloc_const_cpuset_t cpus);
