/* Sets the variables that frameworks read, for a group. */
#ifndef CORE_ENVIRONMENT_H
#define CORE_ENVIRONMENT_H

#include "cohort.h"

/* Collective. Errors have been through bracket_fail. */
cohort_status runtime_export_environment(cohort_group *group);

#endif
