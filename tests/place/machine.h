/* Made-up machines, as hwloc XML. */
#pragma once

#include <hwloc.h>

struct machine_gpu {
    char bus_id[16];
    int numa; /* the NUMA node that it hangs on */
};

/* `shape` is an hwloc synthetic description; `allowed` is a CPU list, or NULL for all. Each machine
 * also has an NVSwitch and another vendor's display chip, which are no GPUs. The caller frees it.
 */
char *machine_xml(const char *shape, const char *allowed, const struct machine_gpu *gpus,
                  int gpu_count);
