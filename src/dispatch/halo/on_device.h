/* A halo's call on device memory, in parts, so that a plan can put several into one NCCL group.
 * The group's GPU must be current. */
#pragma once

#include "device/kernels.h"
#include "dispatch/halo/run.h"

/* The slots of a packed buffer hold the own points that the neighbours need, then those that this
 * rank has ghosts of, then the ghosts of the neighbours' points. The middle part never travels. */
enum part { PART_OWN, PART_SELF, PART_GHOSTS, PART_COUNT };

struct halo_device {
    struct workspace *workspace;
    /* Why there is no workspace, which only a call on device memory needs. */
    cohort_status failure;
    char *failure_text;
    size_t part_starts[PART_COUNT + 1]; /* in slots */
    struct first_slots {
        size_t own, ghosts;
    } * first_slots; /* of each neighbour */
    /* In device memory, from the first call there. `own` has the points of the first two parts, and
     * `ghosts` of the last two. The rest are the lists of a job that combines. */
    const uint64_t *own, *ghosts, *targets, *starts, *slots;
    size_t target_count;
};

struct device_run {
    struct room room, pinned;
    char *packed;      /* in `room`, or in a shared one */
    bool is_in_graph;  /* a CUDA graph uses `room` */
    bool is_unpacking; /* of a staged call, whose messages have all arrived */
};

/* Takes a run from halo_take_run, gives it a packed buffer that nothing else uses, and lists
 * `run->transfers` in that. It can then be launched any number of times. `when` is that of the
 * present call. */
cohort_status halo_prepare_for_plan(struct halo_run *run, enum when_kind when);

/* Each is an nccl_step whose context is a prepared run, and launches one kernel. */
cohort_status halo_pack_on_device(void *context, void *stream);
cohort_status halo_unpack_on_device(void *context, void *stream);

/* ---- For the files of this folder ---- */

static inline size_t halo_slot_bytes(const struct halo_run *run)
{
    return run->halo->point_bytes * (size_t)run->header.field_count;
}

/* Where a transfer lies in the packed buffer. */
static inline size_t halo_offset_of(const struct halo_run *run, const struct transfer *transfer)
{
    const struct first_slots *first = &run->halo->on_device->first_slots[transfer->index];
    const bool is_own = halo_side_is_own((enum call_kind)run->header.kind, transfer->side);
    return (is_own ? first->own : first->ghosts) * halo_slot_bytes(run);
}

/* Does nothing the second time. It waits as workspace_reserve does. */
cohort_status halo_upload_lists(const cohort_halo *halo, struct waiter *waiter);

/* halo_prepare_for_plan, for a run that no graph will hold. */
cohort_status halo_prepare_on_device(struct halo_run *run, struct waiter *waiter);

/* The same, in a buffer that such calls share. */
cohort_status halo_prepare_alone(struct halo_run *run, const struct plan *plan);

/* The bytes of the numbers that a reduction of this type combines. */
size_t halo_word_bytes(cohort_type type);

cohort_status halo_start_staged(struct halo_run *run, const struct plan *plan);
cohort_status halo_poll_staged(struct halo_run *run, bool waits, bool *done);
