#include "core/failure.h"

#include "base/refusal.h"
#include "core/instance.h"
#include "monitor/watchdog/fatal.h"

#include <string.h>

cohort_status group_fail(const cohort_group *group, const char *call_name, cohort_status status)
{
    if (group && group->layout.size)
        error_set("cohort_%s on group \"%s\", rank %d: %s", call_name, group->settings.name,
                  group->layout.rank, error_text());
    else
        error_set("cohort_%s: %s", call_name, error_text());
    if (group ? group->settings.errors == ERRORS_RETURN : instance_any_returns_errors())
        return status;
    struct instance *instance = group ? group->instance : instance_newest();
    fatal_end(instance ? &instance->monitor : NULL, status, error_text());
}

cohort_status refuse_null(const char *call_name, const char *argument)
{
    return group_fail(NULL, call_name, FAIL(COHORT_ERR_ARGUMENT, "%s is NULL", argument));
}

cohort_status group_explain_unusable(const cohort_group *group)
{
    if (!group)
        return FAIL(COHORT_ERR_ARGUMENT, "group is NULL");
    if (!group->is_open)
        return FAIL(COHORT_ERR_MPI, "MPI has been finalized");
    return FAIL(group->broken, "an earlier call failed with %s, so the group can only be freed",
                cohort_status_name(group->broken));
}

static bool is_planned(cohort_when when)
{
    return when.kind == WHEN_PLANNED ||
           (when.kind == WHEN_REFUSED && ((const struct refusal *)when.target)->is_planned);
}

cohort_status group_refuse(cohort_group *group, const struct call *call, cohort_status status)
{
    if (call->when.kind == WHEN_LATER && call->when.target)
        *(cohort_request **)call->when.target = NULL;
    group_fail(group, shape_of(call)->name, status);
    if (group_is_usable(group) && !shape_of(call)->is_message && !is_planned(call->when))
        monitor_note_refusal(&group->monitor, call->kind);
    return status;
}

/* A call on host memory has not selected the GPU. The error stays that of the call. */
static bool abort_nccl(const struct device_routes *routes)
{
    char error[ERROR_CAPACITY];
    memcpy(error, error_text(), sizeof error);
    int previous = -1;
    (void)device_select(routes->gpu, &previous);
    error_set("%s", error);
    const bool has_ended = nccl_abort(routes->nccl);
    device_restore(previous);
    return has_ended;
}

cohort_status group_abandon(cohort_group *group, enum call_kind kind, cohort_status status)
{
    if (status == COHORT_ERR_UNSUPPORTED) {
        /* All ranks find that out together, before they send anything. */
        monitor_leave(&group->monitor);
        return group_fail(group, call_shapes[kind].name, status);
    }
    group->broken = monitor_note_failure(&group->monitor, status);
    /* Even with errors=return: no group of the process could launch again, or be freed. */
    if (group->device.nccl && !abort_nccl(&group->device))
        fatal_end(&group->instance->monitor, group->broken, error_text());
    return group->broken;
}

cohort_status group_begin_together(cohort_group *group, const struct call *call)
{
    if (!group_is_usable(group))
        return group_refuse(group, call, group_explain_unusable(group));
    monitor_start_clock(&group->monitor);
    monitor_begin(&group->monitor, false, record_make(call, group->layout.size), 0);
    const cohort_status status = cross_check_run(&group->monitor, call);
    return status == COHORT_OK ? status : group_abandon(group, call->kind, status);
}

cohort_status group_end_together(cohort_group *group, const struct call *call, cohort_status status)
{
    if (group->broken)
        return group->broken;
    monitor_leave(&group->monitor);
    monitor_count_setup(&group->monitor, call->kind);
    return status == COHORT_OK ? status : group_fail(group, shape_of(call)->name, status);
}

cohort_status group_end_attachment(cohort_group *group, enum call_kind kind, int number)
{
    if (!group_is_usable(group))
        return COHORT_OK;
    if (group->requests.complete)
        TRY(group->requests.complete(group, number));
    const struct call call = {.kind = kind, .root = number};
    monitor_begin(&group->monitor, false, record_make(&call, group->layout.size), 0);
    return group_end_call(group, kind,
                          group->monitor.checks.is_due ? cross_check_run(&group->monitor, &call)
                                                       : COHORT_OK);
}
