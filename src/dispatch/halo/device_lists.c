/* Turns a halo's pattern into the lists that its kernels read, and keeps those on the GPU. */
#include "dispatch/halo/on_device.h"

/* Gives the end of what it has written. */
static uint64_t *list_points(uint64_t *list, const struct pattern *pattern,
                             const struct points *points)
{
    for (size_t i = 0; points->indices && i < points->count; i++)
        *list++ = points->indices[i];
    const size_t *strides = pattern->strides;
    for (const struct box *box = points->boxes; box < points->boxes + points->box_count; box++)
        for (size_t l = 0; l < box->counts[3]; l++)
            for (size_t k = 0; k < box->counts[2]; k++)
                for (size_t j = 0; j < box->counts[1]; j++)
                    for (size_t i = 0; i < box->counts[0]; i++)
                        *list++ = box->first + i + j * strides[1] + k * strides[2] + l * strides[3];
    return list;
}

static void number_slots(struct halo_device *device, const struct pattern *pattern)
{
    size_t slot = 0;
    for (int i = 0; i < pattern->neighbour_count; slot += pattern->neighbours[i++].own.count)
        device->first_slots[i].own = slot;
    device->part_starts[PART_SELF] = slot;
    device->part_starts[PART_GHOSTS] = slot += pattern->self.own.count;
    for (int i = 0; i < pattern->neighbour_count; slot += pattern->neighbours[i++].ghosts.count)
        device->first_slots[i].ghosts = slot;
    device->part_starts[PART_COUNT] = slot;
}

static void list_own_and_ghosts(uint64_t *list, const struct pattern *pattern)
{
    for (int i = 0; i < pattern->neighbour_count; i++)
        list = list_points(list, pattern, &pattern->neighbours[i].own);
    list = list_points(list, pattern, &pattern->self.own);
    list = list_points(list, pattern, &pattern->self.ghosts);
    for (int i = 0; i < pattern->neighbour_count; i++)
        list = list_points(list, pattern, &pattern->neighbours[i].ghosts);
}

/* ---- What goes into each own point in a reduction ---- */

struct source {
    uint64_t point, turn, slot;
};

static int compare_sources(const void *left, const void *right)
{
    const struct source *a = left, *b = right;
    return a->point != b->point ? COMPARE(a->point, b->point) : COMPARE(a->turn, b->turn);
}

static cohort_status list_sources(struct halo_device *device, const uint64_t *own, uint64_t *slots,
                                  uint64_t *targets, uint64_t *starts)
{
    const size_t count = device->part_starts[PART_GHOSTS];
    struct source *sources = allocate(count + 1, sizeof *sources);
    if (!sources)
        return COHORT_ERR_MEMORY;
    /* This rank's own ghosts have the first turns. */
    for (size_t turn = 0; turn < count; turn++) {
        const size_t slot = (device->part_starts[PART_SELF] + turn) % count;
        sources[turn] = (struct source){own[slot], turn, slot};
    }
    qsort(sources, count, sizeof *sources, compare_sources);
    device->target_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || sources[i].point != sources[i - 1].point)
            targets[device->target_count++] = sources[i].point;
        slots[i] = sources[i].slot;
        starts[device->target_count] = i + 1;
    }
    free(sources);
    return COHORT_OK;
}

/* ---- On the GPU ---- */

cohort_status halo_upload_lists(const cohort_halo *halo, struct waiter *waiter)
{
    struct halo_device *device = halo->on_device;
    if (device->own)
        return COHORT_OK;
    const size_t own_count = device->part_starts[PART_GHOSTS];
    const size_t ghost_count = device->part_starts[PART_COUNT] - device->part_starts[PART_SELF];
    const size_t ghosts = own_count, slots = ghosts + ghost_count, targets = slots + own_count;
    const size_t starts = targets + own_count, length = starts + own_count + 1;
    uint64_t *lists = allocate(length, sizeof *lists);
    if (!lists)
        return COHORT_ERR_MEMORY;
    list_own_and_ghosts(lists, &halo->pattern);
    struct room room = {0};
    cohort_status status =
        list_sources(device, lists, lists + slots, lists + targets, lists + starts);
    if (status == COHORT_OK)
        status = workspace_upload(device->workspace, &room, lists, length * sizeof *lists, waiter);
    free(lists);
    TRY(status);
    device->own = (const uint64_t *)room.data;
    device->ghosts = device->own + ghosts;
    device->slots = device->own + slots;
    device->targets = device->own + targets;
    device->starts = device->own + starts;
    return COHORT_OK;
}

cohort_status halo_device_open(cohort_halo *halo)
{
    struct halo_device *device = halo->on_device = allocate(1, sizeof *device);
    if (!device || !(device->first_slots = allocate((size_t)halo->pattern.neighbour_count + 1,
                                                    sizeof *device->first_slots)))
        return COHORT_ERR_MEMORY;
    number_slots(device, &halo->pattern);
    cohort_group *group = halo->group;
    int previous = -1;
    cohort_status status = device_select(group->device.gpu, &previous);
    if (status == COHORT_OK)
        status = workspace_open(&device->workspace, group->device.gpu, &group->waiter);
    device_restore(previous);
    device->failure = status;
    if (status != COHORT_OK && !(device->failure_text = strdup(error_text())))
        return status;
    return COHORT_OK;
}

void halo_device_close(cohort_halo *halo)
{
    if (!halo->on_device)
        return;
    for (struct halo_run *run = halo->runs; run; run = run->next)
        free(run->on_device);
    workspace_close(halo->on_device->workspace, halo->group->broken);
    free(halo->on_device->first_slots);
    free(halo->on_device->failure_text);
    free(halo->on_device);
    halo->on_device = NULL;
}
