/* Runs a CALL_SUM_EXACT: each rank adds up its own terms, and an integer allreduce merges them. */
#pragma once

#include "staged/staging.h"

/* `staging` serves the sides whose kind is IN_DEVICE. `route` is as for host_run. */
cohort_status exact_sum_run(struct host *host, struct staging *staging, const struct call *call,
                            const enum memory_kind kinds[2], enum route *route);
