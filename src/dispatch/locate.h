/* Finds where a call's buffers lie, and refuses memory that its `when` cannot take. */
#ifndef DISPATCH_LOCATE_H
#define DISPATCH_LOCATE_H

#include "dispatch/plan.h"

/* Sets the error. `kind` is what device_locate has given. */
COLD cohort_status explain_memory(const cohort_group *group, const struct call *call,
                                  enum side side, const void *data, enum memory_kind kind);

static ALWAYS_INLINE cohort_status locate_buffer(const struct plan *plan, enum side side,
                                                 const void *data, enum memory_kind *kind)
{
    const struct device_routes *routes = &plan->group->device;
    const enum memory_kind found =
        UNLIKELY(routes->assumed) ? routes->assumed : device_locate(routes->staging.device, data);
    *kind = plan->when == WHEN_NOW ? found : plan->when == WHEN_LATER ? IN_HOST : IN_DEVICE;
    if (!found || found != *kind)
        return known_failure(explain_memory(plan->group, plan->call, side, data, found));
    return COHORT_OK;
}

/* `data` has each side's first byte, or NULL. */
static ALWAYS_INLINE cohort_status locate_sides(struct plan *plan, const void *const data[2])
{
    if (data[SEND])
        TRY(locate_buffer(plan, SEND, data[SEND], &plan->decided.kinds[SEND]));
    if (data[RECV] == data[SEND])
        plan->decided.kinds[RECV] = plan->decided.kinds[SEND];
    else if (data[RECV])
        TRY(locate_buffer(plan, RECV, data[RECV], &plan->decided.kinds[RECV]));
    return COHORT_OK;
}

#endif
