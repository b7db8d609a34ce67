/* Picks the routes of a plan's calls, once for each kind of `when`. */
#include "dispatch/halo/on_device.h"
#include "dispatch/persistent/state.h"
#include "dispatch/planner.h"

/* A schedule that is being made. */
struct draft {
    cohort_plan *persistent;
    struct schedule *schedule;
    cohort_when when;
};

/* On a stream, pinned memory is device memory. */
static enum memory_kind kind_in(const struct draft *draft, enum memory_kind kind)
{
    return kind && draft->when.kind == WHEN_ON_STREAM ? IN_DEVICE : kind;
}

static bool is_on_host(const struct draft *draft, const struct planned_call *planned)
{
    return draft->when.kind != WHEN_ON_STREAM && !(planned->agreed & IN_DEVICE);
}

static bool is_fused(const struct draft *draft, const struct planned_call *planned)
{
    return is_on_host(draft, planned) && fusion_takes(&planned->call);
}

/* ---- Steps ---- */

static struct step *add_step(const struct draft *draft, const struct call *call,
                             const enum memory_kind kinds[2])
{
    cohort_group *group = draft->persistent->group;
    const enum when_kind when = (enum when_kind)draft->when.kind;
    struct step *step = &draft->schedule->steps[draft->schedule->step_count++];
    step->call = *call;
    step->call.when = draft->when;
    plan_init(&step->plan, group, &step->call, when, &step->host,
              when == WHEN_LATER ? &step->in_flight : &group->scratch.in_flight);
    for (enum side side = SEND; kinds && side <= RECV; side++)
        step->plan.kinds[side] = kind_in(draft, kinds[side]);
    return step;
}

/* Planning has listed them in the group's scratch, which other calls use too. */
static cohort_status keep_transfers(struct step *step)
{
    const struct transfers *listed = step_scratch(step);
    for (int i = 0; step->plan.method == METHOD_EXCHANGE && i < listed->count; i++)
        TRY(transfers_add(&step->transfers, listed->items[i]));
    return COHORT_OK;
}

static cohort_status add_halo(const struct draft *draft, struct planned_call *planned)
{
    struct plan *plan = &add_step(draft, &planned->call, planned->kinds)->plan;
    draft->schedule->halo_count++;
    plan->method = METHOD_HALO;
    plan->route = planned->fields.halo->route;
    if (plan_has_device_memory(plan))
        TRY(halo_plan_on_device(plan));
    if (plan->route != ROUTE_NCCL) {
        /* The other calls run between its start and its wait. */
        plan->when = draft->persistent->call_count > 1 ? WHEN_LATER : plan->when;
        return COHORT_OK;
    }
    if ((plan->halo_run = planned->on_nccl))
        return COHORT_OK;
    struct halo_run *run = halo_take_run(plan);
    if (!run)
        return COHORT_ERR_MEMORY;
    /* The run stays busy, so its host buffer would never be used again. */
    buffer_free(&run->packed);
    const cohort_status status = halo_prepare_for_plan(run, plan->when);
    run->is_busy = status == COHORT_OK;
    plan->halo_run = planned->on_nccl = run->is_busy ? run : NULL;
    return status;
}

/* Device messages travel as the blocks of a collective, and so never meet ordinary staged ones. */
static cohort_status add_messages(const struct draft *draft)
{
    const cohort_plan *persistent = draft->persistent;
    struct step *step = NULL;
    for (int i = 0; i < persistent->messages.count; i++) {
        const struct transfer *message = &persistent->messages.items[i];
        const bool on_host = kind_in(draft, origin_of(persistent, message)->kind) == IN_HOST;
        if (!on_host && !step) {
            step = add_step(draft, &(struct call){.kind = CALL_ALLTOALLV},
                            (const enum memory_kind[]){IN_DEVICE, IN_DEVICE});
            step->plan.method = METHOD_EXCHANGE;
            step->plan.route = persistent->group->device.nccl ? ROUTE_NCCL : ROUTE_STAGED;
            step->is_messages = true;
        }
        TRY(transfers_add(on_host ? &draft->schedule->on_host : &step->transfers, *message));
    }
    return COHORT_OK;
}

static cohort_status add_fusion(const struct draft *draft)
{
    const cohort_plan *persistent = draft->persistent;
    struct fusion *fusion = &draft->schedule->fusion;
    const struct call **calls = allocate((size_t)persistent->call_count, sizeof(struct call *));
    if (!calls)
        return COHORT_ERR_MEMORY;
    int count = 0;
    for (const struct planned_call *planned = persistent->first; planned; planned = planned->next)
        if (is_fused(draft, planned))
            calls[count++] = &planned->call;
    cohort_status status = fusion_make(fusion, &persistent->group->host, calls, count);
    free((void *)calls);
    for (int i = 0; status == COHORT_OK && !fusion->is_posted && i < fusion->call_count; i++)
        status = plan_on_host(&add_step(draft, &fusion->calls[i], NULL)->plan);
    return status;
}

static cohort_status add_collective(const struct draft *draft, const struct planned_call *planned)
{
    struct step *step = add_step(draft, &planned->call, planned->kinds);
    const bool is_mixed = draft->when.kind != WHEN_ON_STREAM && planned->agreed != IN_DEVICE;
    /* An exact sum on the host learns its route only as it runs. */
    step->plan.route = draft->persistent->group->host.uses_shm ? ROUTE_SHM : ROUTE_MPI;
    TRY(is_on_host(draft, planned) ? plan_on_host(&step->plan)
                                   : plan_on_device(&step->plan, is_mixed));
    return keep_transfers(step);
}

static cohort_status add_steps(const struct draft *draft)
{
    struct planned_call *const first = draft->persistent->first;
    for (struct planned_call *planned = first; planned; planned = planned->next)
        if (shape_of(&planned->call)->is_halo)
            TRY(add_halo(draft, planned));
    TRY(add_messages(draft));
    TRY(add_fusion(draft));
    for (const struct planned_call *planned = first; planned; planned = planned->next)
        if (planned->collective && !shape_of(&planned->call)->is_halo && !is_fused(draft, planned))
            TRY(add_collective(draft, planned));
    return COHORT_OK;
}

/* ---- The launch ---- */

static cohort_status for_each_halo(const struct schedule *schedule, nccl_step *kernel, void *stream)
{
    for (int i = 0; i < schedule->halo_count; i++)
        if (schedule->steps[i].plan.route == ROUTE_NCCL)
            TRY(kernel(schedule->steps[i].plan.halo_run, stream));
    return COHORT_OK;
}

static cohort_status pack_halos(void *context, void *stream)
{
    return for_each_halo(context, halo_pack_on_device, stream);
}

static cohort_status unpack_halos(void *context, void *stream)
{
    return for_each_halo(context, halo_unpack_on_device, stream);
}

static void make_launch(struct schedule *schedule)
{
    int count = 0;
    for (int i = 0; i < schedule->step_count; i++) {
        const struct step *step = &schedule->steps[i];
        const enum method method = step->plan.method;
        if (step->plan.route != ROUTE_NCCL || method == METHOD_NOTHING)
            continue;
        const struct transfers *transfers = method == METHOD_HALO ? &step->plan.halo_run->transfers
                                            : method == METHOD_EXCHANGE ? &step->transfers
                                                                        : NULL;
        const bool is_collective = method != METHOD_HALO && !step->is_messages;
        schedule->parts[count++] =
            (struct nccl_part){is_collective ? &step->call : NULL, transfers};
    }
    schedule->launch =
        (struct nccl_batch){schedule->parts, count, pack_halos, unpack_halos, schedule};
}

/* ---- The whole ---- */

/* A plan reports the last of these routes that any of its calls takes. */
static enum route prevailing(enum route a, enum route b)
{
    static const int order[ROUTE_COUNT] = {
        [ROUTE_SHM] = 1, [ROUTE_MPI] = 2, [ROUTE_NCCL] = 3, [ROUTE_STAGED] = 4};
    return order[a] > order[b] ? a : b;
}

static void find_route(struct schedule *schedule, const struct host *host)
{
    enum route route = schedule->fusion.is_posted ? ROUTE_SHM : ROUTE_NONE;
    for (int i = 0; i < schedule->step_count; i++)
        route = prevailing(route, schedule->steps[i].plan.route);
    if (schedule->on_host.count || route == ROUTE_NONE)
        route = prevailing(route, host_exchange_route(host, &schedule->on_host));
    schedule->route = route;
}

static void free_schedule(struct schedule *schedule, bool is_pending)
{
    for (int i = 0; i < schedule->step_count; i++) {
        host_exchange_free(&schedule->steps[i].in_flight);
        transfers_trim(&schedule->steps[i].transfers, 0);
    }
    host_exchange_free(&schedule->exchange);
    transfers_trim(&schedule->on_host, 0);
    /* After a failure MPI may still use it. */
    if (is_pending && !schedule->fusion.is_posted)
        schedule->fusion.packed = NULL;
    fusion_free(&schedule->fusion);
    free(schedule->steps);
    free(schedule->parts);
    *schedule = (struct schedule){0};
}

cohort_status schedule_make(cohort_plan *persistent, cohort_when when)
{
    struct schedule *schedule = &persistent->schedules[when.kind];
    const size_t most = (size_t)persistent->collective_count + 1;
    const int gpu = persistent->group->device.gpu;
    int previous = -1;
    schedule->steps = allocate(most, sizeof *schedule->steps);
    schedule->parts = allocate(most, sizeof *schedule->parts);
    cohort_status status = schedule->steps && schedule->parts ? COHORT_OK : COHORT_ERR_MEMORY;
    if (status == COHORT_OK && gpu >= 0)
        status = device_select(gpu, &previous);
    if (status == COHORT_OK)
        status = add_steps(&(struct draft){persistent, schedule, when});
    device_restore(previous);
    if (status != COHORT_OK) {
        free_schedule(schedule, false);
        return status;
    }
    make_launch(schedule);
    find_route(schedule, &persistent->group->host);
    return COHORT_OK;
}

cohort_status schedule_agree_on_sizes(cohort_plan *persistent)
{
    struct schedule *schedule = &persistent->schedules[WHEN_NOW];
    cohort_status status = COHORT_OK;
    for (struct step *step = schedule->steps; step < schedule->steps + schedule->step_count;
         step++) {
        if (step->plan.method != METHOD_AGREE_ON_SIZE)
            continue;
        /* A rank that has failed still takes part in the later agreements. */
        const cohort_status agreed = plan_agree_on_size(&step->plan);
        if (status == COHORT_OK)
            status = agreed == COHORT_OK ? keep_transfers(step) : agreed;
    }
    find_route(schedule, &persistent->group->host);
    return status;
}

void schedules_free(cohort_plan *persistent)
{
    for (size_t when = 0; when < COUNT_OF(persistent->schedules); when++)
        free_schedule(&persistent->schedules[when], persistent->is_pending);
}
