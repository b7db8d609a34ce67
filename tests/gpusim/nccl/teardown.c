/* The end of a communicator: finalize, destroy and abort. */
#include "gpusim/nccl/calls.h"

#include <stdlib.h>

enum { GROUPED_TEARDOWN_SINCE = 22200 };

static ncclResult_t run_finalize(struct job *job)
{
    struct ncclComm *comm = job->comms[0];
    LOCKED;
    const cudaError_t error = sim_task_wait(comm->resources->latest);
    const int64_t hint_time = sim_now() + 2 * SECOND;
    while (comm->kernels && sim_await(&sim_progress, hint_time))
        continue;
    if (comm->kernels)
        sim_say("the teardown of a communicator is waiting for its graphs to be destroyed");
    while (comm->kernels)
        sim_await(&sim_progress, NEVER);
    return nccl_of_cuda(error);
}

ncclResult_t ncclCommFinalize(ncclComm_t comm)
{
    struct job job = {.run = run_finalize, .comm_count = 1};
    group_start(__func__);
    const ncclResult_t result = group_claim_ready(comm, &job.comms[0]);
    if (result == ncclSuccess) {
        job.comms[0]->finalized = true;
        group_add_job(job);
    }
    return group_end(result);
}

static void await_background_jobs(const struct ncclComm *comm)
{
    LOCKED;
    while (comm->jobs)
        sim_await(&sim_progress, NEVER);
}

static ncclResult_t run_teardown(struct job *job)
{
    struct ncclComm *comm = job->comms[0];
    if (is_aborted(comm) && sim_fault(FAULT_ABORT))
        sim_sleep(NEVER);
    {
        LOCKED;
        group_check_alone(comm, job->caller);
    }
    await_background_jobs(comm);
    const ncclResult_t drained = run_finalize(job);
    const ncclResult_t result = is_aborted(comm) ? ncclSuccess : drained;
    if (comm->joined)
        segment_await_local_peers(comm);

    LOCKED;
    resources_close(comm);
    drop_registrations(comm);
    segment_close(comm);
    sim_handle_free(comm->handle);
    free(comm);
    return result;
}

static ncclResult_t tear_down(struct ncclComm *comm)
{
    struct job job = {.run = run_teardown,
                      .comms = {comm},
                      .comm_count = 1,
                      .tears_down = true,
                      .caller = sim_thread()};
    group_disown(comm);
    if (nccl_version() < GROUPED_TEARDOWN_SINCE)
        return run_teardown(&job);
    group_add_job(job);
    return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm)
{
    if (!comm)
        return ncclSuccess;
    group_start(__func__);
    struct ncclComm *found = group_claim(comm);
    if (found->state == ncclInProgress) /* leaves the group open, as NCCL does */
        return nccl_fail(ncclInvalidArgument, "ncclCommDestroy: a call is still in progress");
    return group_end(tear_down(found));
}

static void raise_abort_flag(const struct ncclComm *comm)
{
    comm->resources->aborted = true;
    if (comm->segment)
        segment_ring(comm, comm->rank);
}

static struct ncclComm *raise_abort_flags(ncclComm_t handle)
{
    LOCKED;
    struct ncclComm *comm = sim_handle_object(KIND_COMMUNICATOR, handle);
    raise_abort_flag(comm);
    if (comm->child)
        raise_abort_flag(comm->child);
    pthread_cond_broadcast(&sim_progress);
    return comm;
}

/* The flags go up at once, but within a group nothing is freed until its end. Only by then must
 * other threads have left the communicator. */
ncclResult_t ncclCommAbort(ncclComm_t comm)
{
    if (!comm)
        return ncclSuccess;
    group_start(__func__);
    if (!group_is_explicit() || nccl_version() < GROUPED_TEARDOWN_SINCE)
        group_claim(comm);
    return group_end(tear_down(raise_abort_flags(comm)));
}
