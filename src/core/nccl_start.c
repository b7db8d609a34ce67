#include "core/nccl_start.h"

#include "core/routes.h"

#include <string.h>

/* ---- Can NCCL serve these GPUs? ---- */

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
static cohort_status compare_gpus(const cohort_group *group)
{
    struct gpu_address own = {.nccl_host = text_hash(getenv("NCCL_HOSTID"))};
    TRY(error_agree(gpus_find_bus_id(group->device.gpu, own.bus_id), group->control));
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

static cohort_status go_without_nccl(cohort_group *group, enum fallback fallback,
                                     cohort_status status)
{
    group->device.awaits_nccl = false;
    if (group->settings.backend == BACKEND_NCCL)
        return FAIL(status, "backend=nccl, but NCCL cannot serve: %s", error_text());
    routes_announce(group, fallback,
                    "will have its device buffers staged through the host, without NCCL: %s",
                    error_text());
    return COHORT_OK;
}

static cohort_status check_layout(cohort_group *group)
{
    const cohort_status status = compare_gpus(group);
    return status == COHORT_OK ? status : go_without_nccl(group, FALLBACK_GPU_LAYOUT, status);
}

/* ---- Starting ---- */

static struct nccl_site site_of(cohort_group *group)
{
    if (group->settings.log == LOG_DEBUG)
        setenv("NCCL_DEBUG", "INFO", 0);
    return (struct nccl_site){group->device.gpu, group->control, &group->waiter, &group->layout,
                              &group->settings};
}

static void adopt(cohort_group *group, struct nccl_route *route)
{
    struct device_routes *routes = &group->device;
    routes->awaits_nccl = false;
    routes->abilities = nccl_abilities(routes->nccl = route);
    watch_nccl(&group->monitor, route);
    const char *variable = getenv("NCCL_LAUNCH_ORDER_IMPLICIT");
    int version = 0;
    if (group->settings.nccl_overlap == NCCL_OVERLAP_ON && !routes->abilities.overlaps &&
        nccl_load(&version) == COHORT_OK)
        routes_announce(
            group, FALLBACK_NO_OVERLAP,
            "will not overlap with other groups: nccl_overlap=on needs NCCL 2.26 or later and "
            "NCCL_LAUNCH_ORDER_IMPLICIT=1, but NCCL is 2.%d and the variable is %s",
            version / 100 % 100, variable ? variable : "unset");
}

cohort_status group_start_nccl(cohort_group *group)
{
    if (group->device.awaits_nccl)
        TRY(check_layout(group));
    if (!group->device.awaits_nccl)
        return COHORT_OK;
    struct nccl_route *route = NULL;
    int previous = -1;
    cohort_status status = error_agree(device_select(group->device.gpu, &previous), group->control);
    if (status == COHORT_OK)
        status = nccl_open(&route, site_of(group));
    device_restore(previous);
    if (status != COHORT_OK)
        return go_without_nccl(group, FALLBACK_NCCL_FAILED, status);
    adopt(group, route);
    return COHORT_OK;
}

cohort_status group_offer_nccl(cohort_group *group)
{
    if (group->settings.nccl_start == NCCL_START_EAGER)
        return group_start_nccl(group);
    /* Where NCCL can never serve, messages need not wait for it. */
    return group->device.awaits_nccl ? check_layout(group) : COHORT_OK;
}

cohort_status group_split_nccl(cohort_group *parent, cohort_group *child, int color)
{
    if (!parent->device.nccl)
        return COHORT_OK;
    const bool is_wanted =
        child && child->device.awaits_nccl && child->settings.nccl_start == NCCL_START_EAGER;
    const struct nccl_site site = site_of(is_wanted ? child : parent);
    struct nccl_route *route = NULL;
    int previous = -1;
    cohort_status status = error_agree(device_select(site.ordinal, &previous), parent->control);
    if (status == COHORT_OK)
        status = nccl_split(&route, is_wanted ? &site : NULL, color, parent->device.nccl);
    device_restore(previous);
    if (is_wanted && route)
        adopt(child, route);
    return status;
}
