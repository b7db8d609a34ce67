#include "core/failure.h"
#include "core/leave.h"

int cohort_rank(const cohort_group *group)
{
    return group ? group->layout.rank : -1;
}

int cohort_size(const cohort_group *group)
{
    return group ? group->layout.size : -1;
}

int cohort_local_rank(const cohort_group *group)
{
    return group ? group->layout.local_rank : -1;
}

int cohort_local_size(const cohort_group *group)
{
    return group ? group->layout.local_size : -1;
}

int cohort_node_index(const cohort_group *group)
{
    return group ? group->layout.node : -1;
}

int cohort_node_count(const cohort_group *group)
{
    return group ? group->layout.node_count : -1;
}

int cohort_device(const cohort_group *group)
{
    return group ? group->instance->placement.device : -1;
}

MPI_Comm cohort_comm(const cohort_group *group)
{
    return group ? group->user : MPI_COMM_NULL;
}

cohort_status cohort_group_split(cohort_group *parent, int color, int key, const char *settings,
                                 cohort_group **group)
{
    group_note_site(parent, CALL_SITE());
    return subgroup_split(parent, color, key, settings, group);
}

cohort_status cohort_group_select(cohort_group *parent, const int *ranks, int count,
                                  const char *settings, cohort_group **group)
{
    group_note_site(parent, CALL_SITE());
    return subgroup_select(parent, ranks, count, settings, group);
}

cohort_status cohort_group_free(cohort_group **group)
{
    group_note_site(group ? *group : NULL, CALL_SITE());
    if (!group)
        return refuse_null("group_free", "group");
    cohort_group *freed = *group;
    if (!freed)
        return COHORT_OK;
    if (freed == freed->instance->world)
        return group_fail(freed, "group_free",
                          FAIL(COHORT_ERR_ARGUMENT, "group is the world; use cohort_finalize"));
    *group = NULL;
    return leave_and_destroy(freed);
}

cohort_group *cohort_group_find(cohort_group *world, const char *name)
{
    return world && name ? subgroup_find(world->instance, name) : NULL;
}

int cohort_group_translate(const cohort_group *from, int rank, const cohort_group *to)
{
    if (!from || !to || rank < 0 || rank >= from->layout.size)
        return -1;
    const struct identity *wanted = identity_of(&from->monitor, rank);
    for (int candidate = 0; candidate < to->layout.size; candidate++)
        if (identity_of(&to->monitor, candidate)->process == wanted->process)
            return candidate;
    return -1;
}
