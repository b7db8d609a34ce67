/* Finds where a call's buffers lie, and refuses memory that its `when` cannot take. */
#ifndef DISPATCH_LOCATE_H
#define DISPATCH_LOCATE_H

#include "core/group.h"
#include "dispatch/validate.h"

/* These set the error. `status` is that of device_locate. */
COLD void explain_memory(const cohort_group *group, const void *data, const char *name,
                         enum memory_kind kind, cohort_status status);
COLD void explain_stream_without_gpus(const cohort_group *group);

/* Has a call's memory to be looked at? */
static ALWAYS_INLINE bool locate_is_needed(const cohort_group *group, const struct call *call)
{
    return group->device.are_open || call->when.kind == WHEN_ON_STREAM;
}

static ALWAYS_INLINE cohort_status locate_buffer(const cohort_group *group, const struct call *call,
                                                 enum side side, const void *data,
                                                 enum memory_kind *kind)
{
    const struct device *device = group->device.staging.device;
    cohort_status status = COHORT_OK;
    if (device && group->settings.memory == MEMORY_ANY)
        status = device_locate(device, data, kind);
    else
        *kind = device ? IN_DEVICE : IN_HOST;
    if (status == COHORT_OK && call->when.kind != (*kind == IN_HOST ? WHEN_ON_STREAM : WHEN_LATER))
        return COHORT_OK;
    explain_memory(group, data, buffer_name(call->kind, side), *kind, status);
    return status == COHORT_OK ? COHORT_ERR_ARGUMENT : status;
}

/* `kinds` starts as zeros, which a side without data keeps. */
static ALWAYS_INLINE cohort_status locate_sides(const cohort_group *group, const struct call *call,
                                                enum memory_kind kinds[2])
{
    const void *send = call_first_byte(call, SEND, group->layout.rank, group->layout.size);
    const void *recv = call_first_byte(call, RECV, group->layout.rank, group->layout.size);
    if (send)
        TRY(locate_buffer(group, call, SEND, send, &kinds[SEND]));
    if (recv == send)
        kinds[RECV] = kinds[SEND];
    return recv && recv != send ? locate_buffer(group, call, RECV, recv, &kinds[RECV]) : COHORT_OK;
}

#endif
