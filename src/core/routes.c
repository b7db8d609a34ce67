#include "core/routes.h"

#include "base/mpi_library.h"

#include <string.h>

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

struct gpu_address {
    uint64_t nccl_host; /* a hash of NCCL_HOSTID, with which ranks pose as separate nodes */
    char bus_id[BUS_ID_CAPACITY]; /* "" without a GPU */
};

/* NCCL needs a GPU of its own for every rank. */
static cohort_status check_gpus(const cohort_group *group, const struct gpu_address *gpus)
{
    const struct layout *layout = &group->layout;
    for (int i = 0; i < layout->size; i++) {
        const int rank = layout->by_node[i];
        if (!gpus[rank].bus_id[0])
            return FAIL(COHORT_ERR_DEVICE, "rank %d on %s has no GPU", rank,
                        identity_of(&group->monitor, rank)->host);
        for (int j = layout->node_start[layout->node_of[rank]]; j < i; j++)
            if (memcmp(&gpus[rank], &gpus[layout->by_node[j]], sizeof *gpus) == 0)
                return FAIL(COHORT_ERR_DEVICE, "ranks %d and %d on %s share the GPU %s",
                            layout->by_node[j], rank, identity_of(&group->monitor, rank)->host,
                            gpus[rank].bus_id);
    }
    return COHORT_OK;
}

/* Collective. All ranks reach the same verdict. */
static cohort_status compare_gpus(const cohort_group *group, const char *bus_id)
{
    struct gpu_address own = {.nccl_host = text_hash(getenv("NCCL_HOSTID"))};
    memcpy(own.bus_id, bus_id, strlen(bus_id));
    struct gpu_address *gpus = allocate((size_t)group->layout.size, sizeof own);
    cohort_status status = agree_on_allocation(gpus, group->control);
    if (status == COHORT_OK)
        status = CALL_MPI(MPI_Allgather, &own, sizeof own, MPI_BYTE, gpus, sizeof own, MPI_BYTE,
                          group->control);
    if (status == COHORT_OK)
        status = check_gpus(group, gpus);
    free(gpus);
    return status;
}

static cohort_status start_nccl(cohort_group *group)
{
    struct device_routes *routes = &group->device;
    if (group->settings.log == LOG_DEBUG)
        setenv("NCCL_DEBUG", "INFO", 0);
    int previous = -1;
    cohort_status status = error_agree(device_select(routes->gpu, &previous), group->control);
    if (status == COHORT_OK)
        status = nccl_open(&routes->nccl, routes->gpu, group->control, &group->waiter);
    if (status == COHORT_OK) {
        routes->abilities = nccl_abilities(routes->nccl);
        watch_nccl(&group->monitor, routes->nccl);
    }
    device_restore(previous);
    return status;
}

static cohort_status open_nccl(cohort_group *group, const char *bus_id)
{
    cohort_status status = compare_gpus(group, bus_id);
    const enum fallback fallback = status == COHORT_OK ? FALLBACK_NCCL_FAILED : FALLBACK_GPU_LAYOUT;
    if (status == COHORT_OK)
        status = start_nccl(group);
    if (status != COHORT_OK && group->settings.backend == BACKEND_NCCL)
        return FAIL(status, "backend=nccl, but NCCL cannot serve: %s", error_text());
    if (status != COHORT_OK)
        routes_announce(group, fallback,
                        "will have its device buffers staged through the host, without NCCL: %s",
                        error_text());
    return COHORT_OK;
}

cohort_status routes_open_awaited_nccl(cohort_group *group)
{
    group->device.awaits_nccl = false;
    struct gpu_list gpus;
    cohort_status status = gpus_visible(&gpus);
    const int ordinal = group->device.gpu;
    if (status == COHORT_OK && ordinal >= gpus.count)
        status = FAIL(COHORT_ERR_DEVICE, "GPU %d is not among the first %d", ordinal, gpus.count);
    TRY(error_agree(status, group->control));
    return open_nccl(group, gpus.at[ordinal].bus_id);
}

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
    const struct placement *own = &group->instance->placement;
    routes_expect_device_memory(group);
    TRY(error_agree(routes_open_staging(group, own->device), group->control));
    return settings->backend == BACKEND_MPI ? COHORT_OK : open_nccl(group, own->bus_id);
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
    if (nccl && !nccl_close(nccl) && !group->broken)
        log_at(group->settings.log, LOG_WARN,
               "NCCL did not release group \"%s\"; a CUDA graph that uses it may still exist, or a "
               "kernel may still be on the GPU",
               group->settings.name);
    staging_close(&group->device.staging, group->broken);
    host_close(&group->host, group->broken);
}
