/* A halo's call on device memory without NCCL. The kernels are the same, and what they pack passes
 * through a pinned copy of the packed buffer and the host's transports. */
#include "dispatch/halo/on_device.h"
#include "host/shm/copy.h"

static char *pinned_part(const struct halo_run *run, const struct transfer *transfer)
{
    return run->on_device->pinned.data + halo_offset_of(run, transfer);
}

static void fill_message(const struct packer *packer, const struct transfer *transfer, char *to)
{
    const struct halo_run *run = (const struct halo_run *)packer;
    memcpy(to, &run->header, sizeof run->header);
    copy_bytes(to + sizeof run->header, pinned_part(run, transfer),
               transfer->bytes - sizeof run->header);
}

static cohort_status take_message(const struct packer *packer, const struct transfer *transfer,
                                  const char *from, bool is_whole)
{
    const struct halo_run *run = (const struct halo_run *)packer;
    TRY(halo_check_header(run, transfer->peer, from, is_whole));
    memcpy(pinned_part(run, transfer), from + sizeof run->header,
           transfer->bytes - sizeof run->header);
    return COHORT_OK;
}

/* Copies all that is sent to the host, or all that was received to the GPU. */
static cohort_status copy_side(const struct halo_run *run, enum side side)
{
    const bool is_own = halo_side_is_own((enum call_kind)run->header.kind, side);
    const size_t *starts = &run->halo->on_device->part_starts[is_own ? PART_OWN : PART_GHOSTS];
    if (starts[0] == starts[1])
        return COHORT_OK;
    char *on_gpu = run->on_device->packed + starts[0] * halo_slot_bytes(run);
    char *on_host = run->on_device->pinned.data + starts[0] * halo_slot_bytes(run);
    return device_copy(run->halo->group->device.staging.device, side == SEND ? on_host : on_gpu,
                       side == SEND ? on_gpu : on_host,
                       (starts[1] - starts[0]) * halo_slot_bytes(run));
}

cohort_status halo_start_staged(struct halo_run *run, const struct plan *plan)
{
    cohort_group *group = plan->group;
    const struct halo_device *device = run->halo->on_device;
    struct staging *staging = &group->device.staging;
    /* Even on a stream, this call goes through MPI. */
    TRY(halo_prepare_on_device(run, &group->waiter));
    TRY(workspace_reserve(device->workspace, &run->on_device->pinned,
                          device->part_starts[PART_COUNT] * halo_slot_bytes(run), true,
                          &group->waiter));
    run->on_device->is_unpacking = false;

    TRY(device_follow(staging->device, plan->call->when));
    TRY(halo_pack_on_device(run, device_stream(staging->device)));
    TRY(copy_side(run, SEND));
    /* Also in a deferred call, whose peers must not need this rank again. */
    TRY(staging_flush(staging, IN_DEVICE));
    return halo_start_messages(run, plan, (struct packer){fill_message, take_message});
}

static cohort_status unpack(struct halo_run *run, bool waits, bool *done)
{
    struct staging *staging = &run->halo->group->device.staging;
    if (!run->on_device->is_unpacking) {
        TRY(copy_side(run, RECV));
        TRY(halo_unpack_on_device(run, device_stream(staging->device)));
        run->on_device->is_unpacking = true;
    }
    return waits ? staging_flush(staging, IN_DEVICE)
                 : workspace_is_idle(run->halo->on_device->workspace, done);
}

cohort_status halo_poll_staged(struct halo_run *run, bool waits, bool *done)
{
    cohort_group *group = run->halo->group;
    *done = true;
    if (!run->on_device->is_unpacking)
        TRY(waits ? host_exchange_wait(&run->exchange, &group->host)
                  : host_exchange_test(&run->exchange, &group->host, done));
    if (!*done)
        return COHORT_OK;
    int previous = -1;
    cohort_status status = device_select(group->device.gpu, &previous);
    if (status == COHORT_OK)
        status = unpack(run, waits, done);
    device_restore(previous);
    return status;
}
