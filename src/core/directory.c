/* What the ranks of an instance know of each other. Each process keeps only the world's layout. The
 * identities lie in a window, once per node. */
#include "core/instance.h"

#include <sys/stat.h>
#include <unistd.h>

/* 0 unless /proc numbers the processes as this one's own namespace does. */
static uint64_t pid_namespace(void)
{
    char link[16] = "";
    struct stat status;
    if (readlink("/proc/self", link, sizeof link - 1) < 0 || strtol(link, NULL, 10) != getpid() ||
        stat("/proc/self/ns/pid", &status) != 0)
        return 0;
    return status.st_ino;
}

static void identify(struct identity *self, const struct placement *placement)
{
    PMPI_Comm_rank(MPI_COMM_WORLD, &self->job_rank);
    gethostname(self->host, sizeof self->host - 1);
    self->pid = getpid();
    self->pid_namespace = pid_namespace();
    self->process =
        hash_words(text_hash(self->host), (uint64_t)self->pid, (uint64_t)self->job_rank, 0);
    self->locality = (struct locality){placement->package, placement->cache};
}

/* `*leader` is this rank, and becomes the lowest on its node. */
static cohort_status place_on_node(struct instance *instance, MPI_Comm comm, int *leader)
{
    MPI_Comm node = MPI_COMM_NULL;
    TRY_MPI(MPI_Comm_split_type, comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    cohort_status status = CALL_MPI(MPI_Bcast, leader, 1, MPI_INT, 0, node);
    if (status == COHORT_OK)
        status = placement_choose(node, &instance->world->settings, &instance->placement);
    PMPI_Comm_free(&node);
    return status;
}

static cohort_status make_layout(struct instance *instance, struct layout *layout, MPI_Comm comm)
{
    PMPI_Comm_rank(comm, &layout->rank);
    PMPI_Comm_size(comm, &layout->size);
    int leader = layout->rank;
    TRY(error_agree(place_on_node(instance, comm, &leader), comm));
    TRY(agree_on_allocation(layout->node_of = allocate((size_t)layout->size, sizeof(int)), comm));
    TRY_MPI(MPI_Allgather, &leader, 1, MPI_INT, layout->node_of, 1, MPI_INT, comm);
    return error_agree(layout_number_nodes(layout, layout->size), comm);
}

/* Each copy of the table has its own ranks' entries, and zeros for the rest. */
static cohort_status merge_copies(void *table, size_t bytes, bool holds_copy, MPI_Comm comm)
{
    MPI_Comm holders = MPI_COMM_NULL;
    TRY_MPI(MPI_Barrier, comm);
    cohort_status status =
        CALL_MPI(MPI_Comm_split, comm, holds_copy ? 0 : MPI_UNDEFINED, 0, &holders);
    if (status == COHORT_OK && holds_copy) {
        status = CALL_MPI(MPI_Allreduce, MPI_IN_PLACE, table, (int)(bytes / sizeof(uint64_t)),
                          MPI_UINT64_T, MPI_BOR, holders);
        PMPI_Comm_free(&holders);
    }
    return error_agree(status, comm);
}

cohort_status directory_make(struct instance *instance)
{
    cohort_group *world = instance->world;
    const struct layout *layout = &world->layout;
    TRY(make_layout(instance, &world->layout, world->control));

    /* Without shared memory each rank keeps a copy. The group will warn of the cause. */
    struct window *window = &instance->directory;
    const size_t bytes = (size_t)layout->size * sizeof(struct identity);
    struct window_site site = group_window_site(world);
    site.keeps_file = true;
    const bool is_shared =
        window_open(window, bytes / (size_t)layout->local_size + 1, site) == COHORT_OK;
    instance->pool = (struct pool){window, layout->local_rank, site.mpi_ranks, .regions = 0};
    if (!is_shared)
        TRY(error_agree(window_open_private(window, bytes), world->control));
    struct identity *table = window_part(window, 0);
    instance->monitor.directory = table;
    identify(&table[layout->rank], &instance->placement);
    return merge_copies(table, bytes, !is_shared || layout->local_rank == 0, world->control);
}
