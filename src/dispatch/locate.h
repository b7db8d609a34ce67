/* Finds where a call's buffers lie, and refuses memory that its `when` cannot take. */
#pragma once

#include "base/host_memory.h"
#include "dispatch/plan.h"

/* Sets the error. `holder` is what device_holding has given, if `kind` is 0. */
COLD cohort_status explain_memory(const cohort_group *group, const struct call *call,
                                  enum side side, const void *data, enum memory_kind kind,
                                  int holder);

/* Makes the group's GPU current, if it has one. */
static ALWAYS_INLINE cohort_status plan_select_gpu(struct plan *plan)
{
    const int gpu = plan->group->device.gpu;
    if (plan->has_selected_gpu)
        return COHORT_OK;
    plan->has_selected_gpu = true;
    if (gpu < 0 || device_current() == gpu)
        return COHORT_OK;
    int previous = -1;
    const cohort_status status = device_select(gpu, &previous);
    plan->previous_device = previous;
    return status;
}

/* The ranks of a deferred collective cannot wait to agree on the kind of memory. */
static ALWAYS_INLINE bool plan_takes_only_host_memory(const struct plan *plan)
{
    return plan->when == WHEN_LATER && !plan->shape->is_message && !plan->shape->is_halo &&
           plan->group->settings.memory != MEMORY_DEVICE;
}

/* Pinned memory is device memory to a call on a stream, and host memory to any other. Only a call
 * on a stream need have selected its GPU. */
static ALWAYS_INLINE cohort_status locate_buffer(struct plan *plan, enum side side,
                                                 const void *data, enum memory_kind *kind)
{
    const struct device_routes *routes = &plan->group->device;
    const bool on_stream = plan->when == WHEN_ON_STREAM;
    enum memory_kind found = routes->assumed;
    int holder = UNKNOWN_MEMORY;
    if (!on_stream && !found && (host_memory_is_known(data) || host_memory_is_sure(data)))
        found = IN_HOST;
    if (!on_stream && found != IN_HOST)
        TRY(plan_select_gpu(plan));
    if (!found) {
        holder = device_holding(data);
        found = holder == routes->gpu || UNLIKELY(holder == MANAGED_MEMORY) ? IN_DEVICE
                : holder == PINNED_MEMORY ? (on_stream ? IN_DEVICE : IN_HOST)
                : holder == HOST_MEMORY   ? IN_HOST
                                          : 0;
    }
    *kind = on_stream ? IN_DEVICE : found;
    if (on_stream ? found != IN_DEVICE
                  : !found || (found == IN_DEVICE && plan_takes_only_host_memory(plan)))
        return known_failure(explain_memory(plan->group, plan->call, side, data, found, holder));
    return COHORT_OK;
}

/* `data` has each side's first byte, or NULL. */
static ALWAYS_INLINE cohort_status locate_sides(struct plan *plan, const void *const data[2])
{
    if (data[SEND])
        TRY(locate_buffer(plan, SEND, data[SEND], &plan->kinds[SEND]));
    if (data[RECV] == data[SEND])
        plan->kinds[RECV] = plan->kinds[SEND];
    else if (data[RECV])
        TRY(locate_buffer(plan, RECV, data[RECV], &plan->kinds[RECV]));
    return COHORT_OK;
}
