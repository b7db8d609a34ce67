#include "place/machine.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NUMA_TAG "<object type=\"NUMANode\""

static void add_device(FILE *xml, const char *bus_id, const char *class, const char *vendor)
{
    fprintf(xml,
            "<object type=\"PCIDev\" pci_busid=\"%s\" pci_type=\"%s [%s:0001] [0000:0000] a1\"/>\n",
            bus_id, class, vendor);
}

static hwloc_topology_t synthesize(const char *shape, const char *allowed)
{
    hwloc_topology_t topology = NULL;
    hwloc_cpuset_t cpus = hwloc_bitmap_alloc();
    if (hwloc_topology_init(&topology) ||
        hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED) ||
        hwloc_topology_set_synthetic(topology, shape) || hwloc_topology_load(topology) ||
        (allowed && (hwloc_bitmap_list_sscanf(cpus, allowed) ||
                     hwloc_topology_allow(topology, cpus, NULL, HWLOC_ALLOW_FLAG_CUSTOM)))) {
        fprintf(stderr, "cannot make the machine \"%s\"\n", shape);
        exit(EXIT_FAILURE);
    }
    hwloc_bitmap_free(cpus);
    return topology;
}

char *machine_xml(const char *shape, const char *allowed, const struct machine_gpu *gpus,
                  int gpu_count)
{
    hwloc_topology_t topology = synthesize(shape, allowed);
    char *bare = NULL;
    int bare_length = 0;
    char *result = NULL;
    size_t length = 0;
    FILE *xml = open_memstream(&result, &length);
    if (!xml || hwloc_topology_export_xmlbuffer(topology, &bare, &bare_length, 0) != 0)
        abort();

    const char *rest = bare;
    const char *next = strstr(bare, NUMA_TAG);
    for (int numa = 0; next; numa++, next = strstr(next + 1, NUMA_TAG)) {
        fwrite(rest, 1, (size_t)(next - rest), xml);
        rest = next;
        if (numa == 0) {
            add_device(xml, "0000:00:01.0", "0680", "10de");
            add_device(xml, "0000:00:02.0", "0300", "102b");
        }
        for (int gpu = 0; gpu < gpu_count; gpu++)
            if (gpus[gpu].numa == numa)
                add_device(xml, gpus[gpu].bus_id, "0302", "10de");
    }
    fputs(rest, xml);
    fclose(xml);
    hwloc_free_xmlbuffer(topology, bare);
    hwloc_topology_destroy(topology);
    return result;
}
