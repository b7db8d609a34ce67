/* cohort_alloc and cohort_free. A bad argument on one rank fails on all, and changes nothing. */
#include "core/memory.h"

#include "core/failure.h"
#include "dispatch/validate.h"

/* The lowest and the highest of the ranks' values, each with the first rank that has it. */
struct extremes {
    struct {
        int value, rank;
    } low, high;
};

/* Collective. `value` is not negative. */
static cohort_status find_extremes(const cohort_group *group, int value, struct extremes *found)
{
    *found = (struct extremes){{value, group->layout.rank}, {-value, group->layout.rank}};
    TRY_MPI(MPI_Allreduce, MPI_IN_PLACE, found, 2, MPI_2INT, MPI_MINLOC, group->control);
    found->high.value = -found->high.value;
    return COHORT_OK;
}

/* ---- Allocating ---- */

static cohort_status validate_request(const cohort_group *group, size_t bytes, cohort_memory where,
                                      void *const *memory)
{
    if (!memory)
        return REFUSE("memory is NULL");
    if (where != COHORT_HOST_MEMORY && where != COHORT_DEVICE_MEMORY)
        return REFUSE("where is %d, but must be COHORT_HOST_MEMORY or COHORT_DEVICE_MEMORY",
                      (int)where);
    /* A window has a part of this size for each rank of the node. */
    if (bytes > PTRDIFF_MAX / (size_t)group->layout.local_size)
        return REFUSE("bytes is %zu, which overflows the address space", bytes);
    if (where == COHORT_HOST_MEMORY || bytes == 0 || group->device.gpu >= 0)
        return COHORT_OK;
    if (group->settings.memory == MEMORY_HOST)
        return REFUSE("where is COHORT_DEVICE_MEMORY, but the group has the setting memory=host");
    return FAIL(COHORT_ERR_DEVICE,
                "%zu bytes of COHORT_DEVICE_MEMORY need a GPU, but the rank has none; cohort-info "
                "shows which GPU each rank gets",
                bytes);
}

static cohort_status check_request(const cohort_group *group, size_t bytes, cohort_memory where,
                                   void *const *memory)
{
    TRY(error_agree(validate_request(group, bytes, where, memory), group->control));
    struct extremes kinds;
    TRY(find_extremes(group, (int)where, &kinds));
    if (kinds.low.value != kinds.high.value)
        return REFUSE("rank %d passed COHORT_HOST_MEMORY, but rank %d passed COHORT_DEVICE_MEMORY",
                      kinds.low.rank, kinds.high.rank);
    return COHORT_OK;
}

cohort_status cohort_alloc(size_t bytes, cohort_memory where, cohort_group *group, void **memory)
{
    group_note_site(group, CALL_SITE());
    const struct call call = {.kind = CALL_MEMORY_ALLOC};
    if (memory)
        *memory = NULL;
    TRY(group_begin_together(group, &call));
    cohort_status status = check_request(group, bytes, where, memory);
    if (status == COHORT_OK)
        status = memory_create(group, bytes, where, memory);
    return group_end_together(group, &call, status);
}

/* ---- Freeing ---- */

/* Leaves `*found` as it is for an empty handle. */
static cohort_status look_up(const cohort_group *group, void *const *memory, struct memory **found)
{
    if (!memory)
        return REFUSE("memory is NULL");
    if (!*memory)
        return COHORT_OK;
    if (!(*found = memory_find(group, *memory)))
        return REFUSE("*memory is %p, which is not from cohort_alloc on this group, or has been "
                      "freed",
                      *memory);
    if (*memory != (*found)->data)
        return REFUSE("*memory is %p, which is %td bytes into the allocation at %p", *memory,
                      (char *)*memory - (*found)->data, (void *)(*found)->data);
    return COHORT_OK;
}

static cohort_status check_same(const cohort_group *group, const struct memory *found)
{
    struct extremes numbers;
    TRY(find_extremes(group, found ? (int)found->host.number : 0, &numbers));
    if (numbers.low.value == numbers.high.value)
        return COHORT_OK;
    return REFUSE("the ranks passed different allocations: rank %d passed %s, but rank %d %s",
                  numbers.low.rank, numbers.low.value ? "an older one" : "NULL", numbers.high.rank,
                  numbers.low.value ? "a newer one" : "did not");
}

static void release(struct memory *found, void **memory)
{
    if (!found)
        return;
    *memory = NULL; /* first, since the handle may lie in the memory */
    memory_release(found);
}

/* The peers cannot be asked any more, and the memory needs none of them to go. */
static cohort_status free_alone(cohort_group *group, const struct call *call, void **memory)
{
    struct memory *found = NULL;
    const cohort_status status = look_up(group, memory, &found);
    if (status != COHORT_OK)
        return group_refuse(group, call, status);
    release(found, memory);
    return COHORT_OK;
}

cohort_status cohort_free(void **memory, cohort_group *group)
{
    group_note_site(group, CALL_SITE());
    const struct call call = {.kind = CALL_MEMORY_FREE};
    if (group && !group_is_usable(group))
        return free_alone(group, &call, memory);
    TRY(group_begin_together(group, &call));
    struct memory *found = NULL;
    cohort_status status = error_agree(look_up(group, memory, &found), group->control);
    if (status == COHORT_OK)
        status = check_same(group, found);
    const bool was_registered = status == COHORT_OK && found && found->is_registered;
    if (status == COHORT_OK)
        release(found, memory);
    /* Deregistering needs the peers' GPUs, which their next kernels would keep busy. */
    if (was_registered)
        status = CALL_MPI(MPI_Barrier, group->control);
    return group_end_together(group, &call, status);
}
