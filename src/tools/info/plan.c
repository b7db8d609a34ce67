/* The map of a job that is not running, on a recorded machine. */
#include "tools/info/report.h"

#include "base/error.h"
#include "base/number.h"
#include "base/text.h"
#include "tools/info/map_together.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { NVIDIA = 0x10de, DISPLAY_CLASS = 0x03, CPU_LIMIT = 1 << 20 };

struct plan {
    hwloc_topology_t topology;
    char bus_ids[MAX_GPUS][BUS_ID_CAPACITY];
    int gpu_count;
    hwloc_cpuset_t *cpus, all_cpus;
    int *choices;
    bool *trimmed; /* the ranks whose lists name CPUs that they cannot have */
};

/* hwloc's own reader takes "3-1", "0x2" and much else without a word. */
static bool parse_cpus(const char *list, hwloc_cpuset_t cpus)
{
    do {
        const int first = number_take(&list);
        int last = first;
        if (*list == '-') {
            list++;
            last = number_take(&list);
        }
        if (first < 0 || last < first || last >= CPU_LIMIT ||
            hwloc_bitmap_set_range(cpus, (unsigned)first, last) != 0)
            return false;
    } while (*list++ == ',');
    return list[-1] == '\0';
}

static void add_usable_cpus(struct text *text, hwloc_topology_t topology)
{
    char list[WARNING_CAPACITY / 2];
    hwloc_bitmap_list_snprintf(list, sizeof list, hwloc_topology_get_allowed_cpuset(topology));
    text_add(text, "the machine's usable CPUs are %s", list);
}

/* Like the kernel, it drops the CPUs that are absent or forbidden, unless that leaves none. */
static cohort_status read_cpus(struct plan *plan, int rank, const char *list)
{
    hwloc_const_cpuset_t usable = hwloc_topology_get_allowed_cpuset(plan->topology);
    hwloc_cpuset_t cpus = plan->cpus[rank] = hwloc_bitmap_alloc();
    if (!cpus)
        return FAIL(COHORT_ERR_MEMORY, "no memory for --cpus \"%s\"", list);
    if (!parse_cpus(list, cpus))
        return FAIL(COHORT_ERR_ARGUMENT, "--cpus \"%s\" is not a list of CPUs, such as 0-3,8",
                    list);
    plan->trimmed[rank] = !hwloc_bitmap_isincluded(cpus, usable);
    hwloc_bitmap_and(cpus, cpus, usable);
    hwloc_bitmap_or(plan->all_cpus, plan->all_cpus, cpus);
    if (!hwloc_bitmap_iszero(cpus))
        return COHORT_OK;
    char buffer[WARNING_CAPACITY];
    struct text text = TEXT_OVER(buffer);
    add_usable_cpus(&text, plan->topology);
    return FAIL(COHORT_ERR_ARGUMENT, "--cpus \"%s\" has no CPU to run on: %s", list, buffer);
}

static int compare_text(const void *a, const void *b)
{
    return strcmp(a, b);
}

/* In bus order, as CUDA numbers GPUs of one model. NVSwitches have the vendor but not the class. */
static void find_gpus(struct plan *plan)
{
    hwloc_obj_t device = NULL;
    while (plan->gpu_count < MAX_GPUS && (device = hwloc_get_next_pcidev(plan->topology, device))) {
        const struct hwloc_pcidev_attr_s *pci = &device->attr->pcidev;
        if (pci->vendor_id != NVIDIA || pci->class_id >> 8 != DISPLAY_CLASS)
            continue;
        struct text text = text_over(plan->bus_ids[plan->gpu_count++], BUS_ID_CAPACITY);
        text_add(&text, "%04x:%02x:%02x.%x", pci->domain, pci->bus, pci->dev, pci->func);
    }
    qsort(plan->bus_ids, (size_t)plan->gpu_count, sizeof *plan->bus_ids, compare_text);
}

static cohort_status choose_gpus(struct plan *plan, int size)
{
    find_gpus(plan);
    const char *bus_ids[MAX_GPUS];
    for (int gpu = 0; gpu < plan->gpu_count; gpu++)
        bus_ids[gpu] = plan->bus_ids[gpu];
    const struct map_node node = {plan->topology, bus_ids, plan->gpu_count, size};
    return plan->gpu_count > 0 ? map_together(&node, plan->cpus, plan->choices) : COHORT_OK;
}

static void fill_row(struct row *row, const struct plan *plan, int rank, int size)
{
    *row = (struct row){.rank = rank,
                        .local_rank = rank,
                        .device = plan->gpu_count > 0 ? plan->choices[rank] : -1,
                        .oversubscribed = size > hwloc_bitmap_weight(plan->all_cpus)};
    const char *host = hwloc_obj_get_info_by_name(hwloc_get_root_obj(plan->topology), "HostName");
    snprintf(row->node, sizeof row->node, "%s", host ? host : "");
    snprintf(row->host_route, sizeof row->host_route, "%s", size > 1 ? "shm" : "mpi");
    memcpy(row->route, row->host_route, sizeof row->route);
    if (row->device >= 0) {
        memcpy(row->gpu, plan->bus_ids[row->device], sizeof row->gpu);
        snprintf(row->gpu_id, sizeof row->gpu_id, "%d", row->device);
        snprintf(row->route, sizeof row->route, "%s", size > plan->gpu_count ? "staged" : "nccl");
    }
    row_locate(row, plan->topology, plan->cpus[rank]);
}

static cohort_status fill_report(struct report *report, struct plan *plan, const char *const *lists)
{
    bool any_trimmed = false;
    for (int rank = 0; rank < report->size; rank++) {
        TRY(read_cpus(plan, rank, lists[rank]));
        any_trimmed |= plan->trimmed[rank];
    }
    TRY(choose_gpus(plan, report->size));
    for (int rank = 0; rank < report->size; rank++)
        fill_row(&report->rows[rank], plan, rank, report->size);
    if (any_trimmed) {
        struct text text = text_over(report->warnings[report->warning_count++], WARNING_CAPACITY);
        text_add_ranks(&text, plan->trimmed, report->size);
        text_add(&text, ": part of --cpus is left out, since ");
        add_usable_cpus(&text, plan->topology);
    }
    return COHORT_OK;
}

cohort_status report_plan(struct report *report, const char *path, const char *const *lists,
                          int size)
{
    if (access(path, R_OK) != 0)
        return FAIL(COHORT_ERR_ARGUMENT, "cannot read the topology \"%s\": %s", path,
                    strerror(errno));
    struct plan plan = {.topology = topology_load(path, true)};
    if (!plan.topology)
        return FAIL(COHORT_ERR_ARGUMENT,
                    "\"%s\" is not a topology that hwloc " HWLOC_VERSION
                    " can read; record one with: lstopo machine.xml",
                    path);
    report->size = size;
    report->rows = calloc((size_t)size, sizeof *report->rows);
    plan.cpus = calloc((size_t)size, sizeof(hwloc_cpuset_t));
    plan.choices = calloc((size_t)size, sizeof *plan.choices);
    plan.trimmed = calloc((size_t)size, sizeof *plan.trimmed);
    plan.all_cpus = hwloc_bitmap_alloc();
    cohort_status status = COHORT_OK;
    if (report->rows && plan.cpus && plan.choices && plan.trimmed && plan.all_cpus)
        status = fill_report(report, &plan, lists);
    else
        status = FAIL(COHORT_ERR_MEMORY, "no memory to plan %d ranks", size);
    for (int rank = 0; plan.cpus && rank < size; rank++)
        hwloc_bitmap_free(plan.cpus[rank]);
    hwloc_bitmap_free(plan.all_cpus);
    free(plan.cpus);
    free(plan.choices);
    free(plan.trimmed);
    hwloc_topology_destroy(plan.topology);
    return status;
}
