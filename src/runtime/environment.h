/* Sets the variables that frameworks read, for a group. */
#ifndef RUNTIME_ENVIRONMENT_H
#define RUNTIME_ENVIRONMENT_H

#include "cohort.h"

/* Collective. Errors have been through bracket_fail. */
cohort_status runtime_export_environment(cohort_group *group);

#endif
