/* Makes and finds groups within an instance. Errors have been through group_fail. */
#pragma once

#include "core/group.h"

cohort_status subgroup_split(cohort_group *parent, int color, int key, const char *settings,
                             cohort_group **group);
cohort_status subgroup_select(cohort_group *parent, const int *ranks, int count,
                              const char *settings, cohort_group **group);

cohort_group *subgroup_find(struct instance *instance, const char *name);
