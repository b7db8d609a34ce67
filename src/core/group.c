#include "core/group.h"

#include "core/routes.h"
#include "launch/launcher.h"

cohort_group *group_create(struct instance *instance, const struct settings *settings)
{
    cohort_group *group = allocate(1, sizeof *group);
    if (!group)
        return NULL;
    group->instance = instance;
    group->settings = *settings;
    group->collectives = group->control = group->user = group->waiter.comm = MPI_COMM_NULL;
    group->waiter.peer = -1;
    group->device = (struct device_routes){.gpu = -1, .assumed = IN_HOST};
    monitor_init(&group->monitor, &instance->monitor, &group->layout, &group->settings,
                 &group->waiter);
    return group;
}

struct window_site group_window_site(const cohort_group *group)
{
    const int launched = launcher_detect().local_size;
    const int joined = group->instance->world->layout.local_size;
    return (struct window_site){&group->layout, group->control,
                                launched > joined ? launched : joined, .keeps_file = false};
}

void group_give_user_comm(cohort_group *group, MPI_Comm comm, MPI_Comm like)
{
    own_comm_free(&group->user);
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

/* Collective. A sub-group's ranks lie on the nodes where the world has them. */
static cohort_status find_nodes(cohort_group *group)
{
    const struct layout *world = &group->instance->world->layout;
    struct layout *layout = &group->layout;
    PMPI_Comm_rank(group->control, &layout->rank);
    PMPI_Comm_size(group->control, &layout->size);
    layout->world_ranks = allocate((size_t)layout->size, sizeof(int));
    layout->node_of = allocate((size_t)layout->size, sizeof(int));
    TRY(agree_on_allocation(layout->world_ranks ? layout->node_of : NULL, group->control));
    TRY_MPI(MPI_Allgather, &world->rank, 1, MPI_INT, layout->world_ranks, 1, MPI_INT,
            group->control);
    for (int rank = 0; rank < layout->size; rank++)
        layout->node_of[rank] = world->node_of[layout->world_ranks[rank]];
    return COHORT_OK;
}

static cohort_status reserve_scratch(struct scratch *scratch, int size)
{
    enum { USUAL_MESSAGES = 128 };
    const size_t blocks = min_size(2 * (size_t)size, KEPT_ENTRIES);
    TRY(transfers_reserve(&scratch->by_mpi, blocks));
    TRY(transfers_reserve(&scratch->by_device, max_size(blocks, USUAL_MESSAGES)));
    TRY(buffer_reserve(&scratch->offsets, blocks * sizeof(size_t)));
    return pending_reserve(&scratch->in_flight.pending, blocks);
}

/* Collective, but it may fail on some ranks only. */
static cohort_status equip(cohort_group *group, struct comm_source source, MPI_Comm like)
{
    const cohort_group *world = group->instance->world;
    TRY(make_communicators(group, source, like));
    if (group != world)
        TRY(layout_number_nodes(&group->layout, world->layout.node_count));
    return reserve_scratch(&group->scratch, group->layout.size);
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

cohort_status group_open(cohort_group *group, MPI_Comm control, struct comm_source source,
                         MPI_Comm like)
{
    const bool is_world = group == group->instance->world;
    group->control = control;
    group->is_open = true;
    TRY(settings_compare(&group->settings, control));
    TRY(agree_on_key(group));
    if (!is_world)
        TRY(find_nodes(group));
    TRY(error_agree(equip(group, source, like), control));

    bool has_window = false;
    TRY(monitor_open(&group->monitor, group_window_site(group), source, &has_window));
    if (!has_window)
        routes_announce(group, FALLBACK_NO_WINDOW,
                        "falls back to the mpi route, and cannot name late or odd ranks: %s",
                        error_text());
    TRY(routes_open(group, source, has_window));
    return profile_join(&group->monitor, group_window_site(group), group->key,
                        group->instance->placement.oversubscribed);
}

void group_attach(cohort_group *group, struct attachment *attachment)
{
    attachment->older = group->attachments;
    group->attachments = attachment;
}

void group_drop(cohort_group *group, struct attachment *attachment)
{
    struct attachment **link = &group->attachments;
    while (*link != attachment)
        link = &(*link)->older;
    *link = attachment->older;
    if (group->is_open)
        attachment->close(attachment);
    attachment->destroy(attachment);
}

void group_close(cohort_group *group)
{
    if (!group->is_open)
        return;
    if (group->requests.release)
        group->requests.release(group);
    for (struct attachment *each = group->attachments; each; each = each->older)
        each->close(each);
    host_exchange_free(&group->scratch.in_flight);
    routes_close(group);
    monitor_close(&group->monitor, group->broken);
    group->waiter.comm = MPI_COMM_NULL;
    own_comm_free(&group->user);
    own_comm_close(&group->collectives, group->broken);
    own_comm_close(&group->control, group->broken);
    group->is_open = false;
}

void group_destroy(cohort_group *group)
{
    group_close(group);
    while (group->attachments)
        group_drop(group, group->attachments);
    buffer_free(&group->senders.found);
    monitor_destroy(&group->monitor);
    layout_free(&group->layout);
    transfers_trim(&group->scratch.by_mpi, 0);
    transfers_trim(&group->scratch.by_device, 0);
    buffer_free(&group->scratch.offsets);
    free(group);
}
