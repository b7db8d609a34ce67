#include "dispatch/exchange.h"

cohort_status exchange_plan_blocks(struct plan *plan)
{
    const struct call *call = &plan->call;
    const struct layout *layout = &plan->group->layout;
    struct scratch *scratch = &plan->group->scratch;
    plan->method = METHOD_EXCHANGE;
    scratch->by_mpi.count = scratch->by_device.count = 0;
    const bool on_host = plan->route == ROUTE_SHM || plan->route == ROUTE_MPI;
    struct transfers *list = on_host ? &scratch->by_mpi : &scratch->by_device;
    TRY(transfers_add_blocks(list, call, layout->rank, layout->size,
                             plan->route == ROUTE_SHM ? plan->host.shm.step : 0));
    /* Its two ends may lie in different kinds of memory, so the own block is staged like the rest.
     */
    if (plan->route == ROUTE_STAGED && call_connects(call, layout->rank, layout->rank) &&
        !call_is_in_place(call, layout->rank))
        return transfers_add_own_block(list, call, layout->rank);
    return COHORT_OK;
}

static cohort_status run_staged(struct plan *plan)
{
    cohort_group *group = plan->group;
    struct transfers *list = &group->scratch.by_device;
    const int tag = shape_of(&plan->call)->is_message ? TAG_STAGED_MESSAGE : TAG_STAGED_BLOCK;
    TRY(staging_follow(&group->device.staging, plan->call.when, plan->kinds));
    TRY(staging_transfer(&group->device.staging, list, plan->kinds, tag));
    return pending_add_trailers(plan->pending, list, group->control, &group->waiter);
}

cohort_status exchange_run_rest(struct plan *plan)
{
    struct shm *shm = &plan->group->host.shm;
    if (plan->route == ROUTE_STAGED)
        return run_staged(plan);
    if (plan->route == ROUTE_SHM)
        return shm_move_short_blocks(shm, &plan->call, plan->host.shm.step) ? COHORT_OK
                                                                            : shm->channel.status;
    call_copy_own_block(&plan->call, plan->group->layout.rank, 0, SIZE_MAX);
    return COHORT_OK;
}
