/* Adds calls to a plan, and frees it. */
#include "core/failure.h"
#include "dispatch/persistent/state.h"
#include "dispatch/run.h"

/* ---- Ending ---- */

static void close_plan(struct attachment *attachment)
{
    schedules_free((cohort_plan *)attachment);
}

static void free_entry(struct planned_call *entry)
{
    if (entry)
        free(entry->arrays);
    free(entry);
}

static void destroy_plan(struct attachment *attachment)
{
    cohort_plan *persistent = (cohort_plan *)attachment;
    while (persistent->first) {
        struct planned_call *entry = persistent->first;
        persistent->first = entry->next;
        free_entry(entry);
    }
    transfers_trim(&persistent->messages, 0);
    buffer_free(&persistent->origins);
    free(persistent);
}

/* Only here does a plan let go of its halos: a group that ends frees them whoever holds them. */
cohort_status persistent_free(cohort_plan *persistent)
{
    cohort_group *group = persistent->group;
    const cohort_status status =
        persistent->number ? group_end_attachment(group, CALL_PLAN_FREE, persistent->number)
                           : COHORT_OK;
    if (group->is_open)
        schedules_free(persistent);
    for (const struct planned_call *entry = persistent->first; entry; entry = entry->next)
        if (shape_of(&entry->call)->is_halo)
            halo_release(entry->fields.halo);
    group_drop(group, &persistent->attachment);
    return status;
}

/* ---- Copying a call ---- */

static cohort_status copy_counts(struct planned_call *entry, const struct layout *layout)
{
    const struct uneven given = *entry->call.uneven;
    const size_t size = (size_t)layout->size;
    size_t *room = entry->arrays = allocate(4 * size, sizeof *room);
    if (!room)
        return COHORT_ERR_MEMORY;
    entry->call.uneven = &entry->uneven;
    for (enum side side = SEND; side <= RECV; side++, room += 2 * size) {
        if (shape_of(&entry->call)->extent[side] != UNEVEN_BLOCKS ||
            !call_block_count(&entry->call, side, layout->rank, layout->size))
            continue;
        entry->uneven.counts[side] = memcpy(room, given.counts[side], size * sizeof *room);
        entry->uneven.offsets[side] = memcpy(room + size, given.offsets[side], size * sizeof *room);
    }
    return COHORT_OK;
}

static cohort_status copy_fields(struct planned_call *entry)
{
    const struct fields *given = entry->call.fields;
    void **fields = entry->arrays = allocate(max_size(entry->call.count, 1), sizeof *fields);
    if (!fields)
        return COHORT_ERR_MEMORY;
    for (size_t i = 0; i < entry->call.count; i++)
        fields[i] = given->data[i];
    entry->fields = (struct fields){fields, given->halo};
    entry->call.fields = &entry->fields;
    return COHORT_OK;
}

/* From the lists that planning has left in the group's scratch. All or none are added. */
static cohort_status copy_messages(cohort_plan *persistent, struct planned_call *entry,
                                   bool has_device)
{
    const struct scratch *scratch = &persistent->group->scratch;
    const int on_host = scratch->by_mpi.count;
    const int count = on_host + (has_device ? scratch->by_device.count : 0);
    struct transfers *messages = &persistent->messages;
    const size_t total = (size_t)messages->count + (size_t)count;
    TRY(transfers_reserve(messages, total));
    TRY(buffer_reserve(&persistent->origins, total * sizeof(struct origin)));
    for (int i = 0; i < count; i++, messages->count++) {
        struct transfer *message = &messages->items[messages->count];
        *message = i < on_host ? scratch->by_mpi.items[i] : scratch->by_device.items[i - on_host];
        message->index = messages->count;
        ((struct origin *)persistent->origins.data)[message->index] =
            (struct origin){entry, i < on_host ? IN_HOST : IN_DEVICE};
    }
    entry->call.messages = NULL;
    return COHORT_OK;
}

static cohort_status copy_arrays(cohort_plan *persistent, struct planned_call *entry)
{
    const struct call_shape *shape = shape_of(&entry->call);
    if (shape->is_message)
        return copy_messages(persistent, entry, entry->kinds[SEND] == IN_DEVICE);
    if (shape->is_uneven)
        return copy_counts(entry, &persistent->group->layout);
    if (shape->is_halo)
        return copy_fields(entry);
    if (entry->call.kind == CALL_SUM_EXACT) {
        entry->terms = *entry->call.terms;
        entry->call.terms = &entry->terms;
    }
    return COHORT_OK;
}

/* Planning it as a blocking call checks it and finds its memory, and sends nothing. */
static cohort_status fill_entry(cohort_plan *persistent, struct planned_call *entry,
                                const struct call *call)
{
    struct host_plan host;
    struct plan plan;
    entry->call = *call;
    entry->call.when = (cohort_when){WHEN_NOW, NULL};
    struct call checked = entry->call;
    plan_init(&plan, persistent->group, &checked, WHEN_NOW, &host, NULL);
    cohort_status status = plan_make(&plan, NULL);
    entry->kinds[SEND] = plan.kinds[SEND];
    entry->kinds[RECV] = plan.kinds[RECV];
    if (status == COHORT_OK)
        status = copy_arrays(persistent, entry);
    if (status == COHORT_OK)
        persistent->bytes += plan.bytes;
    return plan_release(&plan, status);
}

/* ---- Adding ---- */

static void append(cohort_plan *persistent, struct planned_call *entry)
{
    const struct call_shape *shape = shape_of(&entry->call);
    entry->place = ++persistent->call_count;
    entry->collective = shape->is_message ? 0 : ++persistent->collective_count;
    *(persistent->first ? &persistent->last->next : &persistent->first) = entry;
    persistent->last = entry;
    if (shape->is_halo)
        entry->fields.halo->holders++;
}

static cohort_status check_target(const cohort_group *group, const struct call *call,
                                  cohort_plan *const *handle)
{
    if (!handle)
        return REFUSE("when is cohort_planned(NULL); pass the address of a plan handle");
    if (call->kind == CALL_PLAN_RUN)
        return REFUSE("when is cohort_planned, but a plan cannot run inside a plan; add its calls");
    if (*handle && (*handle)->group != group)
        return REFUSE("the plan's calls are on another group, \"%s\"",
                      (*handle)->group->settings.name);
    if (*handle && (*handle)->number)
        return REFUSE("plan %d is committed, and takes no more calls", (*handle)->number);
    return COHORT_OK;
}

static cohort_status add(cohort_group *group, const struct call *call, cohort_plan **handle)
{
    TRY(check_target(group, call, handle));
    cohort_plan *persistent = *handle ? *handle : allocate(1, sizeof *persistent);
    if (!persistent)
        return COHORT_ERR_MEMORY;
    if (!*handle) {
        *persistent = (cohort_plan){.attachment = {close_plan, destroy_plan}, .group = group};
        group_attach(group, &persistent->attachment);
    }
    struct planned_call *entry = allocate(1, sizeof *entry);
    const cohort_status status = entry ? fill_entry(persistent, entry, call) : COHORT_ERR_MEMORY;
    if (status == COHORT_OK) {
        append(persistent, entry);
        *handle = persistent;
        return COHORT_OK;
    }
    free_entry(entry);
    if (!*handle)
        group_drop(group, &persistent->attachment);
    return status;
}

cohort_status persistent_add(cohort_group *group, const struct call *call)
{
    const cohort_status status = add(group, call, (cohort_plan **)call->when.target);
    return status == COHORT_OK ? status : group_refuse(group, call, status);
}
