#include "core/leave.h"

#include "core/failure.h"
#include "device/gpus.h"
#include "monitor/report/report.h"
#include "monitor/watchdog/fatal.h"

static enum call_kind last_call(const cohort_group *group)
{
    return group == group->instance->world ? CALL_FINALIZE : CALL_FREE;
}

/* It is the last chance to find a mismatch between nodes. */
bool leave_waits_for_peers(const cohort_group *group)
{
    return last_call(group) == CALL_FINALIZE || group->settings.check == CHECK_ALL ||
           (group->layout.node_count > 1 && !group->instance->monitor.client->never_waits_to_free);
}

cohort_status leave_begin(cohort_group *group)
{
    if (!group->is_open || group->broken)
        return COHORT_OK;
    if (group->requests.complete)
        TRY(group->requests.complete(group, 0));
    const struct call call = {.kind = last_call(group)};
    struct profile *profile = group->instance->monitor.profile.data;
    if (call.kind == CALL_FINALIZE && profile)
        profile_stop(profile);
    monitor_start_clock(&group->monitor);
    monitor_begin(&group->monitor, false, record_make(&call, group->layout.size), 0);
    return group_end_call(group, call.kind,
                          leave_waits_for_peers(group) ? cross_check_start(&group->monitor, &call)
                                                       : COHORT_OK);
}

static cohort_status drain_streams(const struct device_routes *routes)
{
    if (!routes->nccl || device_has_shut_down())
        return COHORT_OK;
    int previous = -1;
    TRY(device_select(routes->gpu, &previous));
    const cohort_status status = nccl_drain(routes->nccl);
    device_restore(previous);
    return status;
}

/* Calls still on the program's streams cannot be aborted, or its own wait for them would succeed
 * over garbage. So they finish, or the job ends: here, or by the watchdog. */
static void outlast_streams(cohort_group *group, uint64_t label)
{
    if (!group->device.nccl || !nccl_has_stream_calls(group->device.nccl))
        return;
    const cohort_status status = drain_streams(&group->device);
    if (status != COHORT_OK) {
        report_failure(&group->monitor, label, status);
        fatal_end(&group->instance->monitor, status, error_text());
    }
}

/* The group's streams have been drained, from `since` on. */
static cohort_status finish_gpu_times(cohort_group *group, double since)
{
    struct monitor *monitor = &group->monitor;
    /* After cudaDeviceReset the events are gone. */
    if (monitor->gpu_times.count == 0 || device_has_shut_down() || !gpus_in_use(group->device.gpu))
        return COHORT_OK;
    int previous = -1;
    TRY(device_select(group->device.gpu, &previous));
    gpu_times_finish(&monitor->gpu_times, monitor->profile);
    profile_extend(monitor->profile, clock_seconds() - since);
    profile_note_gpu(monitor->profile, group->instance->placement.bus_id);
    device_restore(previous);
    return COHORT_OK;
}

static cohort_status finish_with_peers(cohort_group *group)
{
    TRY(monitor_check_last_call(&group->monitor));
    TRY(posts_drain(&group->host.posts));
    const double since = clock_seconds();
    TRY(drain_streams(&group->device));
    TRY(finish_gpu_times(group, since));
    struct profile *profile = group->instance->monitor.profile.data;
    if (last_call(group) == CALL_FINALIZE && profile && profile->has_used_gpu)
        profile->is_far_from_gpu = placement_is_far(profile->gpu_bus_id);
    return monitor_conclude(&group->monitor);
}

cohort_status leave_finish(cohort_group *group)
{
    if (!group->is_open)
        return COHORT_OK;
    const uint64_t label = label_make(last_call(group), group->monitor.sequence);
    monitor_enter(&group->monitor, label, 0);
    cohort_status status = group->broken ? COHORT_OK : finish_with_peers(group);
    if (status != COHORT_OK) {
        status = group_abandon(group, last_call(group), status);
        monitor_enter(&group->monitor, label, 0);
    }
    if (group->broken)
        outlast_streams(group, label);
    group_close(group);
    group->broken = COHORT_ERR_MPI;
    monitor_leave(&group->monitor);
    return status;
}

cohort_status leave_and_destroy(cohort_group *group)
{
    const cohort_status begun = leave_begin(group);
    const cohort_status finished = leave_finish(group);
    monitor_count_setup(&group->monitor, CALL_FREE);
    struct instance *instance = group->instance;
    pthread_mutex_lock(&instance->lock);
    cohort_group **link = &instance->newest;
    while (*link != group)
        link = &(*link)->older;
    *link = group->older;
    pthread_mutex_unlock(&instance->lock);
    group_destroy(group);
    return begun != COHORT_OK ? begun : finished;
}
