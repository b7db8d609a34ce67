/* Makes and finds groups within an instance. */
#include "core/failure.h"
#include "core/nccl_start.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

static cohort_status create(cohort_group *parent, int color, const char *text, cohort_group **child)
{
    struct settings settings = parent->settings;
    snprintf(settings.name, sizeof settings.name, "%.50s.%d", parent->settings.name,
             parent->splits);
    TRY(settings_apply(&settings, text, SCOPE_GROUP));
    if (color != COHORT_NO_COLOR && !(*child = group_create(parent->instance, &settings)))
        return COHORT_ERR_MEMORY;
    return COHORT_OK;
}

/* Collective over the parent. It may fail for some colours only. `child` may be NULL. */
static cohort_status open_child(cohort_group *parent, enum call_kind kind, int color, int key,
                                cohort_group *child)
{
    MPI_Comm comm = MPI_COMM_NULL;
    TRY(own_comm_explain(CALL_MPI(MPI_Comm_split, parent->control, color, key, &comm)));
    const cohort_status opened =
        child ? group_open(child, comm, (struct comm_source){comm, TAG_NEW_COMM}, parent->user)
              : COHORT_OK;
    char error[ERROR_CAPACITY];
    memcpy(error, error_text(), sizeof error);
    const cohort_status status =
        group_split_nccl(parent, opened == COHORT_OK ? child : NULL, color);
    if (status != COHORT_OK)
        return group_abandon(parent, kind, status);
    if (opened != COHORT_OK)
        return FAIL(opened, "%s", error);
    return child ? group_offer_nccl(child) : COHORT_OK;
}

/* `status` is this rank's verdict on its arguments. One rank's bad argument fails on all. */
static cohort_status make(cohort_group *parent, const struct call *call, cohort_status status,
                          int color, int key, const char *text, cohort_group **group)
{
    cohort_group *child = NULL;
    parent->splits++;
    if (status == COHORT_OK)
        status = group ? create(parent, color, text, &child)
                       : FAIL(COHORT_ERR_ARGUMENT, "group is NULL; pass the address of a handle");
    status = error_agree(status, parent->control);
    if (status == COHORT_OK)
        status = open_child(parent, call->kind, color, key, child);
    if (status == COHORT_OK && child)
        group_enlist(*group = child);
    else if (child)
        group_destroy(child);
    return group_end_together(parent, call, status);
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
    return make(parent, &call, status, color, key, settings, group);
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

enum { MAX_SHOWN = 8, SHOWN_BEFORE_DIFFERENCE = 3 };

static void add_list(struct text *text, int rank, const int *list, int count, int start)
{
    text_add(text, "rank %d passed {%s", rank, start > 0 ? "..., " : "");
    for (int i = start; i < count && i < start + MAX_SHOWN; i++)
        text_add(text, "%s%d", i > start ? ", " : "", list[i]);
    text_add(text, "%s}", count > start + MAX_SHOWN ? ", ..." : "");
}

/* Long lists are shown only around their first difference. */
static cohort_status check_same_list(const int *first, int first_count, const int *own, int count,
                                     int rank)
{
    int at = 0;
    while (at < first_count && at < count && first[at] == own[at])
        at++;
    if (at == first_count && at == count)
        return COHORT_OK;
    char buffer[512];
    struct text text = TEXT_OVER(buffer);
    const int start = at < MAX_SHOWN ? 0 : at - SHOWN_BEFORE_DIFFERENCE;
    add_list(&text, 0, first, first_count, start);
    text_add(&text, ", but ");
    add_list(&text, rank, own, count, start);
    if (first_count > MAX_SHOWN || count > MAX_SHOWN)
        text_add(&text, "; their counts are %d and %d, and they first differ at ranks[%d]",
                 first_count, count, at);
    return FAIL(COHORT_ERR_ARGUMENT, "%s", buffer);
}

/* Collective, and fails on all ranks or on none. `status` is this rank's verdict on its own list.
 * `first` has room for rank 0's. */
static cohort_status compare_lists(const cohort_group *parent, const int *ranks, int count,
                                   int *first, cohort_status status)
{
    TRY(error_agree(status, parent->control));
    const int size = parent->layout.size;
    for (int i = 0; i < size; i++)
        first[i] = i < count ? ranks[i] : -1;
    TRY_MPI(MPI_Bcast, first, size, MPI_INT, 0, parent->control);
    int first_count = 0;
    while (first_count < size && first[first_count] >= 0)
        first_count++;
    return error_share(check_same_list(first, first_count, ranks, count, parent->layout.rank),
                       parent->control);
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
        status = compare_lists(parent, ranks, count, places + layout->size,
                               check_list(ranks, count, layout->size, places));
    const int place = places ? places[layout->rank] : 0;
    free(places);
    return make(parent, &call, status, place ? 0 : COHORT_NO_COLOR, place, settings, group);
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
