#include "dispatch/planner.h"

#include "core/routes.h"

cohort_status plan_check_capture(const struct plan *plan)
{
    bool capturing = false;
    if (plan->group->device.staging.device)
        TRY(device_is_capturing(plan->call.when, &capturing));
    if (capturing)
        return FAIL(COHORT_ERR_UNSUPPORTED, "NCCL cannot serve this call, and a staged one cannot "
                                            "be captured; make it outside the graph");
    return COHORT_OK;
}

static void add_why_not_nccl(struct text *text, const struct call *call, bool is_mixed)
{
    if (is_mixed)
        text_add(text, "the ranks passed a mix of host and device buffers");
    else if (call->kind == CALL_SUM_EXACT)
        text_add(text, "NCCL has no exact sum");
    else
        text_add(text, "NCCL has no %s of %s with %s", shape_of(call)->name,
                 type_name(call->type).text, op_name(call->op));
}

cohort_status plan_staged(struct plan *plan, bool is_mixed)
{
    const cohort_group *group = plan->group;
    const struct call *call = &plan->call;
    char reason[128];
    struct text text = TEXT_OVER(reason);
    if (group->device.nccl)
        add_why_not_nccl(&text, call, is_mixed);
    if (group->device.nccl && group->settings.backend == BACKEND_NCCL)
        return FAIL(COHORT_ERR_UNSUPPORTED, "%s, and backend=nccl forbids staging", reason);
    TRY(plan_check_capture(plan));
    if (group->device.nccl)
        routes_announce(group, is_mixed ? FALLBACK_MIXED_MEMORY : FALLBACK_OP,
                        "has a call staged through the host: %s", reason);

    /* A barrier has no buffer, but must still wait for its stream. */
    if (call->kind == CALL_BARRIER && group->device.staging.device)
        plan->kinds[SEND] = IN_DEVICE;
    plan->method = call->kind == CALL_SUM_EXACT ? METHOD_EXACT_SUM : METHOD_STAGED;
    /* Only the two ends of a pair know its count, so uneven blocks travel pair by pair. */
    return shape_of(call)->is_uneven ? exchange_plan_blocks(plan) : COHORT_OK;
}

static cohort_status agree_on_memory(struct plan *plan)
{
    cohort_group *group = plan->group;
    unsigned char kinds = (unsigned char)(plan->kinds[SEND] | plan->kinds[RECV]);
    TRY(host_run(&group->host, call_to_combine(&kinds, 1, COHORT_U8, COHORT_BOR), &plan->route));
    if (plan->route != ROUTE_SHM)
        TRY(monitor_compare(&group->monitor, NEARBY_PEERS));
    if (!(kinds & IN_DEVICE))
        return plan_on_host(plan, &plan->call);
    if (kinds == IN_DEVICE && group->device.awaits_nccl)
        TRY(routes_open_awaited_nccl(group));
    return plan_on_device(plan, &plan->call, kinds != IN_DEVICE);
}

cohort_status plan_agree(struct plan *plan)
{
    if (plan->method == METHOD_AGREE_ON_MEMORY)
        TRY(agree_on_memory(plan));
    if (plan->method != METHOD_AGREE_ON_SIZE)
        return COHORT_OK;
    TRY(host_agree(&plan->host, &plan->group->host, &plan->call));
    return plan_as_host_chose(plan);
}
