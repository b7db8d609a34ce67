#include "core/environment.h"

cohort_status cohort_export_env(cohort_group *group)
{
    return environment_export(group);
}
