#include "core/group.h"

#include "base/log.h"
#include "core/bracket.h"
#include "dispatch/requests.h"
#include "launch/launcher.h"
#include "staged/staging.h"

#include <string.h>
#include <sys/random.h>
#include <unistd.h>

enum { USUAL_MESSAGES = 128 };

cohort_group *group_create(struct instance *instance, const struct settings *settings)
{
    cohort_group *group = calloc(1, sizeof *group);
    if (!group) {
        fail_for_memory(sizeof *group);
        return NULL;
    }
    group->instance = instance;
    group->settings = *settings;
    group->collectives = group->control = group->user = MPI_COMM_NULL;
    group->waiter.comm = MPI_COMM_NULL;
    group->waiter.peer = -1;
    group->waiter.inspect = bracket_inspect;
    group->waiter.context = group;
    group_use_settings(group);
    watchdog_add(group);
    return group;
}

void group_use_settings(cohort_group *group)
{
    const struct settings *settings = &group->settings;
    group->is_observed = settings->stats || settings->log == LOG_DEBUG;
    atomic_store(&group->watch.timeout, settings->timeout);
    atomic_store(&group->watch.warn_after, settings->log >= LOG_WARN ? settings->warn_after : 0);
}

void group_announce(const cohort_group *group, enum fallback fallback, const char *format, ...)
{
    if (atomic_fetch_or(&group->instance->announced, fallback) & fallback || group->layout.rank > 0)
        return;
    char buffer[ERROR_CAPACITY];
    struct text text = TEXT_OVER(buffer);
    va_list arguments;
    va_start(arguments, format);
    text_add_list(&text, format, arguments);
    va_end(arguments);
    log_at(group->settings.log, LOG_WARN, "group \"%s\" %s", group->settings.name, buffer);
}

/* ---- Who is in it ---- */

static cohort_status allocate(cohort_group *group, size_t size)
{
    group->world_ranks = calloc(size, sizeof *group->world_ranks);
    group->packed_offsets = calloc(2 * size, sizeof *group->packed_offsets);
    group->stats = group->settings.stats ? calloc(1, sizeof *group->stats) : NULL;
    if (!group->world_ranks || !group->packed_offsets || (group->settings.stats && !group->stats))
        return fail_for_memory(2 * size * sizeof(size_t));
    TRY(roll_call_open(&group->roll_call, size));
    return buffer_reserve(&group->device_messages.memory, USUAL_MESSAGES * sizeof(struct transfer));
}

static cohort_status make_layout(cohort_group *group, int rank, int size)
{
    int *nodes = calloc((size_t)size, sizeof *nodes);
    if (!nodes)
        return fail_for_memory((size_t)size * sizeof *nodes);
    int limit = 0;
    for (int r = 0; r < size; r++) {
        nodes[r] = member_of(group, r)->node;
        limit = nodes[r] < limit ? limit : nodes[r] + 1;
    }
    const cohort_status status = layout_make(&group->layout, rank, size, nodes, limit);
    free(nodes);
    return status;
}

static void free_comm(MPI_Comm *comm)
{
    if (*comm != MPI_COMM_NULL)
        PMPI_Comm_free(comm);
}

void group_give_user_comm(cohort_group *group, MPI_Comm comm, MPI_Comm like)
{
    free_comm(&group->user);
    group->user = comm;
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    PMPI_Comm_get_errhandler(like, &handler);
    PMPI_Comm_set_errhandler(comm, handler);
    PMPI_Errhandler_free(&handler);
}

static cohort_status make_communicators(cohort_group *group, struct comm_source source,
                                        MPI_Comm like)
{
    MPI_Comm user = MPI_COMM_NULL;
    TRY(own_comm_copy(source, group->control, &group->collectives));
    TRY(own_comm_copy(source, group->control, &user));
    group_give_user_comm(group, user, like);
    return COHORT_OK;
}

/* A Lamport clock, with the rank in the job to break ties. */
static cohort_status agree_on_key(cohort_group *group)
{
    enum { RANK_BITS = 24 };
    static _Atomic uint64_t clock;
    int job_rank = 0;
    PMPI_Comm_rank(MPI_COMM_WORLD, &job_rank);
    const uint64_t own = ++clock << RANK_BITS | (uint64_t)job_rank;
    TRY_MPI(MPI_Allreduce, &own, &group->key, 1, MPI_INT64_T, MPI_MAX, group->control);
    const uint64_t time = group->key >> RANK_BITS;
    for (uint64_t seen = clock; seen < time && !atomic_compare_exchange_weak(&clock, &seen, time);)
        continue;
    return COHORT_OK;
}

static cohort_status meet(cohort_group *group, struct comm_source source, MPI_Comm like,
                          int world_rank)
{
    int rank = 0;
    int size = 0;
    PMPI_Comm_rank(group->control, &rank);
    PMPI_Comm_size(group->control, &size);
    TRY(settings_compare(&group->settings, group->control));
    TRY(agree_on_key(group));
    cohort_status status = make_communicators(group, source, like);
    if (status != COHORT_OK)
        error_set("%s; MPI may have run out of communicators", error_text());
    TRY(error_agree(status == COHORT_OK ? allocate(group, (size_t)size) : status, group->control));
    TRY_MPI(MPI_Allgather, &world_rank, 1, MPI_INT, group->world_ranks, 1, MPI_INT, group->control);
    return error_agree(make_layout(group, rank, size), group->control);
}

/* ---- The host routes ---- */

static cohort_status find_window_site(const cohort_group *group, struct window_site *site)
{
    const int launched = launcher_detect().local_size;
    const int joined = group->instance->world->layout.local_size;
    *site = (struct window_site){.layout = &group->layout,
                                 .comm = group->control,
                                 .mpi_ranks = launched > joined ? launched : joined};
    if (getrandom(&site->key, sizeof site->key, GRND_NONBLOCK) < 0)
        site->key = record_sign((uint64_t)getpid(), (uint64_t)(1e9 * clock_seconds()), 0, 0);
    return CALL_MPI(MPI_Bcast, &site->key, 1, MPI_UINT64_T, 0, group->control);
}

static cohort_status add_shm(cohort_group *group, struct window_site site,
                             struct comm_source source)
{
    const struct layout *layout = &group->layout;
    site.key = ~site.key; /* the recorder's name may not be gone yet */
    struct locality *localities = calloc((size_t)layout->local_size, sizeof *localities);
    cohort_status status = error_agree(
        localities ? COHORT_OK : fail_for_memory((size_t)layout->local_size), group->control);
    for (int local = 0; localities && local < layout->local_size; local++) {
        const struct placement *at = &member_of(group, layout->local_ranks[local])->placement;
        localities[local] = (struct locality){at->package, at->cache};
    }
    if (status == COHORT_OK)
        status = host_add_shm(&group->host, site, localities, source);
    free(localities);
    return status;
}

static cohort_status open_host_routes(cohort_group *group, struct comm_source source)
{
    const struct layout *layout = &group->layout;
    bool must_poll = false;
    bool any_oversubscribed = false;
    bool any_gpu = false;
    for (int rank = 0; rank < layout->size; rank++) {
        const struct member *member = member_of(group, rank);
        any_oversubscribed =
            any_oversubscribed || member->placement.oversubscribed || member->mpi_yields;
        any_gpu = any_gpu || member->placement.device >= 0;
        must_poll = must_poll || (member->placement.oversubscribed && !member->mpi_yields);
    }
    const struct member *self = member_of(group, layout->rank);
    group->waiter.comm = group->control;
    group->waiter.oversubscribed = self->placement.oversubscribed || self->mpi_yields;
    group->waiter.mpi_yields = self->mpi_yields;
    /* Under the layer, a rank knows only of the GPUs that its own groups have used. */
    group->waiter.flushes = any_gpu && layout->node_count > 1 && !group->instance->is_drop_in;
    host_open(&group->host, group->collectives, layout, must_poll, &group->waiter);
    group->host.is_oversubscribed = any_oversubscribed;

    struct window_site site;
    TRY(find_window_site(group, &site));
    if (recorder_open(&group->recorder, site) != COHORT_OK) {
        TRY(error_agree(group->recorder.own ? COHORT_OK : COHORT_ERR_MEMORY, group->control));
        group_announce(group, FALLBACK_NO_WINDOW,
                       "falls back to the mpi route, and cannot name late or odd ranks: %s",
                       error_text());
    } else if (group->settings.shm && layout->node_count < layout->size &&
               add_shm(group, site, source) != COHORT_OK) {
        group_announce(group, FALLBACK_NO_WINDOW, "falls back to the mpi route: %s", error_text());
    }
    return COHORT_OK;
}

/* ---- The device routes ---- */

static bool share_a_gpu(const struct member *a, const struct member *b)
{
    return a->nccl_host == b->nccl_host && strcmp(a->placement.bus_id, b->placement.bus_id) == 0;
}

/* NCCL needs a GPU of its own for every rank. All ranks reach the same verdict. */
static cohort_status check_gpu_layout(const cohort_group *group)
{
    const struct layout *layout = &group->layout;
    for (int i = 0; i < layout->size; i++) {
        const int rank = layout->by_node[i];
        const struct member *member = member_of(group, rank);
        if (member->placement.device < 0)
            return FAIL(COHORT_ERR_DEVICE, "rank %d on %s has no GPU", rank, member->host);
        for (int j = layout->node_start[layout->node_of[rank]]; j < i; j++)
            if (share_a_gpu(member, member_of(group, layout->by_node[j])))
                return FAIL(COHORT_ERR_DEVICE, "ranks %d and %d on %s share the GPU %s",
                            layout->by_node[j], rank, member->host, member->placement.bus_id);
    }
    return COHORT_OK;
}

static cohort_status open_nccl(cohort_group *group, int ordinal)
{
    if (group->settings.log == LOG_DEBUG)
        setenv("NCCL_DEBUG", "INFO", 0);
    int previous = -1;
    cohort_status status = error_agree(device_select(group->device, &previous), group->control);
    struct nccl_route *route = NULL;
    if (status == COHORT_OK)
        status = nccl_open(&route, ordinal, group->control, &group->waiter);
    watchdog_pause();
    group->nccl = route;
    watchdog_resume();
    group->takes_any_stream = group->nccl && nccl_takes_any_stream(group->nccl);
    device_restore(previous);
    return status;
}

cohort_status group_open_nccl(cohort_group *group)
{
    enum fallback fallback = FALLBACK_GPU_LAYOUT;
    cohort_status status = check_gpu_layout(group);
    if (status == COHORT_OK) {
        fallback = FALLBACK_NCCL_FAILED;
        status = open_nccl(group, member_of(group, group->layout.rank)->placement.device);
    }
    if (status != COHORT_OK && group->settings.backend == BACKEND_NCCL)
        return FAIL(status, "backend=nccl, but NCCL cannot serve: %s", error_text());
    if (status != COHORT_OK)
        group_announce(group, fallback,
                       "will have its device buffers staged through the host, "
                       "without NCCL: %s",
                       error_text());
    return COHORT_OK;
}

static cohort_status open_device_routes(cohort_group *group)
{
    const struct settings *settings = &group->settings;
    if (settings->memory == MEMORY_HOST)
        return COHORT_OK;
    for (int rank = 0; rank < group->layout.size; rank++)
        group->has_gpus = group->has_gpus || member_of(group, rank)->placement.device >= 0;
    if (!group->has_gpus && settings->backend != BACKEND_NCCL)
        return COHORT_OK;
    const int ordinal = member_of(group, group->layout.rank)->placement.device;
    TRY(error_agree(staging_open(group, ordinal), group->control));
    return settings->backend == BACKEND_MPI ? COHORT_OK : group_open_nccl(group);
}

cohort_status group_open(cohort_group *group, MPI_Comm control, struct comm_source source,
                         MPI_Comm like, int world_rank)
{
    group->control = control;
    group->is_open = true;
    TRY(meet(group, source, like, world_rank));
    TRY(open_host_routes(group, source));
    group->presence = &group->instance->world->recorder.own->presence;
    group->must_audit = group->settings.check == CHECK_ALL;
    watch_show_ranks(group, true);
    return open_device_routes(group);
}

void group_enlist(cohort_group *group)
{
    struct instance *instance = group->instance;
    pthread_mutex_lock(&instance->lock);
    cohort_group **link = &instance->newest;
    while (*link && (*link)->key > group->key)
        link = &(*link)->older;
    group->older = *link;
    *link = group;
    pthread_mutex_unlock(&instance->lock);
}

/* ---- The end ---- */

static void close_nccl(cohort_group *group)
{
    struct nccl_route *route = watch_take_nccl(group);
    if (!route)
        return;
    if (group->broken)
        nccl_abort(route);
    if (!nccl_close(route) && !group->broken)
        log_at(group->settings.log, LOG_WARN,
               "NCCL did not release group \"%s\"; destroy the CUDA graphs that use it first",
               group->settings.name);
}

void group_close(cohort_group *group)
{
    if (!group->is_open)
        return;
    close_nccl(group);
    watch_show_ranks(group, false);
    requests_close(group);
    staging_close(group);
    host_close(&group->host);
    pending_free(&group->messages);
    audit_free(&group->audit);
    group->waiter.comm = MPI_COMM_NULL;
    free_comm(&group->user);
    free_comm(&group->collectives);
    free_comm(&group->control);
    group->is_open = false;
}

void group_destroy(cohort_group *group)
{
    group_close(group);
    watchdog_remove(group);
    bracket_forget_presence(group); /* a later group may get this address */
    recorder_close(&group->recorder);
    layout_free(&group->layout);
    roll_call_free(&group->roll_call);
    buffer_free(&group->host_messages.memory);
    buffer_free(&group->device_messages.memory);
    buffer_free(&group->lanes);
    free(group->world_ranks);
    free(group->packed_offsets);
    free(group->stats);
    free(group);
}
