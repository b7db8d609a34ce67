#include "api/internal.h"

#include "core/instance.h"
#include "core/leave.h"
#include "core/nccl_start.h"
#include "core/routes.h"
#include "device/gpus.h"
#include "dispatch/run.h"
#include "monitor/report/report.h"
#include "monitor/watchdog/fatal.h"

#include <stdio.h>

/* ---- Instances and groups ---- */

cohort_status internal_init(MPI_Comm comm, const char *settings, const struct client *client,
                            cohort_group **world)
{
    TRY(instance_start((struct given_comm){.c = comm}, settings, client, world));
    watchdog_pause();
    (*world)->settings.errors = ERRORS_RETURN;
    watchdog_resume();
    return COHORT_OK;
}

void internal_end_job(cohort_group *world, cohort_status status)
{
    fatal_end(world ? &world->instance->monitor : NULL, status, error_text());
}

void internal_abandon_nccl(cohort_group *world)
{
    routes_take_nccl(world);
    for (cohort_group *group = world->instance->newest; group; group = group->older)
        routes_take_nccl(group);
}

cohort_status internal_group_from_comm(cohort_group *world, MPI_Comm comm, const char *name,
                                       struct comm_source source, cohort_group **group)
{
    MPI_Comm control = MPI_COMM_NULL;
    TRY(own_comm_copy(source, comm, &control));
    struct settings settings = world->settings;
    settings.memory = MEMORY_HOST;
    snprintf(settings.name, sizeof settings.name, "%s", name);
    cohort_group *made = group_create(world->instance, &settings);
    cohort_status status = agree_on_allocation(made, control);
    if (status == COHORT_OK)
        status = group_open(made, control, source, control);
    else
        PMPI_Comm_free(&control);
    if (status == COHORT_OK)
        group_enlist(*group = made);
    else if (made)
        group_destroy(made);
    return status;
}

void internal_rename(cohort_group *group, const char *name)
{
    watchdog_pause();
    snprintf(group->settings.name, sizeof group->settings.name, "%s", name);
    watchdog_resume();
    monitor_forget_name(&group->monitor);
}

struct group_facts internal_facts(const cohort_group *group)
{
    return (struct group_facts){.settings = &group->settings,
                                .layout = &group->layout,
                                .directory = group->instance->monitor.directory,
                                .key = group->key,
                                .signature = group->monitor.signature,
                                .is_broken = group->broken,
                                .uses_shm = group->host.uses_shm,
                                .free_would_wait =
                                    group->device.nccl || leave_waits_for_peers(group),
                                .is_oversubscribed = group->instance->placement.oversubscribed};
}

struct profile *internal_profile(const cohort_group *world)
{
    return world->instance->monitor.profile.data;
}

void internal_note_gpu(const cohort_group *world, int ordinal)
{
    char bus_id[BUS_ID_CAPACITY] = "";
    (void)gpus_find_bus_id(ordinal, bus_id);
    profile_note_gpu(internal_profile(world), bus_id);
}

enum route internal_last_route(const cohort_group *group)
{
    return group->last_route;
}

enum process_state internal_process_state(const cohort_group *world, int rank)
{
    return report_state_of(&world->monitor, rank);
}

/* ---- GPUs ---- */

cohort_status internal_expect_gpus(cohort_group *group)
{
    TRY(error_agree(routes_open_staging(group, -1), group->control));
    group->settings.memory = MEMORY_ANY;
    routes_expect_device_memory(group);
    return COHORT_OK;
}

cohort_status internal_use_gpu(cohort_group *group, int ordinal)
{
    return routes_open_staging(group, ordinal);
}

cohort_status internal_ask_nccl(cohort_group *group, const struct call *call, bool *takes_it)
{
    *takes_it = nccl_serves(call->kind, call->type, call->op);
    if (*takes_it)
        TRY(group_start_nccl(group));
    *takes_it = *takes_it && group->device.nccl;
    return COHORT_OK;
}

void internal_release_nccl(cohort_group *group)
{
    if (!group->device.nccl || group->broken)
        return;
    struct nccl_route *route = routes_take_nccl(group);
    group->device.awaits_nccl = true;
    /* After cudaDeviceReset its streams are gone. */
    if (!device_has_shut_down() && gpus_in_use(group->device.gpu))
        nccl_release(route);
}

/* ---- Calls ---- */

static ALWAYS_INLINE void show_alias(const cohort_group *group, uint16_t alias)
{
    recorder_show_alias(&group->monitor.recorder, group->monitor.sequence + 1, alias);
}

static ALWAYS_INLINE cohort_status run_as(enum call_kind kind, cohort_group *group,
                                          struct call *call, const enum memory_kind kinds[2])
{
    call->kind = kind;
    call->when.kind = WHEN_NOW;
    return dispatch(group, call, kinds);
}

/* With a constant kind, most of the work folds away, which shows in the quickest calls. */
cohort_status internal_run(cohort_group *group, struct call *call, const enum memory_kind kinds[2],
                           uint16_t alias)
{
    show_alias(group, alias);
    return call->kind == CALL_ALLREDUCE   ? run_as(CALL_ALLREDUCE, group, call, kinds)
           : call->kind == CALL_BROADCAST ? run_as(CALL_BROADCAST, group, call, kinds)
           : call->kind == CALL_BARRIER   ? run_as(CALL_BARRIER, group, call, kinds)
                                          : run_as(call->kind, group, call, kinds);
}

/* Begins `call` for a step ahead of it. The check compares the records, and `checked`'s counts. */
static cohort_status begin_ahead(cohort_group *group, const struct call *call, uint16_t alias,
                                 const struct call *checked)
{
    struct monitor *monitor = &group->monitor;
    show_alias(group, alias);
    monitor_begin(monitor, false, record_make(call, group->layout.size), 0);
    host_sign(&group->host, monitor->signature);
    return monitor->checks.is_due ? cross_check_run(monitor, checked) : COHORT_OK;
}

cohort_status internal_vote(cohort_group *group, const struct call *call, uint16_t alias,
                            uint64_t *votes, size_t count)
{
    if (group->broken)
        return group_refuse(group, call, group_explain_unusable(group));
    const struct call sum = call_to_combine(votes, count, COHORT_U64, COHORT_SUM);
    /* The check gets the sum, not the call: the client compares uneven counts by its votes. */
    cohort_status status = begin_ahead(group, call, alias, &sum);
    if (status == COHORT_OK)
        status = host_run(&group->host, sum, NULL);
    return group_end_call(group, call->kind, status);
}

void internal_retract(cohort_group *group)
{
    monitor_retract(&group->monitor);
}

void internal_assume_kinds(cohort_group *group, unsigned kinds)
{
    group->device.agreed = (struct verdict){kinds, .is_shared = true};
    group->device.declines = false;
}

bool internal_decline_devices(cohort_group *group, const struct call *call)
{
    group->device.declines = true;
    /* A cross-node check must run once per call, but a rank that consults begins its call twice. */
    if (group->monitor.checks.is_due || agreement_choose(group, call) == AGREEMENT_FIRST)
        group->device.declines = false;
    return group->device.declines;
}

cohort_status internal_consult(cohort_group *group, const struct call *call, uint16_t alias,
                               unsigned *shared_kinds)
{
    if (group->broken)
        return group_refuse(group, call, group_explain_unusable(group));
    struct verdict *verdict = &group->device.agreed;
    cohort_status status = begin_ahead(group, call, alias, call);
    if (status == COHORT_OK)
        status = agreement_reach(group, call, IN_DEVICE, verdict);
    *shared_kinds = verdict->is_shared ? verdict->kinds : 0;
    return group_end_call(group, call->kind, status);
}

cohort_status internal_begin_external(cohort_group *group, enum call_kind kind)
{
    if (group->broken)
        return COHORT_OK;
    show_alias(group, 0);
    if (group->settings.check != CHECK_ALL) {
        recorder_show_external(&group->monitor.recorder,
                               label_make(kind, group->monitor.sequence + 1));
        return COHORT_OK;
    }
    const struct call call = {.kind = kind, .op = COHORT_SUM};
    TRY(group_begin_together(group, &call));
    return group_end_together(group, &call, COHORT_OK);
}

void internal_end_external(cohort_group *group, enum call_kind kind, bool counts)
{
    const struct call call = {.kind = kind, .op = COHORT_SUM};
    if (counts && !group->broken && group->settings.check != CHECK_ALL)
        monitor_publish(&group->monitor, record_make(&call, group->layout.size));
    recorder_show_external(&group->monitor.recorder, 0);
}
