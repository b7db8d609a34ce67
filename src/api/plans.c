#include "dispatch/persistent/state.h"
#include "dispatch/run.h"

cohort_when cohort_planned(cohort_plan **plan)
{
    return (cohort_when){WHEN_PLANNED, (void *)plan};
}

cohort_status cohort_plan_commit(cohort_plan *plan)
{
    group_note_site(plan ? plan->group : NULL, CALL_SITE());
    return plan ? persistent_commit(plan) : refuse_null("plan_commit", "plan");
}

cohort_status cohort_plan_run(cohort_plan *plan, cohort_when when)
{
    group_note_site(plan ? plan->group : NULL, CALL_SITE());
    struct call call = {CALL_PLAN_RUN, .when = when_copy(when), .persistent = plan};
    if (!plan)
        return group_refuse(NULL, &call, REFUSE("plan is NULL"));
    call.root = plan->number;
    return dispatch(plan->group, &call, NULL);
}

cohort_status cohort_plan_free(cohort_plan **plan)
{
    if (!plan)
        return refuse_null("plan_free", "plan");
    cohort_plan *freed = *plan;
    *plan = NULL;
    group_note_site(freed ? freed->group : NULL, CALL_SITE());
    return freed ? persistent_free(freed) : COHORT_OK;
}
