/* Sets the variables that frameworks read, for a group. */
#ifndef CORE_ENVIRONMENT_H
#define CORE_ENVIRONMENT_H

#include "cohort.h"

/* Collective. Errors have been through group_fail. */
cohort_status environment_export(cohort_group *group);

#endif
