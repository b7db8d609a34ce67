#include "core/memory.h"

#include "core/nccl_start.h"
#include "core/routes.h"

/* ---- On the host ---- */

/* What the ranks of a node ask for, in whole pages. */
struct demand {
    size_t largest, total;
};

static cohort_status find_demand(const cohort_group *group, size_t own, struct demand *demand)
{
    const struct layout *layout = &group->layout;
    const int *ranks = layout->local_ranks;
    *demand = (struct demand){own, own};
    if (layout->local_rank > 0)
        return CALL_MPI(MPI_Sendrecv, &own, sizeof own, MPI_BYTE, ranks[0], TAG_WINDOW, demand,
                        sizeof *demand, MPI_BYTE, ranks[0], TAG_WINDOW, group->control,
                        MPI_STATUS_IGNORE);
    for (int local = 1; local < layout->local_size; local++) {
        size_t bytes = 0;
        TRY_MPI(MPI_Recv, &bytes, sizeof bytes, MPI_BYTE, ranks[local], TAG_WINDOW, group->control,
                MPI_STATUS_IGNORE);
        *demand = (struct demand){max_size(demand->largest, bytes), demand->total + bytes};
    }
    for (int local = 1; local < layout->local_size; local++)
        TRY_MPI(MPI_Send, demand, sizeof *demand, MPI_BYTE, ranks[local], TAG_WINDOW,
                group->control);
    return COHORT_OK;
}

/* Collective. Replaces the ordinary memory with a window, on all ranks or on none. */
static cohort_status share_with_node(struct memory *memory)
{
    cohort_group *group = memory->group;
    const size_t least_stride = memory->host.window.stride;
    const size_t own = memory->host.bytes ? least_stride : 0;
    struct demand demand;
    TRY(find_demand(group, own, &demand));
    const size_t stride = max_size(demand.largest, least_stride);
    struct window_site site = group_window_site(group);
    site.unused_bytes = stride - own;
    site.unused_on_node = stride * (size_t)group->layout.local_size - demand.total;

    struct window window;
    const cohort_status status = window_open(&window, stride, site);
    if (status == COHORT_ERR_MEMORY)
        routes_announce(group, FALLBACK_ORDINARY_MEMORY,
                        "gets ordinary memory from cohort_alloc, instead of shared memory: %s",
                        error_text());
    if (status != COHORT_OK)
        return status == COHORT_ERR_MPI ? status : COHORT_OK;
    window_close(&memory->host.window);
    memory->host.window = window;
    memory->data = window_part(&window, group->layout.local_rank);
    memory->host.older = group->host.shm.allocations;
    group->host.shm.allocations = &memory->host;
    return COHORT_OK;
}

static void unlist(struct memory *memory)
{
    struct allocation **link = &memory->group->host.shm.allocations;
    while (*link && *link != &memory->host)
        link = &(*link)->older;
    if (*link)
        *link = memory->host.older;
}

/* ---- On the device ---- */

/* Collective. NCCL's results are undefined if only some ranks' buffers are registered. */
static bool register_on_all(struct memory *memory)
{
    cohort_group *group = memory->group;
    struct nccl_route *nccl = group->device.nccl;
    const cohort_status status =
        memory->device.bytes ? device_memory_allocate_registered(&memory->device, nccl) : COHORT_OK;
    if (error_agree(status, group->control) == COHORT_OK)
        return true;
    if (group->layout.rank == 0)
        log_at(group->settings.log, LOG_INFO,
               "group \"%s\" gets memory from cohort_alloc that is not registered with NCCL: %s",
               group->settings.name, error_text());
    device_memory_retire(&memory->device, nccl, &group->waiter);
    device_memory_free(&memory->device, &group->waiter);
    return false;
}

/* Collective. */
static cohort_status take_device_memory(struct memory *memory)
{
    cohort_group *group = memory->group;
    const size_t bytes = memory->host.bytes;
    TRY(group_start_nccl(group));
    memory->device = (struct device_memory){.bytes = bytes, .ordinal = group->device.gpu};
    memory->is_registered = group->device.nccl && register_on_all(memory);
    if (!memory->is_registered)
        TRY(error_agree(bytes ? device_memory_allocate(&memory->device, &group->waiter) : COHORT_OK,
                        group->control));
    if (bytes)
        memory->data = memory->device.data;
    return COHORT_OK;
}

/* ---- Its life ---- */

/* The memory stays, since a program may use it between MPI_Finalize and cohort_finalize. */
static void close_memory(struct attachment *attachment)
{
    struct memory *memory = (struct memory *)attachment;
    cohort_group *group = memory->group;
    unlist(memory);
    memory->is_in_doubt = group->broken != COHORT_OK;
    if (!memory->is_in_doubt)
        device_memory_retire(&memory->device, group->device.nccl, &group->waiter);
}

static void destroy_memory(struct attachment *attachment)
{
    struct memory *memory = (struct memory *)attachment;
    cohort_group *group = memory->group;
    if (!memory->is_in_doubt) {
        device_memory_free(&memory->device, group->is_open ? &group->waiter : NULL);
        window_close(&memory->host.window);
    }
    free(memory);
}

/* Ordinary pages cost nothing until they are touched. Mapping them first refuses a size that the
 * node could never give, and lends an address of its own to a rank that asks for nothing. */
static cohort_status map_ordinary(struct memory *memory, cohort_memory where)
{
    const size_t bytes = memory->host.bytes;
    if (bytes && where == COHORT_DEVICE_MEMORY)
        return COHORT_OK;
    if (window_open_private(&memory->host.window, max_size(bytes, 1)) != COHORT_OK)
        return FAIL(COHORT_ERR_MEMORY, "could not allocate the %zu bytes that rank %d asked for",
                    bytes, memory->group->layout.rank);
    memory->data = memory->host.window.base;
    return COHORT_OK;
}

static cohort_status fill(struct memory *memory, cohort_memory where)
{
    TRY(error_agree(map_ordinary(memory, where), memory->group->control));
    if (where == COHORT_DEVICE_MEMORY)
        return take_device_memory(memory);
    return memory->group->host.uses_shm ? share_with_node(memory) : COHORT_OK;
}

cohort_status memory_create(cohort_group *group, size_t bytes, cohort_memory where, void **data)
{
    const uint32_t number = ++group->allocated;
    struct memory *memory = allocate(1, sizeof *memory);
    if (!memory)
        return error_agree(COHORT_ERR_MEMORY, group->control);
    *memory = (struct memory){.attachment = {close_memory, destroy_memory},
                              .group = group,
                              .host = {.bytes = bytes, .number = number}};
    group_attach(group, &memory->attachment);
    const cohort_status status = fill(memory, where);
    if (status == COHORT_OK)
        *data = memory->data;
    else
        memory_release(memory);
    return status;
}

struct memory *memory_find(const cohort_group *group, const void *data)
{
    for (struct attachment *each = group->attachments; each; each = each->older) {
        struct memory *memory = (struct memory *)each;
        if (each->close == close_memory &&
            (uintptr_t)data - (uintptr_t)memory->data < max_size(memory->host.bytes, 1))
            return memory;
    }
    return NULL;
}

void memory_release(struct memory *memory)
{
    group_drop(memory->group, &memory->attachment);
}
