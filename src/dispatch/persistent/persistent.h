/* What the rest of the library asks of a cohort_plan. */
#pragma once

#include "dispatch/plan.h"

/* For a call with cohort_planned, on a usable group. Its error has been through group_refuse. */
cohort_status persistent_add(cohort_group *group, const struct call *call);

/* cohort_plan_commit and cohort_plan_free. */
cohort_status persistent_commit(cohort_plan *persistent);
cohort_status persistent_free(cohort_plan *persistent);

/* The steps of METHOD_PERSISTENT. */
cohort_status persistent_plan(struct plan *plan);
cohort_status persistent_start(struct plan *plan);
cohort_status persistent_test(struct plan *plan, bool *done);
cohort_status persistent_wait(struct plan *plan);
