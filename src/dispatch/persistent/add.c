/* Adds calls to a plan, and frees it. */
#include "core/failure.h"
#include "dispatch/halo/run.h"
#include "dispatch/persistent/state.h"
#include "dispatch/run.h"

/* ---- Ending ---- */

static void close_plan(struct attachment *attachment)
{
    schedules_free((cohort_plan *)attachment);
}

static void free_planned(struct planned_call *planned)
{
    if (planned)
        free(planned->arrays);
    free(planned);
}

static void destroy_plan(struct attachment *attachment)
{
    cohort_plan *persistent = (cohort_plan *)attachment;
    while (persistent->first) {
        struct planned_call *planned = persistent->first;
        persistent->first = planned->next;
        free_planned(planned);
    }
    transfers_trim(&persistent->messages, 0);
    buffer_free(&persistent->origins);
    free(persistent);
}

/* Only here does a plan let go of its halos: a group that ends frees its halos itself, whoever
 * holds them. */
cohort_status persistent_free(cohort_plan *persistent)
{
    cohort_group *group = persistent->group;
    const cohort_status status =
        persistent->number ? group_end_attachment(group, CALL_PLAN_FREE, persistent->number)
                           : COHORT_OK;
    if (group->is_open)
        schedules_free(persistent);
    for (const struct planned_call *planned = persistent->first; planned; planned = planned->next) {
        if (planned->on_nccl && group->is_open)
            planned->on_nccl->is_busy = persistent->is_pending;
        if (shape_of(&planned->call)->is_halo)
            halo_release(planned->fields.halo);
    }
    group_drop(group, &persistent->attachment);
    return status;
}

/* ---- Copying a call ---- */

static cohort_status copy_counts(struct planned_call *planned, const struct layout *layout)
{
    const struct uneven given = *planned->call.uneven;
    const size_t size = (size_t)layout->size;
    size_t *room = planned->arrays = allocate(4 * size, sizeof *room);
    if (!room)
        return COHORT_ERR_MEMORY;
    planned->call.uneven = &planned->uneven;
    for (enum side side = SEND; side <= RECV; side++, room += 2 * size) {
        if (shape_of(&planned->call)->extent[side] != UNEVEN_BLOCKS ||
            !call_block_count(&planned->call, side, layout->rank, layout->size))
            continue;
        planned->uneven.counts[side] = memcpy(room, given.counts[side], size * sizeof *room);
        planned->uneven.offsets[side] =
            memcpy(room + size, given.offsets[side], size * sizeof *room);
    }
    return COHORT_OK;
}

static cohort_status copy_fields(struct planned_call *planned)
{
    const struct fields *given = planned->call.fields;
    void **fields = planned->arrays = allocate(max_size(planned->call.count, 1), sizeof *fields);
    if (!fields)
        return COHORT_ERR_MEMORY;
    for (size_t i = 0; i < planned->call.count; i++)
        fields[i] = given->data[i];
    planned->fields = (struct fields){fields, given->halo};
    planned->call.fields = &planned->fields;
    return COHORT_OK;
}

/* From the lists that planning has left in the group's scratch. All or none are added. */
static cohort_status copy_messages(cohort_plan *persistent, struct planned_call *planned,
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
            (struct origin){planned, i < on_host ? IN_HOST : IN_DEVICE};
    }
    planned->call.messages = NULL;
    return COHORT_OK;
}

static cohort_status copy_arrays(cohort_plan *persistent, struct planned_call *planned)
{
    const struct call_shape *shape = shape_of(&planned->call);
    if (shape->is_message)
        return copy_messages(persistent, planned, planned->kinds[SEND] == IN_DEVICE);
    if (shape->is_uneven)
        return copy_counts(planned, &persistent->group->layout);
    if (shape->is_halo)
        return copy_fields(planned);
    if (planned->call.kind == CALL_SUM_EXACT) {
        planned->terms = *planned->call.terms;
        planned->call.terms = &planned->terms;
    }
    return COHORT_OK;
}

/* ---- Checking it ---- */

static void note_if_pageable(cohort_plan *persistent, const struct planned_call *planned,
                             enum side side, const void *data)
{
    const struct device_routes *routes = &persistent->group->device;
    if (data && !persistent->pageable.planned &&
        (routes->assumed ? routes->assumed == IN_HOST : device_holding(data) == HOST_MEMORY))
        persistent->pageable = (struct pageable){planned, side, data};
}

static void find_pageable(cohort_plan *persistent, const struct planned_call *planned,
                          int first_message)
{
    const struct layout *layout = &persistent->group->layout;
    const struct call *call = &planned->call;
    for (int i = first_message; i < persistent->messages.count; i++)
        note_if_pageable(persistent, planned, SEND, persistent->messages.items[i].data);
    for (size_t i = 0; shape_of(call)->is_halo && i < call->count; i++)
        note_if_pageable(persistent, planned, SEND, planned->fields.data[i]);
    for (enum side side = SEND; side <= RECV; side++)
        note_if_pageable(persistent, planned, side,
                         call_first_byte(call, side, layout->rank, layout->size));
}

/* Planning it as a blocking call checks it and finds its memory, and sends nothing. */
static cohort_status fill(cohort_plan *persistent, struct planned_call *planned,
                          const struct call *call)
{
    struct host_plan host;
    struct plan plan;
    planned->call = *call;
    planned->call.when = (cohort_when){WHEN_NOW, NULL};
    struct call checked = *call;
    plan_init(&plan, persistent->group, &checked, WHEN_NOW, &host, NULL);
    cohort_status status = plan_make(&plan, NULL);
    planned->kinds[SEND] = plan.kinds[SEND];
    planned->kinds[RECV] = plan.kinds[RECV];
    const int first_message = persistent->messages.count;
    if (status == COHORT_OK)
        status = copy_arrays(persistent, planned);
    /* Which host memory a stream can take depends on the GPU. */
    if (status == COHORT_OK && !persistent->group->device.assumed)
        status = plan_select_gpu(&plan);
    if (status == COHORT_OK) {
        persistent->bytes += plan.bytes;
        find_pageable(persistent, planned, first_message);
    }
    return plan_release(&plan, status);
}

/* ---- Adding ---- */

static void append(cohort_plan *persistent, struct planned_call *planned)
{
    const struct call_shape *shape = shape_of(&planned->call);
    planned->place = ++persistent->call_count;
    planned->collective = shape->is_message ? 0 : ++persistent->collective_count;
    *(persistent->first ? &persistent->last->next : &persistent->first) = planned;
    persistent->last = planned;
    if (shape->is_halo)
        planned->fields.halo->holders++;
    if (planned->call.kind == CALL_SUM_EXACT)
        persistent->exact_sum = planned;
}

static cohort_status check_target(const cohort_group *group, const struct call *call,
                                  cohort_plan *const *handle)
{
    if (!handle)
        return REFUSE("when is cohort_planned(NULL); pass the address of a plan handle");
    if (call->kind == CALL_PLAN_RUN)
        return REFUSE("when is cohort_planned, but a plan cannot run inside a plan; add its calls "
                      "to the outer plan instead");
    if (*handle && (*handle)->group != group)
        return REFUSE(
            "the plan already has calls on group \"%s\", and all of its calls must be on one group",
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
    struct planned_call *planned = allocate(1, sizeof *planned);
    const cohort_status status = planned ? fill(persistent, planned, call) : COHORT_ERR_MEMORY;
    if (status == COHORT_OK) {
        append(persistent, planned);
        *handle = persistent;
        return COHORT_OK;
    }
    free_planned(planned);
    if (!*handle)
        group_drop(group, &persistent->attachment);
    return status;
}

cohort_status persistent_add(cohort_group *group, const struct call *call)
{
    const cohort_status status = add(group, call, (cohort_plan **)call->when.target);
    return status == COHORT_OK ? status : group_refuse(group, call, status);
}
