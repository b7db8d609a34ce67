/* NCCL's per-thread groups, and the threads that run their jobs. */
#include "gpusim/nccl/calls.h"

#include <stdlib.h>

/* nccl.h declares these without prototypes. */
ncclResult_t ncclGroupStart(void);
ncclResult_t ncclGroupEnd(void);

static _Thread_local struct group {
    int depth;
    ncclResult_t error;
    struct ncclComm **claims;
    size_t claim_count;
    struct call *calls;
    size_t call_count;
    struct job *jobs;
    size_t job_count;
} group;

void group_start(const char *function)
{
    nccl_count_call(function);
    LOCKED;
    if (group.depth++ == 0)
        sim_tally(KIND_GROUP, 1);
}

bool group_is_explicit(void)
{
    return group.depth > 1;
}

void group_check_alone(const struct ncclComm *comm, const struct gpu_thread *caller)
{
    if (comm->user && comm->user != caller)
        sim_violation("%s was called while another thread is using the communicator",
                      sim_current_call());
}

struct ncclComm *group_claim(ncclComm_t handle)
{
    LOCKED;
    struct ncclComm *comm = sim_handle_object(KIND_COMMUNICATOR, handle);
    if (comm->user == sim_thread())
        return comm;
    group_check_alone(comm, sim_thread());
    comm->user = sim_thread();
    group.claims = sim_grow(group.claims, group.claim_count, sizeof(struct ncclComm *));
    group.claims[group.claim_count++] = comm;
    return comm;
}

ncclResult_t group_claim_ready(ncclComm_t handle, struct ncclComm **comm)
{
    if (!handle)
        return nccl_fail(ncclInvalidArgument, "%s: the communicator is NULL", sim_current_call());
    *comm = group_claim(handle);
    const ncclResult_t state = (*comm)->state;
    if (state == ncclInProgress)
        return nccl_fail(ncclInvalidArgument, "%s: the previous call is still in progress",
                         sim_current_call());
    TRY_NCCL(state);
    TRY_NCCL((*comm)->async_error);
    if ((*comm)->finalized)
        return nccl_fail(ncclInvalidArgument, "%s: the communicator was finalized",
                         sim_current_call());
    return ncclSuccess;
}

void group_disown(const struct ncclComm *comm)
{
    for (size_t i = 0; i < group.claim_count; i++)
        if (group.claims[i] == comm)
            group.claims[i] = NULL;
}

void group_add_call(const struct call *call)
{
    group.calls = sim_grow(group.calls, group.call_count, sizeof *call);
    group.calls[group.call_count++] = *call;
}

void group_add_job(struct job job)
{
    group.jobs = sim_grow(group.jobs, group.job_count, sizeof job);
    group.jobs[group.job_count++] = job;
}

static ncclResult_t add_launch(void)
{
    if (group.job_count)
        return nccl_fail(ncclInvalidUsage, "a group mixes communication with set-up or teardown");
    struct job job = {.run = launch, .calls = group.calls, .call_count = group.call_count};
    for (size_t i = 0; i < job.call_count; i++) {
        int at = 0;
        while (at < job.comm_count && job.comms[at] != job.calls[i].comm)
            at++;
        if (at == MAX_CHAINS)
            sim_trap("a group of so many communicators");
        job.comm_count += at == job.comm_count;
        job.comms[at] = job.calls[i].comm;
        if (job.comms[at]->config.blocking != job.comms[0]->config.blocking)
            return nccl_fail(ncclInvalidArgument, "a group mixes blocking modes");
    }
    group.calls = NULL;
    group_add_job(job);
    return ncclSuccess;
}

static void *run_job(void *argument)
{
    struct job *job = argument;
    job->result = job->run(job);
    free(job->calls);
    return NULL;
}

/* Like a stream, it starts when somebody asks after it, or late. */
static void dawdle(const struct ncclComm *comm)
{
    LOCKED;
    const int64_t due = sim_now() + sim_delay();
    while (!comm->polled && !is_aborted(comm) && sim_await(&sim_progress, due))
        continue;
}

static void *run_in_background(void *argument)
{
    struct job *job = argument;
    dawdle(job->comms[0]);
    run_job(job);
    LOCKED;
    for (int i = 0; i < job->comm_count; i++) {
        job->comms[i]->state = job->result;
        job->comms[i]->jobs--;
    }
    pthread_cond_broadcast(&sim_progress);
    free(job);
    return NULL;
}

static void start_in_background(struct job *job)
{
    LOCKED;
    job->in_background = true;
    job->result = job->hides_progress ? ncclSuccess : ncclInProgress;
    for (int i = 0; i < job->comm_count; i++) {
        job->comms[i]->state = ncclInProgress;
        job->comms[i]->jobs++;
        job->comms[i]->polled = false;
    }
    launch_reserve_streams(job, 1);
    struct job *copy = sim_allocate(1, sizeof *copy);
    *copy = *job;
    pthread_detach(sim_spawn(run_in_background, copy));
}

/* Jobs may wait for each other, as when one process holds several ranks, so they run at once. */
static ncclResult_t run_jobs(void)
{
    const bool alone = group.job_count == 1;
    for (size_t i = 0; i < group.job_count; i++) {
        struct job *job = &group.jobs[i];
        if (!job->tears_down && !job->comms[0]->config.blocking)
            start_in_background(job);
        else if (alone)
            run_job(job);
        else
            job->thread = sim_spawn(run_job, job);
    }
    ncclResult_t result = ncclSuccess;
    for (size_t i = 0; i < group.job_count; i++) {
        const struct job *job = &group.jobs[i];
        if (!alone && !job->in_background)
            pthread_join(job->thread, NULL);
        if (result == ncclSuccess || (result == ncclInProgress && job->result != ncclSuccess))
            result = job->result;
    }
    return result;
}

ncclResult_t group_end(ncclResult_t result)
{
    if (group.error == ncclSuccess)
        group.error = result;
    if (--group.depth > 0)
        return result;
    result = group.error;
    if (result == ncclSuccess && group.call_count)
        result = add_launch();
    if (result == ncclSuccess)
        result = run_jobs();

    LOCKED;
    for (size_t i = 0; i < group.claim_count; i++)
        if (group.claims[i])
            group.claims[i]->user = NULL;
    free(group.claims);
    free(group.calls);
    free(group.jobs);
    group = (struct group){0};
    sim_tally(KIND_GROUP, -1);
    return result;
}

ncclResult_t ncclGroupStart(void)
{
    group_start(__func__);
    return ncclSuccess;
}

ncclResult_t ncclGroupEnd(void)
{
    nccl_count_call(__func__);
    if (group.depth == 0)
        return nccl_fail(ncclInvalidUsage, "ncclGroupEnd: no group is open");
    return group_end(ncclSuccess);
}
