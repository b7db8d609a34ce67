#include "core/subgroups.h"

#include "core/bracket.h"
#include "dispatch/requests.h"
#include "monitor/report/report.h"
#include "monitor/watchdog/fatal.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

/* ---- Making ---- */

static cohort_status inherit_settings(cohort_group *parent, const char *text,
                                      struct settings *settings)
{
    *settings = parent->settings;
    snprintf(settings->name, sizeof settings->name, "%.50s.%d", parent->settings.name,
             ++parent->splits);
    return settings_apply(settings, text, SCOPE_GROUP);
}

static cohort_status open_child(cohort_group *parent, MPI_Comm comm, cohort_group *child)
{
    TRY(group_open(child, comm, (struct comm_source){comm, TAG_NEW_COMM}, parent->user,
                   parent->world_ranks[parent->layout.rank]));
    group_enlist(child);
    return COHORT_OK;
}

/* `status` is this rank's verdict on its arguments. One rank's bad argument fails on all. */
static cohort_status make(cohort_group *parent, cohort_status status, int color, int key,
                          const char *text, cohort_group **group)
{
    struct settings settings;
    const cohort_status inherited = inherit_settings(parent, text, &settings);
    if (status == COHORT_OK && !group)
        status = FAIL(COHORT_ERR_ARGUMENT, "group is NULL; pass the address of a handle");
    else if (status == COHORT_OK)
        status = inherited;
    cohort_group *child = NULL;
    if (status == COHORT_OK && color != COHORT_NO_COLOR &&
        !(child = group_create(parent->instance, &settings)))
        status = COHORT_ERR_MEMORY;
    status = error_agree(status, parent->control);

    MPI_Comm comm = MPI_COMM_NULL;
    if (status == COHORT_OK) {
        status = CALL_MPI(MPI_Comm_split, parent->control, color, key, &comm);
        if (status != COHORT_OK)
            error_set("%s; MPI may have run out of communicators", error_text());
        else if (child)
            status = open_child(parent, comm, child);
    }
    if (status == COHORT_OK && group)
        *group = child;
    else if (child)
        group_destroy(child);
    return status;
}

static cohort_status begin(cohort_group *parent, const struct call *call, cohort_group **group)
{
    if (group)
        *group = NULL;
    const cohort_status status = bracket_check_group(parent);
    if (status != COHORT_OK)
        return bracket_refuse(parent, call, status);
    return bracket_begin_together(parent, call);
}

cohort_status subgroup_split(cohort_group *parent, int color, int key, const char *settings,
                             cohort_group **group)
{
    const struct call call = {.kind = CALL_SPLIT};
    TRY(begin(parent, &call, group));
    cohort_status status = COHORT_OK;
    if (color < 0 && color != COHORT_NO_COLOR)
        status = FAIL(COHORT_ERR_ARGUMENT, "color is %d; it must be 0 or more, or COHORT_NO_COLOR",
                      color);
    return bracket_end_together(parent, &call, make(parent, status, color, key, settings, group));
}

/* `places` gets each listed rank's place plus 1. */
static cohort_status check_list(const int *ranks, int count, int size, size_t *places)
{
    if (count < 0 || count > size)
        return FAIL(COHORT_ERR_ARGUMENT, "count is %d, but the parent has %d ranks", count, size);
    if (count > 0 && !ranks)
        return FAIL(COHORT_ERR_ARGUMENT, "ranks is NULL, but count is %d", count);
    for (int i = 0; i < count; i++) {
        if (ranks[i] < 0 || ranks[i] >= size)
            return FAIL(COHORT_ERR_ARGUMENT, "ranks[%d] is %d, but the parent has ranks 0 to %d", i,
                        ranks[i], size - 1);
        if (places[ranks[i]])
            return FAIL(COHORT_ERR_ARGUMENT, "ranks[%d] is %d, a duplicate of ranks[%zu]", i,
                        ranks[i], places[ranks[i]] - 1);
        places[ranks[i]] = (size_t)i + 1;
    }
    return COHORT_OK;
}

/* Collective. `places` has room for rank 0's after this rank's. */
static cohort_status compare_lists(const cohort_group *parent, size_t *places, cohort_status status)
{
    const int size = parent->layout.size;
    size_t *first = places + size;
    memcpy(first, places, (size_t)size * sizeof *places);
    TRY_MPI(MPI_Bcast, first, size * (int)sizeof *first, MPI_BYTE, 0, parent->control);
    for (int rank = 0; status == COHORT_OK && rank < size; rank++)
        if (places[rank] != first[rank])
            return FAIL(COHORT_ERR_ARGUMENT,
                        "ranks differs from the list that rank 0 passed, as to rank %d", rank);
    return status;
}

cohort_status subgroup_select(cohort_group *parent, const int *ranks, int count,
                              const char *settings, cohort_group **group)
{
    const struct call call = {.kind = CALL_SELECT};
    TRY(begin(parent, &call, group));
    const struct layout *layout = &parent->layout;
    size_t *places = memset(parent->packed_offsets, 0, (size_t)layout->size * sizeof *places);
    const cohort_status status =
        compare_lists(parent, places, check_list(ranks, count, layout->size, places));
    const int place = (int)places[layout->rank];
    return bracket_end_together(
        parent, &call, make(parent, status, place ? 0 : COHORT_NO_COLOR, place, settings, group));
}

cohort_group *subgroup_find(struct instance *instance, const char *name)
{
    pthread_mutex_lock(&instance->lock);
    cohort_group *group = instance->newest;
    while (group && strcasecmp(group->settings.name, name) != 0)
        group = group->older;
    pthread_mutex_unlock(&instance->lock);
    if (!group && strcasecmp(instance->world->settings.name, name) == 0)
        return instance->world;
    return group;
}

/* ---- Ending ---- */

static bool is_world(const cohort_group *group)
{
    return group == group->instance->world;
}

static struct call farewell_call(const cohort_group *group)
{
    return (struct call){.kind = is_world(group) ? CALL_FINALIZE : CALL_FREE};
}

/* It is the last chance to find a mismatch between nodes, but waits for the peers, which the
 * drop-in layer must not. */
static bool audits_farewell(const cohort_group *group)
{
    return is_world(group) || group->settings.check == CHECK_ALL || group->stats ||
           (group->layout.node_count > 1 && !group->instance->is_drop_in);
}

cohort_status group_say_farewell(cohort_group *group)
{
    if (!group->is_open || group->broken)
        return COHORT_OK;
    TRY(requests_complete(group));
    const struct call call = farewell_call(group);
    bracket_enter(group, bracket_publish(group, &call), 0);
    const cohort_status status =
        audits_farewell(group) ? audit_start(&group->audit, group, &call) : COHORT_OK;
    if (status != COHORT_OK)
        return bracket_abandon(group, call.kind, status);
    bracket_leave(group);
    return COHORT_OK;
}

static cohort_status drain_streams(cohort_group *group)
{
    if (device_has_shut_down())
        return COHORT_OK;
    int previous = -1;
    TRY(device_select(group->device, &previous));
    const cohort_status status = nccl_drain(group->nccl);
    device_restore(previous);
    return status;
}

/* Calls still on the program's streams cannot be aborted, or its own wait for them would succeed
 * over garbage. So they finish, or the job ends: here, or by the watchdog. */
static void outlast_streams(cohort_group *group, uint64_t label)
{
    if (!group->nccl || !nccl_has_stream_calls(group->nccl))
        return;
    const cohort_status status = drain_streams(group);
    if (status != COHORT_OK) {
        report_failure(group, label, status);
        fatal_end(group->instance, status, error_text());
    }
}

static cohort_status settle(cohort_group *group)
{
    /* Orders this rank's record before its look at the others', so that of two ranks that leave at
     * once, one sees the other. */
    atomic_fetch_add(&group->recorder.own->published, 0);
    TRY(audit_wait(&group->audit, group));
    TRY(bracket_compare(group, group->recorder.size));
    if (group->nccl)
        TRY(drain_streams(group));
    TRY(roll_call_drain(group));
    if (group->stats)
        TRY(stats_collect(group));
    return is_world(group) ? stats_print(group) : COHORT_OK;
}

cohort_status group_depart(cohort_group *group)
{
    if (!group->is_open)
        return COHORT_OK;
    const enum call_kind kind = farewell_call(group).kind;
    const uint64_t label = label_make(kind, group->sequence);
    bracket_enter(group, label, 0);
    cohort_status status = group->broken ? COHORT_OK : settle(group);
    if (status != COHORT_OK) {
        status = bracket_abandon(group, kind, status);
        bracket_enter(group, label, 0);
    }
    if (group->broken)
        outlast_streams(group, label);
    group_close(group);
    group->broken = COHORT_ERR_MPI;
    bracket_leave(group);
    return status;
}

cohort_status subgroup_free(cohort_group *group)
{
    const cohort_status said = group_say_farewell(group);
    const cohort_status departed = group_depart(group);
    struct instance *instance = group->instance;
    pthread_mutex_lock(&instance->lock);
    cohort_group **link = &instance->newest;
    while (*link != group)
        link = &(*link)->older;
    *link = group->older;
    pthread_mutex_unlock(&instance->lock);
    group_destroy(group);
    return said != COHORT_OK ? said : departed;
}
