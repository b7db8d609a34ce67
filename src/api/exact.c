#include "dispatch/run.h"

cohort_status cohort_sum_exact(const double *terms, size_t count, size_t stride, size_t fields,
                               double *sums, cohort_group *group, cohort_when when)
{
    const struct call call = {.kind = CALL_SUM_EXACT,
                              .send = count ? terms : NULL,
                              .recv = sums,
                              .count = fields,
                              .type = COHORT_F64,
                              .terms = &(const struct terms){count, stride},
                              .when = when_copy(when)};
    return dispatch_any(group, call, NULL);
}
