/* Picks the routes of a plan's calls, once for each kind of `when`. */
#include "dispatch/persistent/state.h"
#include "dispatch/run.h"

static bool is_on_device(const struct planned_call *entry)
{
    return entry->agreed & IN_DEVICE;
}

/* ---- What the schedules share ---- */

static cohort_status split_messages(cohort_plan *persistent)
{
    for (int i = 0; i < persistent->messages.count; i++) {
        const struct transfer *message = &persistent->messages.items[i];
        const bool on_host = origin_of(persistent, message)->kind == IN_HOST;
        TRY(transfers_add(on_host ? &persistent->on_host : &persistent->on_device, *message));
    }
    return COHORT_OK;
}

static cohort_status fuse(cohort_plan *persistent)
{
    const struct call **calls = allocate((size_t)persistent->call_count, sizeof(struct call *));
    if (!calls)
        return COHORT_ERR_MEMORY;
    int count = 0;
    for (struct planned_call *entry = persistent->first; entry; entry = entry->next)
        if ((entry->is_fused = !is_on_device(entry) && fusion_takes(&entry->call)))
            calls[count++] = &entry->call;
    const cohort_status status =
        fusion_make(&persistent->fusion, &persistent->group->host, calls, count);
    free((void *)calls);
    return status;
}

/* ---- Steps ---- */

static void add_step(cohort_plan *persistent, enum when_kind when, const struct call *call)
{
    struct schedule *schedule = &persistent->schedules[when];
    struct step *step = &schedule->steps[schedule->step_count++];
    struct plan *plan = &step->plan;
    step->call = *call;
    step->call.when.kind = (int)when;
    plan_init(plan, persistent->group, &step->call, when, &step->host, &step->in_flight);
    if (plan->shape->is_halo) {
        /* It waits for the other calls first. */
        if (persistent->call_count > 1)
            plan->when = WHEN_LATER;
        plan->method = METHOD_HALO;
        plan->route = call->fields->halo->route;
        schedule->halo_count++;
    } else if (call->kind == CALL_SUM_EXACT) {
        plan->method = METHOD_EXACT_SUM;
        plan->route = persistent->group->host.uses_shm ? ROUTE_SHM : ROUTE_MPI;
    } else {
        host_plan(&step->host, &persistent->group->host, &step->call);
        plan->route = step->host.route;
    }
}

static cohort_status list_steps(cohort_plan *persistent, enum when_kind when)
{
    const struct fusion *fusion = &persistent->fusion;
    struct schedule *schedule = &persistent->schedules[when];
    schedule->steps = allocate((size_t)persistent->collective_count + 1, sizeof *schedule->steps);
    if (!schedule->steps)
        return COHORT_ERR_MEMORY;
    for (const struct planned_call *entry = persistent->first; entry; entry = entry->next)
        if (shape_of(&entry->call)->is_halo)
            add_step(persistent, when, &entry->call);
    for (int i = 0; i < fusion->call_count && !fusion->is_posted; i++)
        add_step(persistent, when, &fusion->calls[i]);
    for (const struct planned_call *entry = persistent->first; entry; entry = entry->next)
        if (entry->collective && !entry->is_fused && !shape_of(&entry->call)->is_halo)
            add_step(persistent, when, &entry->call);
    return COHORT_OK;
}

/* A plan reports the dearest route that any of its calls takes. */
static void note_route(struct schedule *schedule, enum route route)
{
    static const int costs[ROUTE_COUNT] = {
        [ROUTE_SHM] = 1, [ROUTE_MPI] = 2, [ROUTE_NCCL] = 3, [ROUTE_STAGED] = 4};
    if (costs[route] > costs[schedule->route])
        schedule->route = route;
}

static cohort_status settle_routes(cohort_plan *persistent, struct schedule *schedule)
{
    struct host *host = &persistent->group->host;
    for (struct step *step = schedule->steps; step < schedule->steps + schedule->step_count;
         step++) {
        if (step->host.algorithm == HOST_UNDECIDED) {
            TRY(host_agree(&step->host, host, &step->call));
            step->plan.route = step->host.route;
        }
        note_route(schedule, step->plan.route);
    }
    if (persistent->fusion.is_posted)
        note_route(schedule, ROUTE_SHM);
    if (persistent->on_host.count || schedule->route == ROUTE_NONE)
        note_route(schedule, host_exchange_route(host, &persistent->on_host));
    return COHORT_OK;
}

/* ---- The whole ---- */

static cohort_status make_locally(cohort_plan *persistent)
{
    TRY(split_messages(persistent));
    for (const struct planned_call *entry = persistent->first; entry; entry = entry->next) {
        if (is_on_device(entry) || persistent->on_device.count)
            return FAIL(COHORT_ERR_UNSUPPORTED, "plans take host memory");
        if (entry->call.kind == CALL_SUM_EXACT)
            persistent->exact_sum = entry;
    }
    TRY(fuse(persistent));
    TRY(list_steps(persistent, WHEN_NOW));
    return list_steps(persistent, WHEN_LATER);
}

cohort_status schedules_make(cohort_plan *persistent)
{
    TRY(error_agree(make_locally(persistent), persistent->group->control));
    TRY(settle_routes(persistent, &persistent->schedules[WHEN_NOW]));
    return settle_routes(persistent, &persistent->schedules[WHEN_LATER]);
}

void schedules_free(cohort_plan *persistent)
{
    for (size_t when = 0; when < COUNT_OF(persistent->schedules); when++) {
        struct schedule *schedule = &persistent->schedules[when];
        for (int i = 0; i < schedule->step_count; i++)
            host_exchange_free(&schedule->steps[i].in_flight);
        free(schedule->steps);
        *schedule = (struct schedule){0};
    }
    host_exchange_free(&persistent->exchange);
    /* After a failure MPI may still use it. */
    if (persistent->is_pending && !persistent->fusion.is_posted)
        persistent->fusion.packed = NULL;
    fusion_free(&persistent->fusion);
    transfers_trim(&persistent->on_host, 0);
    transfers_trim(&persistent->on_device, 0);
}
