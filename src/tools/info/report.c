#include "tools/info/report.h"

#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void list_numa_nodes(char *list, size_t capacity, hwloc_topology_t topology,
                            hwloc_const_cpuset_t cpus)
{
    hwloc_nodeset_t nodes = hwloc_bitmap_alloc();
    if (nodes && hwloc_cpuset_to_nodeset(topology, cpus, nodes) == 0)
        hwloc_bitmap_list_snprintf(list, capacity, nodes);
    hwloc_bitmap_free(nodes);
}

void row_locate(struct row *row, hwloc_topology_t topology, hwloc_const_cpuset_t cpus)
{
    static const char *const affinities[] = {
        [DISTANCE_NEAR] = "near", [DISTANCE_PARTLY_NEAR] = "partly", [DISTANCE_FAR] = "far"};
    if (!cpus)
        return;
    hwloc_bitmap_list_snprintf(row->cpus, sizeof row->cpus, cpus);
    list_numa_nodes(row->numa, sizeof row->numa, topology, cpus);
    hwloc_obj_t home = topology_gpu_home(topology, row->gpu);
    if (!home && row->gpu[0] && hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_NUMANODE) == 1)
        home = hwloc_get_root_obj(topology); /* there is nowhere else for it to be */
    if (!home)
        return;
    hwloc_bitmap_list_snprintf(row->gpu_numa, sizeof row->gpu_numa, home->nodeset);
    int distance = topology_distance(topology, cpus, home);
    if (distance == DISTANCE_NEAR && !hwloc_bitmap_isincluded(cpus, home->cpuset))
        distance = DISTANCE_PARTLY_NEAR;
    snprintf(row->affinity, sizeof row->affinity, "%s",
             affinities[distance < DISTANCE_FAR ? distance : DISTANCE_FAR]);
}

static bool shares_gpu(const struct report *report, const struct row *row)
{
    for (const struct row *other = report->rows; row->gpu[0] && other < report->rows + report->size;
         other++)
        if (other->node_index == row->node_index && other != row &&
            strcmp(other->gpu, row->gpu) == 0)
            return true;
    return false;
}

static bool is_far(const struct report *report, const struct row *row)
{
    (void)report;
    return strcmp(row->affinity, "far") == 0;
}

static bool is_unplaced(const struct report *report, const struct row *row)
{
    (void)report;
    return row->gpu[0] && !row->affinity[0];
}

static bool alone_lacks_gpu(const struct report *report, const struct row *row)
{
    for (int rank = 0; !row->gpu[0] && rank < report->size; rank++)
        if (report->rows[rank].gpu[0])
            return true;
    return false;
}

static bool is_oversubscribed(const struct report *report, const struct row *row)
{
    (void)report;
    return row->oversubscribed;
}

static const struct {
    bool (*applies)(const struct report *report, const struct row *row);
    const char *problem, *advice;
} reviews[] = {
    {is_far, "far from the GPU",
     "Copies are faster from cores on the GPU's NUMA node, so spread the ranks as the GPUs are."},
    {shares_gpu, "sharing a GPU",
     "NCCL needs one GPU for each rank; without that, device buffers go through host memory."},
    {alone_lacks_gpu, "no GPU, though other ranks have one",
     "Check CUDA_VISIBLE_DEVICES and the driver there."},
    {is_unplaced, "the GPU's place is unknown",
     "hwloc does not list its bus id, so it was chosen without regard to distance."},
    {is_oversubscribed, "more ranks on the node than CPUs for them",
     "They will take turns; start fewer ranks, or give them more CPUs."},
};
_Static_assert(COUNT_OF(reviews) < MAX_WARNINGS, "a plan adds one warning of its own");

void report_review(struct report *report, bool of_sharing)
{
    bool *affected = calloc((size_t)report->size, sizeof *affected);
    for (size_t i = 0; affected && i < COUNT_OF(reviews); i++) {
        if (reviews[i].applies == shares_gpu && !of_sharing)
            continue;
        bool any = false;
        for (int rank = 0; rank < report->size; rank++) {
            affected[rank] = reviews[i].applies(report, &report->rows[rank]);
            any |= affected[rank];
        }
        if (!any)
            continue;
        struct text text = text_over(report->warnings[report->warning_count++], WARNING_CAPACITY);
        text_add_ranks(&text, affected, report->size);
        text_add(&text, ": %s. %s", reviews[i].problem, reviews[i].advice);
    }
    free(affected);
}
