#include "dispatch/locate.h"

void explain_memory(const cohort_group *group, const void *data, const char *name,
                    enum memory_kind kind, cohort_status status)
{
    if (status != COHORT_OK)
        error_set("%s (%p)%s %s", name, data, status == COHORT_ERR_ARGUMENT ? "" : ":",
                  error_text());
    else if (kind == IN_DEVICE)
        error_set("%s (%p) is device memory, but cohort_later takes host memory; use cohort_now "
                  "or cohort_on_stream",
                  name, data);
    else
        error_set("%s (%p) is host memory%s, but cohort_on_stream takes device memory; use "
                  "cohort_now or cohort_later",
                  name, data,
                  group->settings.memory == MEMORY_HOST ? " under memory=host"
                  : !group->device.staging.device       ? ", as this rank has no GPU"
                                                        : "");
}

void explain_stream_without_gpus(const cohort_group *group)
{
    error_set("when is cohort_on_stream, but the group %s; use cohort_now or cohort_later",
              group->settings.memory == MEMORY_HOST ? "has memory=host" : "has no GPU");
}
