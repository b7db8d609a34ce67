/* Runs a committed plan. Messages, halos and NCCL start first, so that they overlap with the rest.
 */
#include "dispatch/run.h"

#include "dispatch/persistent/state.h"

/* ---- Planning ---- */

/* A plan of pinned buffers may never see a stream, so its first run there makes that schedule. */
static cohort_status plan_on_stream(struct plan *plan, cohort_plan *persistent)
{
    const struct schedule *schedule = &persistent->schedules[WHEN_ON_STREAM];
    const struct pageable *pageable = &persistent->pageable;
    TRY(plan_check_gpus(plan));
    if (pageable->planned) {
        const struct call *call = &pageable->planned->call;
        const cohort_status status =
            explain_memory(plan->group, call, pageable->side, pageable->data, IN_HOST, HOST_MEMORY);
        return FAIL(status, "in the plan's call %d (%s), %s", pageable->planned->place,
                    shape_of(call)->name, error_text());
    }
    TRY(plan_select_gpu(plan));
    if (!schedule->steps)
        TRY(schedule_make(persistent, plan->call->when));
    /* The stream may be another than the last time, or be capturing now. */
    for (int i = 0; schedule->route == ROUTE_STAGED && i < schedule->step_count; i++) {
        struct step *step = &schedule->steps[i];
        step->call.when = plan->call->when;
        if (step->plan.route == ROUTE_STAGED && step->plan.method != METHOD_NOTHING)
            TRY(plan_check_route(&step->plan, false));
    }
    const struct device_routes *routes = &plan->group->device;
    return schedule->launch.part_count && !routes->abilities.takes_any_stream
               ? nccl_check_stream(routes->nccl, plan->call->when.target)
               : COHORT_OK;
}

cohort_status persistent_plan(struct plan *plan)
{
    cohort_plan *persistent = plan->call->persistent;
    const struct schedule *schedule = &persistent->schedules[plan->when];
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
        TRY(plan_on_stream(plan, persistent));
    plan->method = METHOD_PERSISTENT;
    plan->route = schedule->route;
    plan->bytes = persistent->bytes;
    if (plan->route != ROUTE_NCCL && plan->route != ROUTE_STAGED)
        return COHORT_OK;
    plan->kinds[SEND] = plan->kinds[RECV] = IN_DEVICE;
    return plan->when == WHEN_ON_STREAM ? COHORT_OK : plan_select_gpu(plan);
}

/* ---- Starting ---- */

/* The exchange module takes its transfers from the group's scratch. */
static cohort_status lend_transfers(const struct step *step)
{
    struct transfers *lent = step_scratch(step);
    step->plan.group->scratch.by_mpi.count = 0;
    TRY(transfers_reserve(lent, (size_t)step->transfers.count));
    for (lent->count = 0; lent->count < step->transfers.count; lent->count++)
        lent->items[lent->count] = step->transfers.items[lent->count];
    return COHORT_OK;
}

/* In a run that is not deferred, only halos are left under way. */
static cohort_status start_step(struct step *step)
{
    struct plan *plan = &step->plan;
    if (plan->method == METHOD_EXCHANGE)
        TRY(lend_transfers(step));
    TRY(plan_start(plan));
    return plan->when == WHEN_LATER || plan->method == METHOD_HALO ? COHORT_OK : plan_wait(plan);
}

static bool runs_by_itself(const struct step *step)
{
    return step->plan.route != ROUTE_NCCL;
}

static ALWAYS_INLINE cohort_status start_steps(const struct schedule *schedule, int first, int end)
{
    for (int i = first; i < end; i++)
        if (runs_by_itself(&schedule->steps[i]))
            TRY(start_step(&schedule->steps[i]));
    return COHORT_OK;
}

cohort_status persistent_start(struct plan *plan)
{
    cohort_plan *persistent = plan->call->persistent;
    struct schedule *schedule = &persistent->schedules[plan->when];
    struct host *host = &plan->group->host;
    persistent->is_pending = true;
    persistent->finished_steps = 0;
    if (schedule->on_host.count)
        TRY(host_exchange_start(
            &schedule->exchange, host, &schedule->on_host, CONTEXT_COLLECTIVES, NULL,
            plan->when == WHEN_LATER || schedule->step_count || schedule->fusion.is_posted));
    TRY(start_steps(schedule, 0, schedule->halo_count));
    if (schedule->launch.part_count)
        TRY(start_batch_on_nccl(plan, &schedule->launch));
    fusion_pack(&schedule->fusion);
    if (schedule->fusion.is_posted)
        TRY(posts_start(&host->posts, &schedule->fusion.post, plan->group->monitor.signature));
    return start_steps(schedule, schedule->halo_count, schedule->step_count);
}

/* ---- Finishing ---- */

static cohort_status finish(cohort_plan *persistent, const struct schedule *schedule)
{
    fusion_unpack(&schedule->fusion, persistent->group->layout.size);
    persistent->is_pending = false;
    /* Messages do not show which plan they belong to. */
    return schedule->on_host.count ? monitor_compare_quickly(&persistent->group->monitor)
                                   : COHORT_OK;
}

cohort_status persistent_test(struct plan *plan, bool *done)
{
    cohort_plan *persistent = plan->call->persistent;
    struct schedule *schedule = &persistent->schedules[WHEN_LATER];
    struct host *host = &plan->group->host;
    *done = true;
    if (schedule->on_host.count)
        TRY(host_exchange_test(&schedule->exchange, host, done));
    while (*done && persistent->finished_steps < schedule->step_count) {
        struct step *step = &schedule->steps[persistent->finished_steps];
        if (runs_by_itself(step))
            TRY(plan_test(&step->plan, done));
        persistent->finished_steps += *done;
    }
    if (*done && schedule->fusion.is_posted)
        TRY(posts_test(&host->posts, &schedule->fusion.post, done));
    if (*done)
        TRY(poll_on_nccl(plan, false, done));
    return *done ? finish(persistent, schedule) : COHORT_OK;
}

cohort_status persistent_wait(struct plan *plan)
{
    cohort_plan *persistent = plan->call->persistent;
    struct schedule *schedule = &persistent->schedules[plan->when];
    struct host *host = &plan->group->host;
    if (schedule->on_host.count)
        TRY(host_exchange_wait(&schedule->exchange, host));
    for (int i = 0; i < schedule->halo_count; i++)
        if (runs_by_itself(&schedule->steps[i]))
            TRY(halo_wait(&schedule->steps[i].plan));
    if (schedule->fusion.is_posted)
        TRY(posts_wait(&host->posts, &schedule->fusion.post));
    bool done = false;
    TRY(poll_on_nccl(plan, true, &done));
    return finish(persistent, schedule);
}
