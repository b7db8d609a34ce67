#include "dispatch/exchange.h"

cohort_status exchange_list_blocks(cohort_group *group, const struct call *call, enum route route,
                                   const struct host_plan *host)
{
    const struct layout *layout = &group->layout;
    struct scratch *scratch = &group->scratch;
    scratch->by_mpi.count = scratch->by_device.count = 0;
    const bool on_host = route == ROUTE_SHM || route == ROUTE_MPI;
    struct transfers *list = on_host ? &scratch->by_mpi : &scratch->by_device;
    TRY(transfers_add_blocks(list, call, layout->rank, layout->size,
                             route == ROUTE_SHM ? host->shm.step : 0));
    /* The own block is staged like the rest, as its ends may lie in different kinds of memory. */
    if (route == ROUTE_STAGED && call_connects(call, layout->rank, layout->rank) &&
        !call_is_in_place(call, layout->rank))
        return transfers_add_own_block(list, call, layout->rank);
    return COHORT_OK;
}

cohort_status exchange_run_rest(cohort_group *group, const struct call *call, enum route route,
                                const enum memory_kind kinds[2], const struct host_plan *host)
{
    struct shm *shm = &group->host.shm;
    if (route == ROUTE_SHM)
        return shm_move_short_blocks(shm, call, host->shm.step) ? COHORT_OK : shm->channel.status;
    if (route == ROUTE_MPI) {
        call_copy_own_block(call, group->layout.rank, 0, SIZE_MAX);
        return COHORT_OK;
    }
    struct transfers *list = &group->scratch.by_device;
    TRY(staging_follow(&group->device.staging, call->when, kinds));
    TRY(staging_transfer(&group->device.staging, list, kinds, exchange_staged_tag(shape_of(call))));
    return pending_add_trailers(&group->scratch.in_flight.pending, list, group->control,
                                &group->waiter);
}
