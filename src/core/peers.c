#include "core/peers.h"

#include "base/log.h"
#include "host/reduce/kernels.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Open MPI yields when it is told to, or else when mpirun knows the node to be oversubscribed. */
static bool mpi_yields(void)
{
    const char *value = getenv("OMPI_MCA_mpi_yield_when_idle");
    if (!value)
        value = getenv("OMPI_MCA_mpi_oversubscribe");
#ifdef OPEN_MPI
    return value && (strcmp(value, "1") == 0 || strcmp(value, "true") == 0);
#else
    return false;
#endif
}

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

static cohort_status describe_self(struct member *self, const struct settings *settings,
                                   MPI_Comm comm)
{
    gethostname(self->host, sizeof self->host - 1);
    self->pid = getpid();
    self->pid_namespace = pid_namespace();
    int job_rank = 0;
    PMPI_Comm_rank(MPI_COMM_WORLD, &job_rank);
    self->process = record_sign(text_hash(self->host), (uint64_t)self->pid, (uint64_t)job_rank, 0);
    self->nccl_host = text_hash(getenv("NCCL_HOSTID"));
    self->mpi_yields = mpi_yields();

    MPI_Comm node = MPI_COMM_NULL;
    PMPI_Comm_rank(comm, &self->node);
    TRY_MPI(MPI_Comm_split_type, comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    cohort_status status = CALL_MPI(MPI_Bcast, &self->node, 1, MPI_INT, 0, node);
    if (status == COHORT_OK)
        status = placement_choose(node, settings, &self->placement);
    PMPI_Comm_free(&node);
    return status;
}

cohort_status members_gather(struct instance *instance, const struct settings *settings,
                             MPI_Comm comm)
{
    int size = 0;
    PMPI_Comm_size(comm, &size);
    struct member self;
    memset(&self, 0, sizeof self);
    cohort_status status = describe_self(&self, settings, comm);
    instance->members = calloc((size_t)size, sizeof self);
    if (status == COHORT_OK && !instance->members)
        status = fail_for_memory((size_t)size * sizeof self);
    TRY(error_agree(status, comm));
    return CALL_MPI(MPI_Allgather, &self, sizeof self, MPI_BYTE, instance->members, sizeof self,
                    MPI_BYTE, comm);
}

static void add_device_route(struct text *text, const cohort_group *world)
{
    int with_gpu = 0;
    for (int rank = 0; rank < world->layout.size; rank++)
        with_gpu += member_of(world, rank)->placement.device >= 0;
    int version = 0;
    if (world->nccl && nccl_load(&version) == COHORT_OK)
        text_add(text, "nccl %d.%d.%d", version / 10000, version / 100 % 100, version % 100);
    else
        text_add(text, world->has_gpus ? "staged" : "none");
    text_add(text, "; %d of %d ranks have a GPU", with_gpu, world->layout.size);
}

void members_summarise(const cohort_group *world)
{
    const struct layout *layout = &world->layout;
    if (layout->rank != 0 || world->settings.log < LOG_INFO)
        return;
    char buffer[ERROR_CAPACITY];
    struct text text = TEXT_OVER(buffer);
    text_add(&text, "version %s, %d rank%s on %d node%s", PACKAGE_VERSION, layout->size,
             layout->size == 1 ? "" : "s", layout->node_count, layout->node_count == 1 ? "" : "s");
    text_add(&text, "\n  host route:   %s, with %s kernels", world->host.uses_shm ? "shm" : "mpi",
             kernel_variant());
    text_add(&text, "\n  device route: ");
    add_device_route(&text, world);
    text_add(&text, "\n  settings:    ");
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        text_add(&text, " %s=", setting_table[i].key);
        settings_add_value(&text, &world->settings, &setting_table[i]);
    }
    log_at(world->settings.log, LOG_INFO, "%s", buffer);
}
