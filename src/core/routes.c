#include "core/routes.h"

#include "base/mpi_library.h"

/* Rank 0 may have host buffers, and so never learn of a mix. */
static bool is_announcer(const cohort_group *group, enum fallback fallback)
{
    if (fallback != FALLBACK_MIXED_MEMORY)
        return group->layout.rank == 0;
    return group->layout.node == 0 &&
           recorder_claim(&group->instance->world->monitor.recorder, CLAIM_MIXED_MEMORY, 1, 1);
}

void routes_announce(const cohort_group *group, enum fallback fallback, const char *format, ...)
{
    if (atomic_fetch_or(&group->instance->announced, fallback) & fallback ||
        !is_announcer(group, fallback))
        return;
    char buffer[ERROR_CAPACITY];
    struct text text = TEXT_OVER(buffer);
    va_list arguments;
    va_start(arguments, format);
    text_add_list(&text, format, arguments);
    va_end(arguments);
    log_at(group->settings.log, LOG_WARN, "%s \"%s\" %s", group->instance->monitor.client->group,
           group->settings.name, buffer);
}

/* ---- For host buffers ---- */

static void warn_of_other_tag(void *context, const struct transfer *receive, int tag)
{
    const cohort_group *group = context;
    if (group->settings.log >= LOG_WARN &&
        recorder_claim(&group->instance->world->monitor.recorder, CLAIM_OTHER_TAG, 1, 1))
        log_at(group->settings.log, LOG_WARN,
               "on group \"%s\", a receive of rank %d with tag %d has got a message that rank %d "
               "sent with tag %d\n  Messages of separate calls match in call order, whatever their "
               "tags. To match them by tag,\n  use one cohort_exchange, a plan or a halo.",
               group->settings.name, group->layout.rank, receive->tag, receive->peer, tag);
}

static void warn_of_no_room(void *group)
{
    routes_announce(group, FALLBACK_NO_WINDOW,
                    "makes its large calls through MPI or in short steps: /dev/shm has no more "
                    "room for it");
}

static cohort_status open_host_routes(cohort_group *group, struct comm_source source,
                                      bool may_share_memory)
{
    const struct layout *layout = &group->layout;
    const struct placement *own = &group->instance->placement;
    const bool mpi_yields = mpi_library_yields();
    struct {
        int with_gpu, oversubscribed, spinning;
    } ranks = {own->device >= 0, own->oversubscribed || mpi_yields,
               own->oversubscribed && !mpi_yields};
    group->waiter.comm = group->control;
    group->waiter.oversubscribed = ranks.oversubscribed;
    group->waiter.mpi_yields = mpi_yields;
    TRY_MPI(MPI_Allreduce, MPI_IN_PLACE, &ranks, sizeof ranks / sizeof(int), MPI_INT, MPI_SUM,
            group->control);
    group->device.gpu_count = ranks.with_gpu;
    group->waiter.flushes = ranks.with_gpu && layout->node_count > 1;

    host_open(&group->host, group->collectives, layout, &group->settings.thresholds, ranks.spinning,
              ranks.oversubscribed, &group->waiter);
    group->host.messages = (struct message_route){group->control, 0, warn_of_other_tag, group};
    /* There is only one world, and it is to have its chunks even if other groups take the rest. */
    const struct room_listener listener = {warn_of_no_room, group};
    const bool takes_all =
        group == group->instance->world || group->instance->monitor.client->never_waits_to_grow;
    if (may_share_memory && group->settings.shm && layout->node_count < layout->size &&
        host_add_shm(&group->host, group_window_site(group), group->instance->monitor.directory,
                     &group->instance->pool, source, takes_all ? NULL : &listener) != COHORT_OK)
        routes_announce(group, FALLBACK_NO_WINDOW, "falls back to the mpi route: %s", error_text());
    return COHORT_OK;
}

/* ---- For device buffers ---- */

cohort_status routes_open_staging(cohort_group *group, int ordinal)
{
    TRY(staging_open(&group->device.staging, ordinal, &group->host, group->control,
                     &group->waiter));
    if ((group->device.gpu = ordinal) >= 0)
        group->device.assumed = group->settings.memory == MEMORY_DEVICE ? IN_DEVICE : 0;
    return COHORT_OK;
}

void routes_expect_device_memory(cohort_group *group)
{
    const struct settings *settings = &group->settings;
    group->device.are_open = true;
    group->device.awaits_nccl = settings->backend != BACKEND_MPI;
    group->device.agrees_in_shm = group->host.uses_shm && group->layout.node_count == 1 &&
                                  settings->memory == MEMORY_ANY &&
                                  settings->backend != BACKEND_NCCL;
}

cohort_status routes_open(cohort_group *group, struct comm_source source, bool may_share_memory)
{
    TRY(open_host_routes(group, source, may_share_memory));
    const struct settings *settings = &group->settings;
    if (settings->memory == MEMORY_HOST ||
        (!group->device.gpu_count && settings->backend != BACKEND_NCCL))
        return COHORT_OK;
    routes_expect_device_memory(group);
    return error_agree(routes_open_staging(group, group->instance->placement.device),
                       group->control);
}

/* ---- Closing ---- */

struct nccl_route *routes_take_nccl(cohort_group *group)
{
    struct nccl_route *route = group->device.nccl;
    watch_nccl(&group->monitor, group->device.nccl = NULL);
    return route;
}

void routes_close(cohort_group *group)
{
    struct nccl_route *nccl = routes_take_nccl(group);
    if (nccl && group->broken)
        nccl_abort(nccl);
    /* NCCL would wait for them too, but there a late peer looks like a graph that still exists. */
    else if (nccl)
        (void)monitor_await_node(&group->monitor);
    if (nccl && !nccl_close(nccl) && !group->broken)
        log_at(group->settings.log, LOG_WARN,
               "NCCL did not release group \"%s\"; a CUDA graph that uses it may still exist, or a "
               "kernel may still be on the GPU",
               group->settings.name);
    staging_close(&group->device.staging, group->broken);
    host_close(&group->host, group->broken);
}
