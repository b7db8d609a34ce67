#include "dispatch/locate.h"

#include "dispatch/validate.h"

cohort_status explain_memory(const cohort_group *group, const struct call *call, enum side side,
                             const void *data, enum memory_kind kind)
{
    const char *name = buffer_name(call->kind, side);
    if (kind == IN_DEVICE)
        return REFUSE(
            "%s (%p) is device memory, but cohort_later takes host memory; use cohort_now "
            "or cohort_on_stream",
            name, data);
    if (kind == IN_HOST)
        return REFUSE("%s (%p) is host memory%s, but cohort_on_stream takes device memory; use "
                      "cohort_now or cohort_later",
                      name, data,
                      group->settings.memory == MEMORY_HOST ? " under memory=host"
                      : !group->device.staging.device       ? ", as this rank has no GPU"
                                                            : "");
    const cohort_status status = device_explain_memory(group->device.staging.device, data);
    return FAIL(status, "%s (%p)%s %s", name, data, status == COHORT_ERR_ARGUMENT ? "" : ":",
                error_text());
}
