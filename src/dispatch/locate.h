/* Finds where a call's buffers lie, and refuses memory that its `when` cannot take. */
#pragma once

#include "dispatch/plan.h"

/* Sets the error. `holder` is what device_holding has given, if `kind` is 0. */
COLD cohort_status explain_memory(const cohort_group *group, const struct call *call,
                                  enum side side, const void *data, enum memory_kind kind,
                                  int holder);

static ALWAYS_INLINE cohort_status locate_buffer(const struct plan *plan, enum side side,
                                                 const void *data, enum memory_kind *kind)
{
    const struct device_routes *routes = &plan->group->device;
    enum memory_kind found = routes->assumed;
    int holder = UNKNOWN_MEMORY;
    if (!found) {
        holder = device_holding(data);
        found = holder == routes->gpu || UNLIKELY(holder == MANAGED_MEMORY) ? IN_DEVICE
                : holder == HOST_MEMORY                                     ? IN_HOST
                                                                            : 0;
    }
    *kind = plan->when == WHEN_NOW ? found : plan->when == WHEN_LATER ? IN_HOST : IN_DEVICE;
    if (plan->when == WHEN_NOW ? !found : found != *kind)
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
