#include "dispatch/run.h"

#include "dispatch/exact_sum.h"
#include "dispatch/requests.h"

cohort_status plan_start_other(struct plan *plan)
{
    struct staging *staging = &plan->group->device.staging;
    const struct call *call = &plan->call;
    if (plan->method == METHOD_NOTHING)
        return COHORT_OK;
    if (plan->method == METHOD_NCCL)
        return start_on_nccl(plan, call, NULL);
    if (plan->method == METHOD_EXCHANGE)
        return exchange_start(plan, call);
    const bool is_staged = plan->route == ROUTE_STAGED;
    if (is_staged)
        TRY(staging_follow(staging, call->when, plan->kinds));
    if (plan->method == METHOD_STAGED)
        return staging_run(staging, call, plan->kinds);
    return exact_sum_run(&plan->group->host, staging, call, plan->kinds,
                         is_staged ? NULL : &plan->route);
}

cohort_status dispatch_any(cohort_group *group, struct call call, const enum memory_kind *kinds)
{
    if (!group_is_usable(group))
        return group_refuse(group, &call, group_explain_unusable(group));
    if (!when_is_valid(call.when))
        return group_refuse(group, &call, explain_when(call.when));
    cohort_request *request = NULL;
    if (call.when.kind == WHEN_LATER && !(request = request_take(group)))
        return group_refuse(group, &call, COHORT_ERR_MEMORY);

    struct plan on_stack;
    const cohort_status status =
        dispatch_in(request ? &request->plan : &on_stack,
                    request ? &request->pending : &group->scratch.pending, group, &call, kinds);
    buffer_trim(&group->scratch.offsets, (size_t)4 * RESERVED_PEERS * sizeof(size_t));
    if (request)
        request_hand_over(request, status);
    return status;
}
