/* Makes and ends groups within an instance. Errors have been through bracket_fail. */
#ifndef CORE_SUBGROUPS_H
#define CORE_SUBGROUPS_H

#include "core/group.h"

cohort_status subgroup_split(cohort_group *parent, int color, int key, const char *settings,
                             cohort_group **group);
cohort_status subgroup_select(cohort_group *parent, const int *ranks, int count,
                              const char *settings, cohort_group **group);

/* It waits for peers only inside NCCL, and under check=all or stats=on. */
cohort_status subgroup_free(cohort_group *group);

cohort_group *subgroup_find(struct instance *instance, const char *name);

/* Ending a group, the world too, has two halves. The first waits for this rank's own work, and
 * tells the peers; the second may wait for them, and closes the group. */
cohort_status group_say_farewell(cohort_group *group);
cohort_status group_depart(cohort_group *group);

#endif
