#include "dispatch/run.h"

#include "staged/carrier.h"

static cohort_status run_on_host_copy(struct plan *plan, struct copied_call *copy)
{
    struct staging *staging = &plan->group->device.staging;
    TRY(staging_load_copy(staging, plan->call, plan->kinds, copy));
    struct plan on_host;
    plan_init(&on_host, plan->group, &copy->call, WHEN_NOW, plan->host, plan->in_flight);
    TRY(plan_on_host(&on_host));
    TRY(plan_start_inline(&on_host));
    TRY(plan_wait(&on_host));
    return staging_store_copy(staging, plan->call, copy);
}

cohort_status plan_start(struct plan *plan)
{
    cohort_group *group = plan->group;
    if (plan->shape->is_halo)
        return halo_start(plan);
    if (plan->kind == CALL_PLAN_RUN)
        return persistent_start(plan);
    if (plan->method == METHOD_AGREE_ON_MEMORY)
        TRY(plan_agree_on_memory(plan));
    if (plan->method == METHOD_CARRIED)
        return carrier_deliver(&group->device.staging, plan->call, plan->kinds);
    if (plan->method == METHOD_HOST_COPY) {
        struct copied_call copy;
        const cohort_status status = run_on_host_copy(plan, &copy);
        /* After a failure MPI may still use it. */
        if (status == COHORT_OK || !plan->in_flight->pending.count)
            staging_free_copy(&copy);
        return status;
    }
    if (plan->method == METHOD_STAGED)
        return plan->when == WHEN_LATER
                   ? staging_start(&group->device.staging, plan->call, plan->kinds, &plan->staged)
                   : staging_run(&group->device.staging, plan->call, plan->kinds);
    if (plan->method == METHOD_EXACT_SUM)
        return exact_sum_run(&group->host, &group->device.staging, plan->call, plan->kinds,
                             plan->route == ROUTE_STAGED ? NULL : &plan->route);
    return plan->method == METHOD_NOTHING ? COHORT_OK : plan_start_inline(plan);
}

cohort_status plan_wait(struct plan *plan)
{
    if (plan->shape->is_halo)
        return halo_wait(plan);
    if (plan->kind == CALL_PLAN_RUN)
        return persistent_wait(plan);
    return plan_wait_inline(plan);
}

static cohort_status test_on_device(struct plan *plan, bool *done)
{
    if (!plan->staged)
        return poll_on_nccl(plan, false, done);
    TRY(staging_test(plan->staged, done));
    if (*done)
        plan->staged = NULL;
    return COHORT_OK;
}

cohort_status plan_test(struct plan *plan, bool *done)
{
    struct host *host = &plan->group->host;
    if (plan->method == METHOD_HALO)
        return halo_test(plan, done);
    if (plan->method == METHOD_PERSISTENT)
        return persistent_test(plan, done);
    if (plan->ticket || plan->staged) {
        TRY(test_on_device(plan, done));
        if (!*done)
            return COHORT_OK;
    }
    TRY(plan->method == METHOD_HOST ? host_test(host, plan->host, &plan->in_flight->pending, done)
                                    : host_exchange_test(plan->in_flight, host, done));
    return *done ? plan_finish(plan) : COHORT_OK;
}

cohort_status dispatch_any(cohort_group *group, struct call *call, const enum memory_kind *kinds)
{
    if (!group_is_usable(group))
        return group_refuse(group, call, group_explain_unusable(group));
    if (call->when.kind == WHEN_PLANNED)
        return persistent_add(group, call);
    if (!when_is_valid(call->when))
        return group_refuse(group, call, explain_when(call->when));
    cohort_request *request = NULL;
    if (call->when.kind == WHEN_LATER && !(request = request_take(group, call)))
        return group_refuse(group, call, COHORT_ERR_MEMORY);

    struct host_plan host;
    struct plan on_stack, *plan = request ? &request->plan : &on_stack;
    plan_init(plan, group, request ? &request->call : call, (enum when_kind)call->when.kind,
              request ? &request->host : &host,
              request ? &request->in_flight : &group->scratch.in_flight);
    cohort_status status = plan_make(plan, kinds);
    status = status == COHORT_OK ? plan_run(plan, false) : group_refuse(group, call, status);
    if (request)
        request_hand_over(request, status);
    return plan_release(plan, status);
}
