#include "dispatch/wait_stream.h"

#include "core/failure.h"

static cohort_status check_stream(void *stream)
{
    bool capturing = false;
    TRY(device_is_capturing((cohort_when){WHEN_ON_STREAM, stream}, &capturing));
    if (capturing)
        return FAIL(COHORT_ERR_UNSUPPORTED,
                    "cuda_stream (%p) is being captured; end the capture and launch the graph "
                    "before waiting",
                    stream);
    return COHORT_OK;
}

static cohort_status poll_stream(cohort_group *group, void *stream)
{
    enum { POLLS_PER_LOOK = 64 };
    uint64_t completed = 0;
    for (struct wait wait = {.yields = true};;) {
        bool is_idle = false;
        TRY(device_is_idle(stream, &is_idle));
        if (group->device.nccl && (is_idle || wait.polls % POLLS_PER_LOOK == 0)) {
            /* Each of the group's calls that ends starts the deadline anew. */
            const uint64_t before = completed;
            TRY(nccl_look(group->device.nccl, &completed));
            if (completed != before)
                waiter_note_progress(&group->waiter);
        }
        if (is_idle)
            return COHORT_OK;
        TRY(waiter_pause(&group->waiter, &wait));
    }
}

static cohort_status await(cohort_group *group, void *stream)
{
    struct monitor *monitor = &group->monitor;
    watch_doubt_peers(&monitor->watch);
    monitor_enter(monitor, label_make(CALL_WAIT_STREAM, monitor->sequence), 0);
    const cohort_status status = poll_stream(group, stream);
    waiter_keep_mpi_moving(&group->waiter);
    return group_end_call(group, CALL_WAIT_STREAM, status);
}

cohort_status wait_stream(cohort_group *group, void *stream)
{
    const char *name = call_shapes[CALL_WAIT_STREAM].name;
    if (!group_is_usable(group))
        return group_fail(group, name, group_explain_unusable(group));
    /* A group with memory=host has no GPU, though its rank may have. */
    const int gpu = group->device.gpu >= 0 ? group->device.gpu : group->instance->placement.device;
    if (gpu < 0)
        return group_fail(
            group, name,
            FAIL(COHORT_ERR_ARGUMENT, "this rank has no GPU, and so no stream to wait for"));
    int previous = -1;
    cohort_status status = device_select(gpu, &previous);
    if (status == COHORT_OK)
        status = check_stream(stream);
    status = status == COHORT_OK ? await(group, stream) : group_fail(group, name, status);
    device_restore(previous);
    return status;
}
