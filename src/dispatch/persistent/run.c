/* Runs a committed plan. Messages and halos start first, so that they move while the rest runs. */
#include "dispatch/run.h"

#include "dispatch/persistent/state.h"

cohort_status persistent_plan(struct plan *plan)
{
    const cohort_plan *persistent = plan->call->persistent;
    if (!persistent->number)
        return REFUSE("the plan is not committed; call cohort_plan_commit first");
    if (persistent->is_pending)
        return REFUSE("the last run of plan %d is still pending; wait for it first",
                      persistent->number);
    if (plan->when == WHEN_LATER && persistent->exact_sum)
        return FAIL(COHORT_ERR_UNSUPPORTED,
                    "the plan's call %d is an exact sum, which cannot be deferred",
                    persistent->exact_sum->place);
    if (plan->when == WHEN_ON_STREAM)
        return REFUSE("plans take host memory, not cohort_on_stream");
    plan->method = METHOD_PERSISTENT;
    plan->route = persistent->schedules[plan->when].route;
    plan->bytes = persistent->bytes;
    return COHORT_OK;
}

/* ---- Starting ---- */

static cohort_status start_step(struct plan *plan)
{
    if (plan->method == METHOD_HALO)
        return halo_start(plan);
    /* Blocks that go pair by pair are listed in the group's scratch, which other calls use too. */
    if (plan->method != METHOD_EXACT_SUM)
        TRY(plan_as_host_chose(plan));
    TRY(plan_start(plan));
    return plan->when == WHEN_LATER ? COHORT_OK : plan_wait(plan);
}

static cohort_status start_steps(const struct schedule *schedule, int first, int end)
{
    for (int i = first; i < end; i++)
        TRY(start_step(&schedule->steps[i].plan));
    return COHORT_OK;
}

cohort_status persistent_start(struct plan *plan)
{
    cohort_plan *persistent = plan->call->persistent;
    const struct schedule *schedule = &persistent->schedules[plan->when];
    struct host *host = &plan->group->host;
    persistent->is_pending = true;
    persistent->finished_steps = 0;
    if (persistent->on_host.count)
        TRY(host_exchange_start(&persistent->exchange, host, &persistent->on_host,
                                CONTEXT_COLLECTIVES, NULL,
                                plan->when == WHEN_LATER || persistent->collective_count));
    TRY(start_steps(schedule, 0, schedule->halo_count));
    fusion_pack(&persistent->fusion);
    if (persistent->fusion.is_posted)
        TRY(posts_start(&host->posts, &persistent->fusion.post, plan->group->monitor.signature));
    return start_steps(schedule, schedule->halo_count, schedule->step_count);
}

/* ---- Finishing ---- */

static void finish(cohort_plan *persistent)
{
    fusion_unpack(&persistent->fusion, persistent->group->layout.size);
    persistent->is_pending = false;
}

cohort_status persistent_test(struct plan *plan, bool *done)
{
    cohort_plan *persistent = plan->call->persistent;
    const struct schedule *schedule = &persistent->schedules[WHEN_LATER];
    struct host *host = &plan->group->host;
    *done = true;
    if (persistent->on_host.count)
        TRY(host_exchange_test(&persistent->exchange, host, done));
    while (*done && persistent->finished_steps < schedule->step_count) {
        TRY(plan_test(&schedule->steps[persistent->finished_steps].plan, done));
        persistent->finished_steps += *done;
    }
    if (*done && persistent->fusion.is_posted)
        TRY(posts_test(&host->posts, &persistent->fusion.post, done));
    if (*done)
        finish(persistent);
    return COHORT_OK;
}

cohort_status persistent_wait(struct plan *plan)
{
    cohort_plan *persistent = plan->call->persistent;
    const struct schedule *schedule = &persistent->schedules[plan->when];
    struct host *host = &plan->group->host;
    if (persistent->on_host.count)
        TRY(host_exchange_wait(&persistent->exchange, host));
    for (int i = 0; i < schedule->halo_count; i++)
        TRY(halo_wait(&schedule->steps[i].plan));
    if (persistent->fusion.is_posted)
        TRY(posts_wait(&host->posts, &persistent->fusion.post));
    finish(persistent);
    return COHORT_OK;
}
