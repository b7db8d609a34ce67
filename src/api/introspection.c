#include "core/group.h"

const char *cohort_status_name(cohort_status status)
{
#define NAMED(constant) [constant] = #constant
    static const char *const names[] = {NAMED(COHORT_OK),           NAMED(COHORT_ERR_ARGUMENT),
                                        NAMED(COHORT_ERR_SETTING),  NAMED(COHORT_ERR_LAUNCH),
                                        NAMED(COHORT_ERR_MISMATCH), NAMED(COHORT_ERR_TIMEOUT),
                                        NAMED(COHORT_ERR_MEMORY),   NAMED(COHORT_ERR_MPI),
                                        NAMED(COHORT_ERR_DEVICE),   NAMED(COHORT_ERR_UNSUPPORTED)};
    return (size_t)status < COUNT_OF(names) ? names[status] : "not a cohort_status";
}

const char *cohort_last_error(void)
{
    return error_text();
}

const char *cohort_last_route(const cohort_group *group)
{
    return route_names[group ? group->last_route : ROUTE_NONE];
}

const char *cohort_version(void)
{
    return PACKAGE_VERSION;
}
