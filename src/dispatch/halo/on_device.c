/* A halo's call on device memory: one NCCL group between two kernels, or else staged. */
#include "dispatch/halo/on_device.h"

#include "dispatch/planner.h"

static cohort_status validate_alignment(const struct call *call)
{
    const size_t alignment = min_size(halo_word_bytes(call->type), sizeof(uint64_t));
    for (int i = 0; i < (int)call->count; i++)
        if ((uintptr_t)call->fields->data[i] % alignment)
            return REFUSE("fields[%d] (%p) is not aligned to %zu bytes, as %s must be on a GPU", i,
                          call->fields->data[i], alignment, type_name(call->type).text);
    return COHORT_OK;
}

cohort_status halo_plan_on_device(struct plan *plan)
{
    const struct halo_device *device = plan->call->fields->halo->on_device;
    if (device && device->failure != COHORT_OK)
        return FAIL(device->failure, "%s", device->failure_text);
    if (plan->shape->reduces)
        TRY(validate_alignment(plan->call));
    plan->route = plan->group->device.nccl ? ROUTE_NCCL : ROUTE_STAGED;
    return plan_check_route(plan, false);
}

/* ---- Ranks that differ in their kind of memory ---- */

cohort_status halo_explain_memory(const struct halo_run *run, int peer)
{
    const bool is_device = run->header.memory == IN_DEVICE;
    return FAIL(COHORT_ERR_MISMATCH,
                "rank %d passed fields in %s memory to halo %d, but rank %d passed %s memory",
                run->halo->group->layout.rank, is_device ? "device" : "host", run->header.halo,
                peer, is_device ? "host" : "device");
}

cohort_status halo_compare_memory(const struct halo_run *run, const struct plan *plan)
{
    const struct layout *layout = &plan->group->layout;
    const struct monitor *monitor = &plan->group->monitor;
    const struct pattern *pattern = &run->halo->pattern;
    /* A stream takes only one kind, and the calls in a plan have no numbers of their own. */
    if (plan->when == WHEN_ON_STREAM || monitor->recorder.size == 1 ||
        label_kind(watch_label(&monitor->watch)) != plan->kind)
        return COHORT_OK;
    const uint64_t sequence = monitor->sequence;
    const enum memory_kind kind = (enum memory_kind)run->header.memory;
    recorder_show_memory(&monitor->recorder, sequence, kind);
    for (int i = 0; i < pattern->neighbour_count; i++) {
        const int peer = pattern->neighbours[i].rank;
        if (layout->node_of[peer] == layout->node &&
            recorder_memory(&monitor->recorder, layout_local_rank(layout, peer), sequence) & ~kind)
            return halo_explain_memory(run, peer);
    }
    return COHORT_OK;
}

/* ---- Running ---- */

cohort_status halo_start_on_device(struct halo_run *run, struct plan *plan)
{
    if (plan->route == ROUTE_STAGED)
        return halo_start_staged(run, plan);
    TRY(halo_prepare_alone(run, plan));
    if (run->transfers.count)
        watch_await_transfers(&plan->group->monitor.watch, &run->transfers);
    const struct nccl_part part = {.transfers = &run->transfers};
    return start_batch_on_nccl(
        plan, &(struct nccl_batch){&part, 1, halo_pack_on_device, halo_unpack_on_device, run});
}

cohort_status halo_poll_on_device(struct halo_run *run, struct plan *plan, bool waits, bool *done)
{
    return plan->route == ROUTE_STAGED ? halo_poll_staged(run, waits, done)
                                       : poll_on_nccl(plan, waits, done);
}
