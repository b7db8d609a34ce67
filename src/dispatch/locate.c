#include "dispatch/locate.h"

#include "dispatch/validate.h"

cohort_status explain_memory(const cohort_group *group, const struct call *call, enum side side,
                             const void *data, enum memory_kind kind, int holder)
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
                      : group->device.gpu < 0               ? ", as this rank has no GPU"
                                                            : "");
    if (holder == UNKNOWN_MEMORY)
        return FAIL(COHORT_ERR_DEVICE, "%s (%p): %s", name, data, error_text());
    return REFUSE("%s (%p) is memory on GPU %d, but this rank's GPU is %d", name, data, holder,
                  group->device.gpu);
}
