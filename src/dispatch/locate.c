#include "dispatch/locate.h"

#include "dispatch/validate.h"

static cohort_status refuse_host_memory(const cohort_group *group, const void *data,
                                        const char *name)
{
    return FAIL(COHORT_ERR_ARGUMENT,
                "%s (%p) is host memory%s, but cohort_on_stream takes device memory; use "
                "cohort_now or cohort_later",
                name, data,
                group->settings.memory == MEMORY_HOST ? " under memory=host"
                : !group->device                      ? ", as this rank has no GPU"
                                                      : "");
}

static cohort_status locate_buffer(const cohort_group *group, const void *data, const char *name,
                                   cohort_when when, enum memory_kind *kind)
{
    *kind = group->device ? IN_DEVICE : IN_HOST;
    if (group->device && group->settings.memory == MEMORY_ANY) {
        const cohort_status status = device_locate(group->device, data, kind);
        if (status != COHORT_OK)
            return FAIL(status, "%s (%p)%s %s", name, data,
                        status == COHORT_ERR_ARGUMENT ? "" : ":", error_text());
    }
    if (*kind == IN_HOST && when.kind == WHEN_ON_STREAM)
        return refuse_host_memory(group, data, name);
    if (*kind == IN_DEVICE && when.kind == WHEN_LATER)
        return FAIL(COHORT_ERR_ARGUMENT,
                    "%s (%p) is device memory, but cohort_later takes host memory; use cohort_now "
                    "or cohort_on_stream",
                    name, data);
    return COHORT_OK;
}

static cohort_status check_stream_has_gpus(const cohort_group *group, const struct call *call)
{
    if (call->when.kind == WHEN_ON_STREAM && !group->has_gpus)
        return FAIL(COHORT_ERR_ARGUMENT,
                    "when is cohort_on_stream, but the group %s; use cohort_now or cohort_later",
                    group->settings.memory == MEMORY_HOST ? "has memory=host" : "has no GPU");
    return COHORT_OK;
}

cohort_status locate_buffers(const cohort_group *group, const struct call *call,
                             enum memory_kind kinds[2])
{
    const void *located = NULL;
    for (enum side side = SEND; side <= RECV; side++) {
        const void *data = call_first_byte(call, side, group->layout.rank, group->layout.size);
        if (data && data == located)
            kinds[side] = kinds[SEND];
        else if (data)
            TRY(locate_buffer(group, data, arguments_buffer_name(call, side), call->when,
                              &kinds[side]));
        located = data;
    }
    return check_stream_has_gpus(group, call);
}

cohort_status locate_messages(cohort_group *group, const struct call *call)
{
    struct transfers *host = &group->host_messages;
    struct transfers *device = &group->device_messages;
    device->count = 0;
    if (!group->has_gpus && call->when.kind != WHEN_ON_STREAM)
        return transfers_list(host, call, group->layout.rank, group->layout.size);

    /* Listed as device messages, since a stream call may allocate nothing. */
    TRY(transfers_list(device, call, group->layout.rank, group->layout.size));
    const int count = device->count;
    host->count = device->count = 0;
    for (int i = 0; i < count; i++) {
        const struct transfer transfer = device->items[i];
        enum memory_kind kind = IN_HOST;
        TRY(locate_buffer(group, transfer.data, "data", call->when, &kind));
        if (kind == IN_HOST)
            TRY(transfers_add(host, transfer));
        else
            device->items[device->count++] = transfer;
    }
    return check_stream_has_gpus(group, call);
}
