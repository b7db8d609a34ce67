#include "place/placement.h"

#include "base/error.h"
#include "base/log.h"
#include "launch/launcher.h"
#include "place/map.h"

#include <errno.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The device that placement_before_mpi set, until placement_choose takes it over. Its context stays
 * even if the rank then moves, since Open MPI 5 keeps its streams there. */
static _Thread_local int provisional = -1;
/* The device that cohort last gave to an instance, as opposed to one that the program chose. */
static atomic_int last_given = -1;
/* The device of the latest instance, whoever chose it. */
static atomic_int last_taken = -1;

/* What a rank tells the node about one GPU that it may take; all zeros past its last. */
struct offer {
    char bus_id[BUS_ID_CAPACITY], uuid[UUID_CAPACITY];
    bool wished;
    int distance;
};

/* The kernel's own word, even where hwloc reads a recording. */
struct affinity {
    cpu_set_t sets[4];
};

static struct affinity affinity_of(pid_t process)
{
    struct affinity affinity;
    if (sched_getaffinity(process, sizeof affinity, affinity.sets) != 0)
        memset(&affinity, 0xff, sizeof affinity);
    return affinity;
}

/* If so, the launcher's other children may have the very same CPUs, so they show no pattern. */
static bool binding_is_inherited(void)
{
    const struct affinity own = affinity_of(getpid());
    const struct affinity parent = affinity_of(getppid());
    return CPU_EQUAL_S(sizeof own, own.sets, parent.sets);
}

int placement_alone(const struct gpu_list *gpus, int local_rank, int local_size)
{
    if (gpus->count <= 1)
        return gpus->count - 1;
    if (local_rank < 0) {
        local_rank = 0;
        local_size = 1;
    }
    if (local_size != 1 && binding_is_inherited())
        return local_rank % gpus->count;

    const char *bus_ids[MAX_GPUS];
    for (int i = 0; i < gpus->count; i++)
        bus_ids[i] = gpus->at[i].bus_id;
    const struct map_node node = {topology_of_this_node(true), bus_ids, gpus->count, local_size};
    hwloc_cpuset_t cpus = topology_binding(node.topology);
    const int choice = map_alone(&node, local_rank, cpus);
    hwloc_bitmap_free(cpus);
    return choice;
}

static int index_of(const struct gpu_list *gpus, int ordinal)
{
    for (int i = 0; i < gpus->count; i++)
        if (gpus->at[i].ordinal == ordinal)
            return i;
    return -1;
}

/* The device that the rank has already and should not leave, or -1. */
static int device_to_keep(void)
{
    const int chosen = gpus_chosen(), earlier = atomic_load(&last_taken);
    if (chosen < 0)
        return earlier >= 0 && gpus_in_use(earlier) ? earlier : -1;
    /* The context that a move leaves behind would lock the next rank out of an exclusive GPU. */
    return chosen != provisional || gpus_is_exclusive(chosen) ? chosen : -1;
}

/* The GPUs that this rank may take. If it keeps a device that it has, that is the only one. */
static cohort_status list_candidates(const struct settings *settings, int log,
                                     struct gpu_list *gpus, bool *keeps)
{
    const struct gpu_choice *choice = &settings->gpus;
    gpus->count = 0;
    *keeps = false;
    if (choice->mode == GPUS_NONE)
        return COHORT_OK;
    const cohort_status status = gpus_visible(gpus);
    if (status != COHORT_OK && choice->mode == GPUS_LISTED)
        return status;
    if (status != COHORT_OK)
        log_at(log, LOG_WARN, "going on without GPUs: %s", error_text());

    int kept = -1;
    if (gpus->count > 0)
        kept = index_of(gpus, choice->mode == GPUS_CURRENT ? gpus_current() : device_to_keep());
    const struct gpu own = kept >= 0 ? gpus->at[kept] : (struct gpu){.ordinal = -1};
    if (choice->mode == GPUS_LISTED)
        TRY(gpus_select(gpus, choice->list));
    if (kept < 0)
        return COHORT_OK;
    if (index_of(gpus, own.ordinal) < 0) {
        if (own.ordinal == atomic_load(&last_given))
            return COHORT_OK;
        log_at(log, LOG_WARN,
               "keeping GPU %s, which the program chose, in spite of gpus=%s; to let the setting "
               "choose, call cohort_init before the program first uses CUDA",
               own.id, choice->list);
    }
    gpus->at[0] = own;
    gpus->count = 1;
    *keeps = true;
    return COHORT_OK;
}

/* Errors and warnings are left for placement_choose, which meets them again. */
void placement_before_mpi(const struct settings *settings)
{
    const struct launcher launcher = launcher_detect();
    struct gpu_list gpus;
    bool keeps = false;
    if (launcher.local_rank < 0 || list_candidates(settings, LOG_ERROR, &gpus, &keeps) ||
        gpus.count == 0 || keeps)
        return;
    const struct gpu *gpu =
        &gpus.at[placement_alone(&gpus, launcher.local_rank, launcher.local_size)];
    if (gpus_use(gpu->ordinal) == COHORT_OK)
        provisional = gpu->ordinal;
}

/* Whether the launcher put processes on this node that are not in the instance. */
static bool has_outsiders(const struct launcher *launcher, int size)
{
    return launcher->local_size > size || launcher->local_rank >= size;
}

static void make_offers(const struct gpu_list *gpus, int rank, int size, struct offer *offers)
{
    const struct launcher launcher = launcher_detect();
    const bool outsiders = has_outsiders(&launcher, size);
    int wish = index_of(gpus, provisional);
    if (wish < 0)
        wish = outsiders ? placement_alone(gpus, launcher.local_rank, launcher.local_size)
                         : placement_alone(gpus, rank, size);

    /* A nearer GPU than the wish may be an outsider's, so then distance must not count. */
    hwloc_topology_t topology = gpus->count > 1 && !outsiders ? topology_of_this_node(true) : NULL;
    hwloc_cpuset_t cpus = topology_binding(topology);
    for (int i = 0; i < gpus->count; i++) {
        const struct gpu *gpu = &gpus->at[i];
        memcpy(offers[i].bus_id, gpu->bus_id, sizeof gpu->bus_id);
        memcpy(offers[i].uuid, gpu->uuid, sizeof gpu->uuid);
        offers[i].wished = i == wish;
        offers[i].distance =
            topology_distance(topology, cpus, topology_gpu_home(topology, gpu->bus_id));
    }
    hwloc_bitmap_free(cpus);
}

/* The node's offers, `stride` to a rank, and room to map them. */
struct node_offers {
    int size, stride;
    struct offer *offers;
    const struct offer **distinct;
    struct map_option *options;
    struct map_rank *ranks;
};

static bool same_gpu(const struct offer *a, const struct offer *b)
{
    return strcmp(a->bus_id, b->bus_id) == 0 && strcmp(a->uuid, b->uuid) == 0;
}

static cohort_status map_offers(const struct node_offers *node)
{
    int gpu_count = 0;
    for (int rank = 0; rank < node->size; rank++) {
        const struct offer *offers = node->offers + (size_t)rank * (size_t)node->stride;
        struct map_option *options = node->options + (offers - node->offers);
        struct map_rank *entry = &node->ranks[rank];
        *entry = (struct map_rank){options, .wish = -1};
        for (int i = 0; i < node->stride && offers[i].bus_id[0]; i++) {
            int gpu = 0;
            while (gpu < gpu_count && !same_gpu(node->distinct[gpu], &offers[i]))
                gpu++;
            if (gpu == gpu_count)
                node->distinct[gpu_count++] = &offers[i];
            options[entry->option_count++] = (struct map_option){gpu, offers[i].distance};
            entry->wish = offers[i].wished ? i : entry->wish;
        }
    }
    return map_ranks(node->ranks, node->size, gpu_count);
}

/* Collective. `*choice` becomes an index into `gpus`, or -1. */
static cohort_status share_out(MPI_Comm comm, const struct gpu_list *gpus, int *choice)
{
    struct node_offers node = {0};
    int rank = 0;
    PMPI_Comm_rank(comm, &rank);
    PMPI_Comm_size(comm, &node.size);
    *choice = -1;
    TRY_MPI(MPI_Allreduce, &gpus->count, &node.stride, 1, MPI_INT, MPI_MAX, comm);
    if (node.stride == 0)
        return COHORT_OK;

    const size_t max_offers = (size_t)node.size * (size_t)node.stride;
    node.offers = calloc(max_offers, sizeof *node.offers);
    node.distinct = calloc(max_offers, sizeof(const struct offer *));
    node.options = calloc(max_offers, sizeof *node.options);
    node.ranks = calloc((size_t)node.size, sizeof *node.ranks);
    const bool ready = node.offers && node.distinct && node.options && node.ranks;
    cohort_status status = error_agree(
        ready ? COHORT_OK : FAIL(COHORT_ERR_MEMORY, "no memory to list the node's GPUs"), comm);
    if (ready && status == COHORT_OK) {
        make_offers(gpus, rank, node.size, node.offers + (size_t)rank * (size_t)node.stride);
        status = CALL_MPI(MPI_Allgather, MPI_IN_PLACE, 0, MPI_BYTE, node.offers,
                          node.stride * (int)sizeof *node.offers, MPI_BYTE, comm);
        if (status == COHORT_OK)
            status = map_offers(&node);
        if (status == COHORT_OK)
            *choice = node.ranks[rank].choice;
    }
    free(node.offers);
    free(node.distinct);
    free(node.options);
    free(node.ranks);
    return status;
}

static void bind_near(const struct gpu *gpu, int log)
{
    hwloc_topology_t topology = topology_of_this_node(true);
    hwloc_obj_t home = topology_gpu_home(topology, gpu->bus_id);
    hwloc_cpuset_t cpus = topology_binding(topology);
    const char *problem = NULL;
    if (!home || !cpus)
        problem = "hwloc does not know where that GPU is";
    else if (!hwloc_bitmap_intersects(cpus, home->cpuset))
        problem = "none of the rank's cores is near that GPU; change the launcher's binding";
    else if (!hwloc_bitmap_isincluded(cpus, home->cpuset) &&
             (hwloc_bitmap_and(cpus, cpus, home->cpuset) != 0 ||
              hwloc_set_cpubind(topology, cpus, HWLOC_CPUBIND_PROCESS) != 0))
        problem = strerror(errno);
    if (problem)
        log_at(log, LOG_WARN,
               "bind=gpu cannot bind this rank near GPU %s (%s), so its binding is unchanged: %s",
               gpu->id, gpu->bus_id, problem);
    hwloc_bitmap_free(cpus);
}

bool placement_is_far(const char *bus_id)
{
    hwloc_topology_t topology = topology_of_this_node(true);
    hwloc_cpuset_t cpus = topology_binding(topology);
    const int distance = topology_distance(topology, cpus, topology_gpu_home(topology, bus_id));
    hwloc_bitmap_free(cpus);
    return distance >= DISTANCE_FAR;
}

/* `gpu` is NULL for a rank that gets none. */
static cohort_status take(const struct gpu *gpu, bool keeps, const struct settings *settings,
                          struct placement *placement)
{
    const bool is_programs = keeps && gpu && gpu->ordinal != provisional;
    provisional = -1;
    if (!gpu)
        return COHORT_OK;
    if (settings->gpus.mode != GPUS_CURRENT)
        TRY(gpus_use(gpu->ordinal));
    if (!is_programs)
        atomic_store(&last_given, gpu->ordinal);
    atomic_store(&last_taken, gpu->ordinal);
    placement->device = gpu->ordinal;
    memcpy(placement->bus_id, gpu->bus_id, sizeof placement->bus_id);
    if (settings->bind == BIND_GPU)
        bind_near(gpu, settings->log);
    return COHORT_OK;
}

/* Collective, and the same on every rank. */
static cohort_status find_oversubscription(MPI_Comm node, bool *oversubscribed)
{
    int size = 0;
    PMPI_Comm_size(node, &size);
    struct {
        struct affinity cpus;
        unsigned long by_outsiders;
    } all = {affinity_of(getpid()), false};
    const int processes = launcher_detect().local_size;
    if (processes > size)
        all.by_outsiders =
            processes > (binding_is_inherited() ? CPU_COUNT_S(sizeof all.cpus, all.cpus.sets)
                                                : sysconf(_SC_NPROCESSORS_ONLN));
    TRY_MPI(MPI_Allreduce, MPI_IN_PLACE, &all, sizeof all, MPI_BYTE, MPI_BOR, node);
    *oversubscribed = all.by_outsiders || size > CPU_COUNT_S(sizeof all.cpus, all.cpus.sets);
    return COHORT_OK;
}

cohort_status placement_choose(MPI_Comm node, const struct settings *settings,
                               struct placement *placement)
{
    *placement = (struct placement){.device = -1};
    struct gpu_list gpus;
    bool keeps = false;
    const cohort_status listed = list_candidates(settings, settings->log, &gpus, &keeps);
    if (listed != COHORT_OK)
        gpus.count = 0;

    int choice = -1;
    const cohort_status shared = share_out(node, &gpus, &choice);
    const cohort_status taken =
        take(choice >= 0 ? &gpus.at[choice] : NULL, keeps, settings, placement);

    hwloc_topology_t topology = topology_of_this_node(false);
    hwloc_cpuset_t cpus = topology_binding(topology);
    placement->package = topology_package(topology, cpus);
    placement->cache = topology_cache(topology, cpus);
    hwloc_bitmap_free(cpus);
    TRY(find_oversubscription(node, &placement->oversubscribed));
    TRY(shared);
    TRY(listed);
    return taken;
}
