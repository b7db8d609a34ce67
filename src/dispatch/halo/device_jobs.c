/* Gives a call its packed buffer, and describes its two kernels. */
#include "dispatch/halo/on_device.h"

/* ---- Packed buffers ---- */

static cohort_status use_buffer(struct halo_run *run, char *packed)
{
    run->on_device->packed = packed;
    size_t bytes = 0;
    TRY(halo_list_transfers(run, 0, &bytes));
    for (int i = 0; i < run->transfers.count; i++)
        run->transfers.items[i].data = packed + halo_offset_of(run, &run->transfers.items[i]);
    return COHORT_OK;
}

/* A call on a stream must stay out of MPI. */
static struct waiter *waiter_for(const struct halo_run *run, enum when_kind when)
{
    return when == WHEN_ON_STREAM ? NULL : &run->halo->group->waiter;
}

static cohort_status equip(struct halo_run *run, struct waiter *waiter)
{
    if (!run->on_device && !(run->on_device = allocate(1, sizeof *run->on_device)))
        return COHORT_ERR_MEMORY;
    return halo_upload_lists(run->halo, waiter);
}

static size_t packed_bytes(const struct halo_run *run)
{
    return run->halo->on_device->part_starts[PART_COUNT] * halo_slot_bytes(run);
}

cohort_status halo_prepare_on_device(struct halo_run *run, struct waiter *waiter)
{
    TRY(equip(run, waiter));
    TRY(workspace_reserve(run->halo->on_device->workspace, &run->on_device->room, packed_bytes(run),
                          false, waiter));
    return use_buffer(run, run->on_device->room.data);
}

cohort_status halo_prepare_for_plan(struct halo_run *run, enum when_kind when)
{
    /* The GPU may still be using the room for a plan that has been freed. If that plan was
     * captured, nothing shows when its last replay ends, so this one takes a new room. Otherwise it
     * waits, since its own replays would not be ordered after that work. */
    if (run->on_device && run->on_device->is_in_graph)
        *run->on_device = (struct device_run){0};
    if (run->on_device && run->on_device->room.data)
        TRY(workspace_await(run->halo->on_device->workspace, waiter_for(run, when)));
    return halo_prepare_on_device(run, waiter_for(run, when));
}

cohort_status halo_prepare_alone(struct halo_run *run, const struct plan *plan)
{
    struct waiter *waiter = waiter_for(run, plan->when);
    char *packed = NULL;
    TRY(equip(run, waiter));
    TRY(workspace_share(run->halo->on_device->workspace, plan->call->when, packed_bytes(run),
                        waiter, &packed));
    return use_buffer(run, packed);
}

/* ---- Words ---- */

size_t halo_word_bytes(cohort_type type)
{
    const bool is_complex = type == COHORT_COMPLEX_F32 || type == COHORT_COMPLEX_F64;
    return type_size(type) / (is_complex ? 2 : 1);
}

static enum word_format format_of(cohort_type type)
{
    return type <= COHORT_I64           ? WORD_SIGNED
           : type <= COHORT_U64         ? WORD_UNSIGNED
           : type == COHORT_F16         ? WORD_F16
           : type == COHORT_BF16        ? WORD_BF16
           : type == COHORT_F64_INDEXED ? WORD_INDEXED
                                        : WORD_REAL;
}

/* A GPU cannot read a word that is not aligned. */
static size_t widest_aligned_word(const struct halo_run *run)
{
    uintptr_t bits = run->halo->point_bytes | sizeof(uint64_t);
    for (int i = 0; i < run->header.field_count; i++)
        bits |= (uintptr_t)((char *const *)run->fields.data)[i];
    return bits & -bits;
}

/* ---- Kernels ---- */

/* `job` has its lists and the size of its words. */
static cohort_status launch(const struct halo_run *run, enum kernel kernel, struct kernel_job *job,
                            size_t first_slot, void *stream)
{
    const size_t point_bytes = run->halo->point_bytes, count = (size_t)run->header.field_count;
    job->slot_bytes = halo_slot_bytes(run);
    ASSUME(job->word_bytes > 0);
    job->words = point_bytes / job->word_bytes;
    for (size_t first = 0; first < count && job->point_count; first += FIELDS_PER_LAUNCH) {
        job->packed = run->on_device->packed + first_slot * job->slot_bytes + first * point_bytes;
        job->field_count = (uint32_t)min_size(count - first, FIELDS_PER_LAUNCH);
        memcpy(job->fields, (char *const *)run->fields.data + first,
               job->field_count * sizeof *job->fields);
        TRY(workspace_launch(run->halo->on_device->workspace, kernel, job, stream));
    }
    return COHORT_OK;
}

/* Packs or unpacks the own points, or else the ghosts. */
static cohort_status copy(const struct halo_run *run, enum kernel kernel, bool is_own, void *stream)
{
    const struct halo_device *device = run->halo->on_device;
    const size_t *starts = &device->part_starts[is_own ? PART_OWN : PART_SELF];
    struct kernel_job job = {.points = is_own ? device->own : device->ghosts,
                             .point_count = starts[2] - starts[0],
                             .word_bytes = (uint32_t)widest_aligned_word(run)};
    return launch(run, kernel, &job, starts[0], stream);
}

static cohort_status combine(const struct halo_run *run, void *stream)
{
    const struct halo_device *device = run->halo->on_device;
    struct kernel_job job = {.points = device->targets,
                             .starts = device->starts,
                             .slots = device->slots,
                             .point_count = device->target_count,
                             .word_bytes = (uint32_t)halo_word_bytes(run->halo->type),
                             .format = format_of(run->halo->type),
                             .op = run->header.op == COHORT_SUM   ? WORD_SUM
                                   : run->header.op == COHORT_MIN ? WORD_MIN
                                                                  : WORD_MAX};
    return launch(run, KERNEL_COMBINE, &job, 0, stream);
}

cohort_status halo_pack_on_device(void *context, void *stream)
{
    const struct halo_run *run = context;
    struct workspace *workspace = run->halo->on_device->workspace;
    TRY(workspace_enter(workspace, stream));
    if (workspace_is_in_capture(workspace) && run->on_device->packed == run->on_device->room.data)
        run->on_device->is_in_graph = true;
    return copy(run, KERNEL_PACK, run->header.kind == CALL_HALO_UPDATE, stream);
}

cohort_status halo_unpack_on_device(void *context, void *stream)
{
    const struct halo_run *run = context;
    TRY(run->header.kind == CALL_HALO_UPDATE ? copy(run, KERNEL_UNPACK, false, stream)
                                             : combine(run, stream));
    return workspace_leave(run->halo->on_device->workspace, stream);
}
