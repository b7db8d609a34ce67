#include "place/topology.h"

#include <pthread.h>

hwloc_topology_t topology_load(const char *path, bool with_pci)
{
    hwloc_topology_t topology = NULL;
    if (hwloc_topology_init(&topology) != 0)
        return NULL;
    hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_WHOLE_SYSTEM);
    if (with_pci)
        hwloc_topology_set_type_filter(topology, HWLOC_OBJ_PCI_DEVICE,
                                       HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
#if HWLOC_API_VERSION >= 0x20100 && defined(__linux__)
    /* It moves the thread to every CPU in turn, to learn what Linux has already said. */
    hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
#endif
    if ((path && hwloc_topology_set_xml(topology, path) != 0) ||
        hwloc_topology_load(topology) != 0) {
        hwloc_topology_destroy(topology);
        return NULL;
    }
    return topology;
}

hwloc_topology_t topology_of_this_node(bool with_pci)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct {
        bool tried;
        hwloc_topology_t topology;
    } loads[2];

    pthread_mutex_lock(&lock);
    with_pci = with_pci || loads[true].topology;
    if (!loads[with_pci].tried) {
        loads[with_pci].tried = true;
        loads[with_pci].topology = topology_load(NULL, with_pci);
    }
    hwloc_topology_t topology = loads[with_pci].topology;
    pthread_mutex_unlock(&lock);
    return topology;
}

hwloc_cpuset_t topology_binding(hwloc_topology_t topology)
{
    hwloc_cpuset_t cpus = topology ? hwloc_bitmap_alloc() : NULL;
    if (cpus && hwloc_get_cpubind(topology, cpus, HWLOC_CPUBIND_PROCESS) == 0 &&
        hwloc_bitmap_and(cpus, cpus, hwloc_topology_get_allowed_cpuset(topology)) == 0 &&
        !hwloc_bitmap_iszero(cpus))
        return cpus;
    hwloc_bitmap_free(cpus);
    return NULL;
}

hwloc_obj_t topology_gpu_home(hwloc_topology_t topology, const char *bus_id)
{
    hwloc_obj_t gpu = topology ? hwloc_get_pcidev_by_busidstring(topology, bus_id) : NULL;
    return gpu ? hwloc_get_non_io_ancestor_obj(topology, gpu) : NULL;
}

static int count_common(hwloc_const_cpuset_t finite, hwloc_const_cpuset_t other)
{
    int count = 0;
    for (int cpu = hwloc_bitmap_first(finite); cpu >= 0; cpu = hwloc_bitmap_next(finite, cpu))
        count += hwloc_bitmap_isset(other, (unsigned)cpu);
    return count;
}

int topology_distance(hwloc_topology_t topology, hwloc_const_cpuset_t cpus, hwloc_obj_t home)
{
    if (!cpus || !home)
        return DISTANCE_NEAR;
    const int common = count_common(home->cpuset, cpus);
    if (common > 0) {
        const int usable = count_common(home->cpuset, hwloc_topology_get_allowed_cpuset(topology));
        return 2 * common >= hwloc_bitmap_weight(cpus) || common >= usable ? DISTANCE_NEAR
                                                                           : DISTANCE_PARTLY_NEAR;
    }
    while (home->parent && !hwloc_bitmap_intersects(home->cpuset, cpus))
        home = home->parent;
    return DISTANCE_FAR + hwloc_topology_get_depth(topology) - 1 - home->depth;
}

int topology_package(hwloc_topology_t topology, hwloc_const_cpuset_t cpus)
{
    hwloc_obj_t object = cpus ? hwloc_get_obj_covering_cpuset(topology, cpus) : NULL;
    while (object && object->type != HWLOC_OBJ_PACKAGE)
        object = object->parent;
    return object ? (int)object->logical_index : -1;
}

int topology_cache(hwloc_topology_t topology, hwloc_const_cpuset_t cpus)
{
    int outermost = -1;
    hwloc_obj_t object = cpus ? hwloc_get_obj_covering_cpuset(topology, cpus) : NULL;
    for (; object; object = object->parent)
        if (hwloc_obj_type_is_dcache(object->type))
            outermost = (int)object->logical_index;
    return outermost;
}
