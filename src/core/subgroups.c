/* Makes and finds groups within an instance. */
#include "core/failure.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

static cohort_status inherit_settings(cohort_group *parent, const char *text,
                                      struct settings *settings)
{
    *settings = parent->settings;
    snprintf(settings->name, sizeof settings->name, "%.50s.%d", parent->settings.name,
             ++parent->splits);
    return settings_apply(settings, text, SCOPE_GROUP);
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
        status = own_comm_explain(CALL_MPI(MPI_Comm_split, parent->control, color, key, &comm));
        if (status == COHORT_OK && child)
            status =
                group_open(child, comm, (struct comm_source){comm, TAG_NEW_COMM}, parent->user);
    }
    if (status == COHORT_OK && group)
        *group = child;
    else if (child)
        group_destroy(child);
    return status;
}

cohort_status subgroup_split(cohort_group *parent, int color, int key, const char *settings,
                             cohort_group **group)
{
    const struct call call = {.kind = CALL_SPLIT};
    if (group)
        *group = NULL;
    TRY(group_begin_together(parent, &call));
    cohort_status status = COHORT_OK;
    if (color < 0 && color != COHORT_NO_COLOR)
        status = FAIL(COHORT_ERR_ARGUMENT, "color is %d; it must be 0 or more, or COHORT_NO_COLOR",
                      color);
    return group_end_together(parent, &call, make(parent, status, color, key, settings, group));
}

/* `places` gets each listed rank's place plus 1. */
static cohort_status check_list(const int *ranks, int count, int size, int *places)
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
            return FAIL(COHORT_ERR_ARGUMENT, "ranks[%d] is %d, a duplicate of ranks[%d]", i,
                        ranks[i], places[ranks[i]] - 1);
        places[ranks[i]] = i + 1;
    }
    return COHORT_OK;
}

/* Collective. `places` has room for rank 0's after this rank's. */
static cohort_status compare_lists(const cohort_group *parent, int *places, cohort_status status)
{
    const int size = parent->layout.size;
    int *first = places + size;
    memcpy(first, places, (size_t)size * sizeof *places);
    TRY_MPI(MPI_Bcast, first, size, MPI_INT, 0, parent->control);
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
    if (group)
        *group = NULL;
    TRY(group_begin_together(parent, &call));
    const struct layout *layout = &parent->layout;
    int *places = allocate(2 * (size_t)layout->size, sizeof *places);
    cohort_status status = agree_on_allocation(places, parent->control);
    if (status == COHORT_OK)
        status = compare_lists(parent, places, check_list(ranks, count, layout->size, places));
    const int place = places ? places[layout->rank] : 0;
    free(places);
    return group_end_together(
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
