#include "dispatch/agreement.h"

#include "staged/carrier.h"

enum agreement agreement_choose(const cohort_group *group, const struct call *call)
{
    const struct device_routes *routes = &group->device;
    const struct call_shape *shape = shape_of(call);
    if (agreement_is_in_shm(group, call))
        return AGREEMENT_IN_SHM;
    /* Under backend=nccl a mix fails on all ranks. */
    if (group->settings.backend == BACKEND_NCCL || !agreement_lets_hosts_go_ahead(group, call))
        return AGREEMENT_FIRST;
    const enum agreement without_carrier =
        shape->root_only[SEND] ? AGREEMENT_BY_ROOT : AGREEMENT_FIRST;
    if (shape->is_uneven)
        return without_carrier;
    const bool may_take_nccl =
        (routes->nccl || routes->awaits_nccl) && nccl_serves(call->kind, call->type, call->op);
    if (!may_take_nccl && !routes->declines)
        return AGREEMENT_NEEDLESS;
    /* Where only the root receives, a carrier moves far more than the call would. */
    const size_t longest = group->settings.thresholds.carry / (shape->root_only[RECV] ? 32 : 1);
    if (call_bytes(call, call->root, group->layout.size) <= longest &&
        carrier_suits(call, group->layout.size))
        return AGREEMENT_IN_CALL;
    return without_carrier;
}

/* MPI may match calls that differ without noticing, so the node compares them. */
static cohort_status compare_after(cohort_group *group, enum route route)
{
    return route == ROUTE_SHM ? COHORT_OK : monitor_compare(&group->monitor, NEARBY_PEERS);
}

static cohort_status agree_first(cohort_group *group, unsigned own, struct verdict *verdict)
{
    unsigned char kinds = (unsigned char)own;
    enum route route = ROUTE_NONE;
    TRY(host_run(&group->host, call_to_combine(&kinds, 1, COHORT_U8, COHORT_BOR), &route));
    *verdict = (struct verdict){kinds, .is_shared = true};
    return compare_after(group, route);
}

static cohort_status agree_in_shm(cohort_group *group, unsigned own, struct verdict *verdict)
{
    struct channel *channel = &group->host.shm.channel;
    kinds_show(channel, own);
    if (!kinds_await(channel, &own))
        return channel->status;
    *verdict = (struct verdict){own, .is_shared = !(own & IN_HOST)};
    /* Every rank has published its call by now, and NCCL would hang on one that differs. */
    return verdict->is_shared ? monitor_compare(&group->monitor, ALL_PEERS) : COHORT_OK;
}

static cohort_status agree_by_carrier(cohort_group *group, const struct call *call, unsigned own,
                                      struct verdict *verdict)
{
    unsigned senders = own;
    enum route route = ROUTE_NONE;
    TRY(carrier_run(&group->device.staging, call, &senders, &route));
    TRY(compare_after(group, route));
    const bool has_heard_all = !shape_of(call)->root_only[SEND];
    if (senders != IN_HOST && !has_heard_all)
        return agree_first(group, own, verdict);
    *verdict = (struct verdict){senders | own, has_heard_all,
                                senders == IN_HOST && call->count ? route : ROUTE_NONE};
    return COHORT_OK;
}

cohort_status agreement_reach(cohort_group *group, const struct call *call, unsigned own,
                              struct verdict *verdict)
{
    switch (agreement_choose(group, call)) {
    case AGREEMENT_IN_SHM:
        return agree_in_shm(group, own, verdict);
    case AGREEMENT_IN_CALL:
        return agree_by_carrier(group, call, own, verdict);
    case AGREEMENT_BY_ROOT:
        return agree_by_carrier(
            group, &(struct call){CALL_BROADCAST, COHORT_U8, .root = call->root}, own, verdict);
    case AGREEMENT_NEEDLESS:
        *verdict = (struct verdict){own, .is_shared = false};
        return COHORT_OK;
    default:
        return agree_first(group, own, verdict);
    }
}
