/* A rank that cannot ask the others infers the launcher's pattern from its own cores. A pattern has
 * one seat, a run of cores, for each rank. Every rank maps the whole pattern onto the GPUs and
 * takes its own seat's, so ranks that infer the same pattern cannot clash. */
#include "place/map.h"

#include <stdlib.h>
#include <string.h>

struct span {
    int first, count; /* of the allowed cores, in hwloc's order */
};

struct seat {
    struct span cores;
    int gpu; /* -1 until it is mapped */
};

struct machine {
    const struct map_node *node;
    hwloc_obj_t *cores;
    struct span *packages;
    int core_count, package_count;
    /* In bus order, which holds even where each rank lists the GPUs in an order of its own. */
    const char **bus_ids;
    hwloc_obj_t *homes;
};

static bool same_span(struct span a, struct span b)
{
    return a.first == b.first && a.count == b.count;
}

static int divide_up(int a, int b)
{
    return (a + b - 1) / b;
}

static int compare_bus_ids(const void *a, const void *b)
{
    const char *const *left = a;
    const char *const *right = b;
    return strcmp(*left, *right);
}

static bool survey(struct machine *machine, const struct map_node *node)
{
    hwloc_topology_t topology = node->topology;
    const int depth = hwloc_get_type_or_below_depth(topology, HWLOC_OBJ_CORE);
    const size_t max_cores = hwloc_get_nbobjs_by_depth(topology, depth);
    const size_t gpus = (size_t)node->gpu_count;
    *machine = (struct machine){.node = node,
                                .cores = calloc(max_cores, sizeof(hwloc_obj_t)),
                                .packages = calloc(max_cores, sizeof *machine->packages),
                                .bus_ids = calloc(gpus, sizeof *machine->bus_ids),
                                .homes = calloc(gpus, sizeof(hwloc_obj_t))};
    if (!machine->cores || !machine->packages || !machine->bus_ids || !machine->homes)
        return false;

    memcpy(machine->bus_ids, node->bus_ids, gpus * sizeof *machine->bus_ids);
    qsort(machine->bus_ids, gpus, sizeof *machine->bus_ids, compare_bus_ids);
    for (size_t gpu = 0; gpu < gpus; gpu++)
        machine->homes[gpu] = topology_gpu_home(topology, machine->bus_ids[gpu]);

    int previous = 0;
    for (hwloc_obj_t core = NULL; (core = hwloc_get_next_obj_by_depth(topology, depth, core));) {
        if (!hwloc_bitmap_intersects(core->cpuset, hwloc_topology_get_allowed_cpuset(topology)))
            continue;
        const int package = topology_package(topology, core->cpuset);
        if (machine->package_count == 0 || package != previous)
            machine->packages[machine->package_count++].first = machine->core_count;
        previous = package;
        machine->packages[machine->package_count - 1].count++;
        machine->cores[machine->core_count++] = core;
    }
    return machine->package_count > 0;
}

static bool place_matters(const struct machine *machine)
{
    for (int gpu = 1; gpu < machine->node->gpu_count; gpu++)
        if (machine->homes[gpu] != machine->homes[0])
            return true;
    return false;
}

/* Empty unless `cpus` are a run of cores. One thread of a core says too little to go by. */
static struct span span_of(const struct machine *machine, hwloc_const_cpuset_t cpus)
{
    struct span span = {0, 0};
    for (int core = 0; core < machine->core_count; core++) {
        hwloc_const_cpuset_t threads = machine->cores[core]->cpuset;
        if (!hwloc_bitmap_intersects(threads, cpus))
            continue;
        if (span.count == 0)
            span.first = core;
        if (span.first + span.count++ != core ||
            hwloc_bitmap_weight(cpus) < hwloc_bitmap_weight(threads))
            return (struct span){0, 0};
    }
    return span;
}

static struct map_rank describe(const struct machine *machine, const struct seat *seat,
                                hwloc_cpuset_t scratch, struct map_option *options)
{
    if (seat->gpu >= 0) {
        options[0] = (struct map_option){.gpu = seat->gpu};
        return (struct map_rank){options, 1, .wish = -1};
    }
    hwloc_bitmap_zero(scratch);
    for (int i = 0; i < seat->cores.count; i++)
        hwloc_bitmap_or(scratch, scratch,
                        machine->cores[(seat->cores.first + i) % machine->core_count]->cpuset);
    const struct map_node *node = machine->node;
    for (int gpu = 0; gpu < node->gpu_count; gpu++)
        options[gpu] = (struct map_option){
            gpu, topology_distance(node->topology, scratch, machine->homes[gpu])};
    return (struct map_rank){options, node->gpu_count, .wish = -1};
}

/* Gives a GPU to each seat that has none. Short of memory, it leaves them so. */
static void map_seats(const struct machine *machine, struct seat *seats, int count)
{
    const size_t gpus = (size_t)machine->node->gpu_count;
    struct map_rank *ranks = calloc((size_t)count, sizeof *ranks);
    struct map_option *options = calloc((size_t)count * gpus, sizeof *options);
    hwloc_cpuset_t scratch = hwloc_bitmap_alloc();
    if (ranks && options && scratch) {
        for (int i = 0; i < count; i++)
            ranks[i] = describe(machine, &seats[i], scratch, options + (size_t)i * gpus);
        if (map_ranks(ranks, count, (int)gpus) == COHORT_OK)
            for (int i = 0; i < count; i++)
                seats[i].gpu = ranks[i].options[ranks[i].choice].gpu;
    }
    hwloc_bitmap_free(scratch);
    free(options);
    free(ranks);
}

/* A rank's place among the `each` ranks of its cell, whether the launcher fills one cell after
 * another or deals ranks round them. rank % each would do for the first. Turning it by one at every
 * common multiple of `each` and `cells` makes it do for both. */
static int place_in_cell(int rank, int cell, int cells, int each)
{
    int period = each;
    while (period % cells != 0)
        period += each;
    return (rank + rank / period + each - cell * each / period % each) % each;
}

/* The ranks fill the machine, in cells of one or more ranks: packages, or else runs like `own`. */
static int gpu_in_cells(const struct machine *machine, int rank, struct span own, int package)
{
    const int size = machine->node->rank_count;
    const int cells = package >= 0 ? machine->package_count : machine->core_count / own.count;
    const int cell = package >= 0 ? package : own.first / own.count;
    const int each = divide_up(size, cells);
    /* If several seats are spare, which they are is unknown, so each needs a GPU of its own. */
    const int count = cells * each - size > 1 ? cells * each : size;
    if (count > size && count > machine->node->gpu_count)
        return -1;
    struct seat *seats = calloc((size_t)count, sizeof *seats);
    if (!seats)
        return -1;
    for (int i = 0; i < count; i++) {
        const struct span run = {i / each * own.count, own.count};
        seats[i] = (struct seat){package >= 0 ? machine->packages[i / each] : run, -1};
    }
    map_seats(machine, seats, count);
    const int gpu = seats[(cell * each + place_in_cell(rank, cell, cells, each)) % count].gpu;
    free(seats);
    return gpu;
}

/* Ways to give each rank cores of its own, while others stay idle. */
enum pattern {
    SPREAD, /* evenly over the machine */
    FILLED, /* an equal share of the ranks from each package's first core on */
    PACKED, /* from the machine's first core on */
    DEALT,  /* round the packages, from their first cores on */
    PATTERN_COUNT
};

static struct span seat_in(const struct machine *machine, enum pattern pattern, int rank, int width)
{
    const int size = machine->node->rank_count;
    const int packages = machine->package_count;
    const int each = divide_up(size, packages);
    const int first[PATTERN_COUNT] = {
        [SPREAD] = rank * machine->core_count / size,
        [FILLED] = machine->packages[rank / each].first + rank % each * width,
        [PACKED] = rank * width,
        [DEALT] = machine->packages[rank % packages].first + rank / packages * width,
    };
    return (struct span){first[pattern], width};
}

/* The one pattern that puts `rank` on `cores`. If none or several do, SPREAD. */
static enum pattern pattern_of(const struct machine *machine, int rank, struct span cores)
{
    enum pattern found = SPREAD;
    int matches = 0;
    for (enum pattern pattern = SPREAD; pattern < PATTERN_COUNT && cores.count > 0; pattern++)
        if (same_span(seat_in(machine, pattern, rank, cores.count), cores)) {
            found = pattern;
            matches++;
        }
    return matches == 1 ? found : SPREAD;
}

/* A rank that cannot tell the pattern takes the GPU that its number has in SPREAD, and the ranks
 * that can tell leave that GPU to it. FILLED is so like SPREAD that it needs no map of its own. */
static int gpu_on_own_cores(const struct machine *machine, int rank, struct span own)
{
    const int size = machine->node->rank_count;
    const int width = own.count > 0 ? own.count : 1;
    struct seat *seats = calloc((size_t)size, sizeof *seats);
    if (!seats)
        return -1;
    for (int i = 0; i < size; i++)
        seats[i] = (struct seat){seat_in(machine, SPREAD, i, width), -1};
    map_seats(machine, seats, size);

    const enum pattern pattern = pattern_of(machine, rank, own);
    if (pattern == PACKED || pattern == DEALT) {
        for (int i = 0; i < size; i++) {
            const struct span cores = seat_in(machine, pattern, i, width);
            if (pattern_of(machine, i, cores) == pattern)
                seats[i] = (struct seat){cores, -1};
        }
        map_seats(machine, seats, size);
    }
    const int gpu = seats[rank].gpu;
    free(seats);
    return gpu;
}

/* An index into machine->bus_ids, or -1 if the ranks should take the GPUs in order. */
static int infer_gpu(const struct machine *machine, int rank, hwloc_const_cpuset_t cpus)
{
    const int size = machine->node->rank_count;
    const struct span own = span_of(machine, cpus);
    if (own.count == machine->core_count || !place_matters(machine))
        return -1;
    if (own.count == 0)
        return gpu_on_own_cores(machine, rank, own);
    /* A rank outside the package of its own number may well share it with another. */
    for (int package = 0; package < machine->package_count; package++)
        if (same_span(machine->packages[package], own))
            return gpu_in_cells(machine, rank, own,
                                size <= machine->package_count ? rank : package);
    if (own.count * size < machine->core_count)
        return gpu_on_own_cores(machine, rank, own);
    if (machine->core_count % own.count == 0 && own.first % own.count == 0)
        return gpu_in_cells(machine, rank, own, -1);
    return -1;
}

static int nearest_gpu(const struct map_node *node, hwloc_const_cpuset_t cpus)
{
    int nearest = 0;
    int least = 0;
    for (int gpu = 0; gpu < node->gpu_count; gpu++) {
        const int distance = topology_distance(
            node->topology, cpus, topology_gpu_home(node->topology, node->bus_ids[gpu]));
        if (gpu == 0 || distance < least) {
            nearest = gpu;
            least = distance;
        }
    }
    return nearest;
}

int map_alone(const struct map_node *node, int rank, hwloc_const_cpuset_t cpus)
{
    int choice = rank % node->gpu_count;
    if (!node->topology || !cpus || rank >= node->rank_count)
        return choice;
    if (node->rank_count == 1)
        return nearest_gpu(node, cpus);

    struct machine machine;
    const int sorted = survey(&machine, node) ? infer_gpu(&machine, rank, cpus) : -1;
    for (int gpu = 0; sorted >= 0 && gpu < node->gpu_count; gpu++)
        if (node->bus_ids[gpu] == machine.bus_ids[sorted])
            choice = gpu;
    free(machine.cores);
    free(machine.packages);
    free(machine.bus_ids);
    free(machine.homes);
    return choice;
}
