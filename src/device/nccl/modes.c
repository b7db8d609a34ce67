/* How a communicator works with the process's others: whether their calls overlap, and whether they
 * share resources. NCCL's variables override what cohort asks for. */
#include "device/nccl/start.h"

enum { IMPLICIT_ORDER_VERSION = 22600 };
static const char implicit_order[] = "NCCL_LAUNCH_ORDER_IMPLICIT";

static _Atomic bool has_started;

/* As NCCL reads it. */
static bool is_on(const char *variable, bool otherwise)
{
    const char *value = getenv(variable);
    char *end = NULL;
    const long number = value ? strtol(value, &end, 0) : 0;
    return end == value ? otherwise : number != 0;
}

void nccl_ask_for_overlap(void)
{
    if (!has_started)
        setenv(implicit_order, "1", 0);
}

/* NCCL then keeps the order in which kernels start, which is enough against deadlock. */
static bool may_overlap(const struct settings *settings)
{
    return settings->nccl_overlap != NCCL_OVERLAP_OFF && nccl.version >= IMPLICIT_ORDER_VERSION &&
           is_on(implicit_order, false);
}

/* Communicators that share resources:
 * - are aborted together, so a failure must be the end of the job;
 * - run their kernels one after another, and must not be used from several threads at once;
 * - use the same connections, so calls in the wrong order may mix their data instead of hanging. */
static bool is_safe_to_share(const struct settings *settings)
{
    int level = MPI_THREAD_SINGLE;
    PMPI_Query_thread(&level);
    return settings->errors == ERRORS_ABORT && !may_overlap(settings) &&
           level != MPI_THREAD_MULTIPLE && settings->check != CHECK_ALL;
}

cohort_status nccl_agree_on_sharing(const struct nccl_site *site, bool *may_share)
{
    int is_safe = is_safe_to_share(site->settings);
    TRY_MPI(MPI_Allreduce, MPI_IN_PLACE, &is_safe, 1, MPI_INT, MPI_MIN, site->comm);
    *may_share = is_safe;
    return COHORT_OK;
}

ncclConfig_t nccl_config(const struct nccl_route *route)
{
    has_started = true;
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.splitShare = route->may_share;
#if NCCL_VERSION_CODE >= 22700
    config.commName = route->name;
#endif
    return config;
}

/* Not earlier, since NCCL adds the settings of its nccl.conf to the environment as it starts. */
cohort_status nccl_read_modes(struct nccl_route *route)
{
    const bool overlaps = may_overlap(route->site.settings);
    route->is_nonblocking = !is_on("NCCL_COMM_BLOCKING", true);
    if (!route->order)
        route->order = overlaps ? &route->own_order : &launches.order;

    int splits = SPLITS_ARE_APART;
    if (is_on("NCCL_COMM_SPLIT_SHARE_RESOURCES", route->may_share))
        splits = route->may_share && !overlaps ? SPLITS_SHARE : SPLITS_WOULD_SHARE_UNSAFELY;
    TRY_MPI(MPI_Allreduce, MPI_IN_PLACE, &splits, 1, MPI_INT, MPI_MAX, route->site.comm);
    route->splits = (enum splits)splits;
    return COHORT_OK;
}
