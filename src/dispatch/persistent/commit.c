/* Compares the ranks' plans, and agrees on their memory. */
#include "core/failure.h"
#include "core/nccl_start.h"
#include "dispatch/persistent/state.h"
#include "dispatch/validate.h"

/* ---- The collectives ---- */

/* A planned call has no number and no `when`. The record is zeroed if the rank has too few. */
static void describe(struct text *text, int rank, const struct record *record)
{
    const struct call call = record_arguments(record);
    const struct call_shape *shape = shape_of(&call);
    text_add(text, "rank %d added %s", rank, call.kind == CALL_NONE ? "none" : shape->name);
    if (!shape->has_data)
        return;
    text_add(text, " (");
    if (!shape->is_uneven || call.kind == CALL_ALLGATHERV)
        text_add(text, "%s=%zu, ", record_count_name(call.kind), call.count);
    text_add(text, "type=%s", type_name(call.type).text);
    if (shape->reduces)
        text_add(text, ", op=%s", op_name(call.op));
    if (shape->is_rooted || shape->is_halo)
        text_add(text, ", %s=%d", shape->is_halo ? "halo" : "root", call.root);
    text_add(text, ")");
}

static cohort_status explain_difference(int place, int rank, const struct record *first,
                                        const struct record *own)
{
    char buffer[512];
    struct text text = TEXT_OVER(buffer);
    describe(&text, 0, first);
    text_add(&text, ", but ");
    describe(&text, rank, own);
    return REFUSE("the ranks' plans differ in collective %d: %s", place, buffer);
}

/* `records` has room for `count` of this rank's, and then for as many of rank 0's. */
static cohort_status compare_with_first(const cohort_plan *persistent, struct record *records,
                                        int count)
{
    const cohort_group *group = persistent->group;
    struct record *first = records + count;
    for (const struct planned_call *planned = persistent->first; planned; planned = planned->next)
        if (planned->collective)
            first[planned->collective - 1] = records[planned->collective - 1] =
                record_make(&planned->call, group->layout.size);
    TRY_MPI(MPI_Bcast, first, count * (int)(sizeof *first / sizeof(uint64_t)), MPI_UINT64_T, 0,
            group->control);
    for (int i = 0; i < count; i++)
        if (!record_same_call(&first[i], &records[i]))
            return explain_difference(i + 1, group->layout.rank, &first[i], &records[i]);
    return COHORT_OK;
}

static cohort_status compare_collectives(const cohort_plan *persistent)
{
    MPI_Comm comm = persistent->group->control;
    int count = persistent->collective_count;
    TRY_MPI(MPI_Allreduce, MPI_IN_PLACE, &count, 1, MPI_INT, MPI_MAX, comm);
    struct record *records = allocate(2 * (size_t)count + 1, sizeof *records);
    cohort_status status = agree_on_allocation(records, comm);
    if (status == COHORT_OK)
        status = error_agree(compare_with_first(persistent, records, count), comm);
    free(records);
    return status;
}

/* ---- Their memory ---- */

/* The highest rank, plus 1, that passes each kind to a collective. */
struct holders {
    int of_host, of_device;
};

static cohort_status join_kinds(cohort_plan *persistent, struct holders *holders)
{
    const cohort_group *group = persistent->group;
    const int own = group->layout.rank + 1;
    for (const struct planned_call *planned = persistent->first; planned; planned = planned->next) {
        const enum memory_kind kinds = planned->kinds[SEND] | planned->kinds[RECV];
        holders[planned->collective] =
            (struct holders){kinds & IN_HOST ? own : 0, kinds & IN_DEVICE ? own : 0};
    }
    TRY_MPI(MPI_Allreduce, MPI_IN_PLACE, holders, 2 * (persistent->collective_count + 1), MPI_INT,
            MPI_MAX, group->control);
    for (struct planned_call *planned = persistent->first; planned; planned = planned->next) {
        const struct holders found = holders[planned->collective];
        if (shape_of(&planned->call)->is_halo && found.of_host && found.of_device)
            return REFUSE("in the plan's collective %d (%s), rank %d passed host memory, but rank "
                          "%d passed device memory",
                          planned->collective, shape_of(&planned->call)->name, found.of_host - 1,
                          found.of_device - 1);
        if (planned->collective)
            planned->agreed = (found.of_host ? IN_HOST : 0) | (found.of_device ? IN_DEVICE : 0);
    }
    return COHORT_OK;
}

static cohort_status agree_on_memory(cohort_plan *persistent)
{
    if (!persistent->group->device.are_open)
        return COHORT_OK;
    struct holders *holders = allocate((size_t)persistent->collective_count + 1, sizeof *holders);
    cohort_status status = agree_on_allocation(holders, persistent->group->control);
    if (status == COHORT_OK)
        status = join_kinds(persistent, holders);
    free(holders);
    return status;
}

/* ---- The whole ---- */

static cohort_status make_schedules(cohort_plan *persistent)
{
    cohort_group *group = persistent->group;
    cohort_status status = schedule_make(persistent, (cohort_when){WHEN_NOW, NULL});
    if (status == COHORT_OK && !persistent->exact_sum)
        status = schedule_make(persistent, (cohort_when){WHEN_LATER, NULL});
    TRY(error_agree(status, group->control));
    host_sign(&group->host, group->monitor.signature);
    return error_agree(schedule_agree_on_sizes(persistent), group->control);
}

static cohort_status commit(cohort_plan *persistent)
{
    cohort_group *group = persistent->group;
    TRY(compare_collectives(persistent));
    TRY(error_agree(check_independence(persistent), group->control));
    transfers_sort_by_peer(&persistent->messages);
    TRY(match_transfers(persistent));
    TRY(agree_on_memory(persistent));
    TRY(group_start_nccl(group));
    const cohort_status status = make_schedules(persistent);
    if (status == COHORT_OK)
        persistent->number = ++group->attached;
    else
        schedules_free(persistent);
    return status;
}

cohort_status persistent_commit(cohort_plan *persistent)
{
    cohort_group *group = persistent->group;
    const struct call call = {.kind = CALL_PLAN_COMMIT};
    if (persistent->number)
        return group_refuse(group, &call,
                            REFUSE("plan %d is committed already", persistent->number));
    TRY(group_begin_together(group, &call));
    return group_end_together(group, &call, commit(persistent));
}
