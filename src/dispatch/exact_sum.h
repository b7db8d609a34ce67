/* Runs a CALL_SUM_EXACT: each rank adds up its own terms, and an integer allreduce merges them. */
#ifndef DISPATCH_EXACT_SUM_H
#define DISPATCH_EXACT_SUM_H

#include "core/group.h"

/* Sets the group's last route. */
cohort_status exact_sum_on_host(cohort_group *group, const struct call *call);

/* Takes what staging_run takes. */
cohort_status exact_sum_staged(cohort_group *group, const struct call *call,
                               const enum memory_kind kinds[2]);

#endif
