/* The rare parts of planning: its refusals, and the agreement on memory. */
#include "dispatch/planner.h"

#include "core/nccl_start.h"
#include "core/routes.h"

cohort_status explain_memory(const cohort_group *group, const struct call *call, enum side side,
                             const void *data, enum memory_kind kind, int holder)
{
    const char *name = buffer_name(call->kind, side);
    if (kind == IN_DEVICE)
        return REFUSE(
            "%s (%p) is device memory, but a collective with cohort_later takes that only if the "
            "group has the setting memory=device; set it, or use cohort_now or cohort_on_stream",
            name, data);
    if (kind == IN_HOST)
        return REFUSE("%s (%p) is host memory%s, but cohort_on_stream takes device, managed or "
                      "pinned memory; use cohort_now or cohort_later",
                      name, data,
                      group->settings.memory == MEMORY_HOST
                          ? ", as the group has the setting memory=host"
                      : group->device.gpu < 0 ? ", as this rank has no GPU"
                                              : "");
    if (holder == UNKNOWN_MEMORY)
        return FAIL(COHORT_ERR_DEVICE, "%s (%p): %s", name, data, error_text());
    return REFUSE("%s (%p) is memory on GPU %d, but this rank's GPU is %d", name, data, holder,
                  group->device.gpu);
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

cohort_status plan_check_staging(const cohort_group *group, const struct call *call, bool is_mixed)
{
    char reason[128];
    struct text text = TEXT_OVER(reason);
    if (group->device.nccl)
        add_why_not_nccl(&text, call, is_mixed);
    if (group->device.nccl && group->settings.backend == BACKEND_NCCL)
        return FAIL(COHORT_ERR_UNSUPPORTED,
                    "%s, and backend=nccl forbids staging the call through the host", reason);
    bool capturing = false;
    if (group->device.gpu >= 0)
        TRY(device_is_capturing(call->when, &capturing));
    /* A message cannot be staged meanwhile, since its other end may come after the start. */
    if (group->device.awaits_nccl &&
        (capturing || (shape_of(call)->is_message && call->when.kind != WHEN_PLANNED)))
        return FAIL(COHORT_ERR_UNSUPPORTED,
                    "with nccl_start=lazy, a %s cannot be the group's first use of device memory; "
                    "call cohort_barrier with cohort_on_stream on all ranks before it",
                    capturing ? "captured call" : "message");
    if (capturing)
        return FAIL(COHORT_ERR_UNSUPPORTED,
                    "NCCL cannot run this call, and a call that is staged through the host cannot "
                    "be captured in a CUDA graph; make the call outside the capture");
    if (group->device.nccl)
        routes_announce(group, is_mixed ? FALLBACK_MIXED_MEMORY : FALLBACK_OP,
                        "has a call staged through the host: %s", reason);
    return COHORT_OK;
}

/* For a rank with device buffers, whose peers with host buffers have not waited for it. */
static cohort_status plan_to_join_hosts(struct plan *plan, const struct verdict *verdict)
{
    plan->route = ROUTE_STAGED;
    plan->method = verdict->carrier               ? METHOD_CARRIED
                   : plan->kind == CALL_SUM_EXACT ? METHOD_EXACT_SUM
                   : plan->shape->is_uneven       ? METHOD_HOST_COPY
                                                  : METHOD_STAGED;
    return plan_check_route(plan, verdict->kinds & IN_HOST);
}

/* For a call with device memory on all ranks. */
static cohort_status plan_with_nccl_started(struct plan *plan)
{
    cohort_group *group = plan->group;
    /* A rank without data has not had to select its GPU yet. */
    TRY(plan_select_gpu(plan));
    /* The start would hang on a rank that is in another call. */
    if (group->device.awaits_nccl)
        TRY(monitor_await_node(&group->monitor));
    TRY(group_start_nccl(group));
    return plan_on_device(plan, false);
}

cohort_status plan_agree_on_memory(struct plan *plan)
{
    cohort_group *group = plan->group;
    /* Nothing to agree on. But a call that NCCL lacks fails only now, since the next call after a
     * refusal would wait for the peers. */
    if (group->settings.memory == MEMORY_DEVICE || plan->when != WHEN_NOW)
        return plan_with_nccl_started(plan);
    struct verdict verdict = group->device.agreed;
    if (!verdict.kinds)
        TRY(agreement_reach(group, plan->call, plan->kinds[SEND] | plan->kinds[RECV], &verdict));
    if (!verdict.is_shared && plan_has_device_memory(plan))
        return plan_to_join_hosts(plan, &verdict);
    if (verdict.carrier) {
        plan->method = METHOD_CARRIED;
        plan->route = verdict.carrier;
        return COHORT_OK;
    }
    if (!verdict.is_shared || !(verdict.kinds & IN_DEVICE))
        return plan_on_host(plan);
    if (group->device.declines)
        return FAIL(COHORT_ERR_UNSUPPORTED, "the client takes calls on device memory");
    return verdict.kinds == IN_DEVICE ? plan_with_nccl_started(plan) : plan_on_device(plan, true);
}
