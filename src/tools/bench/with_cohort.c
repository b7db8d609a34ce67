#include "base/types.h"
#include "collectives.h"
#include "fatal.h"

/* Makes a call with these arguments and then the job's `when`, and waits if that defers it. */
#define CALL(function, ...)                                        \
    do {                                                           \
        cohort_request *request = NULL;                            \
        require(function(__VA_ARGS__, when(call->job, &request))); \
        if (request)                                               \
            require(cohort_wait(&request));                        \
    } while (0)

/* Defines run_NAME, which passes these arguments and then the group to cohort_NAME. */
#define RUN(name, ...)                                \
    static void run_##name(const struct call *call)   \
    {                                                 \
        const struct job *job = call->job;            \
        CALL(cohort_##name, __VA_ARGS__, job->group); \
    }

static cohort_when when(const struct job *job, cohort_request **request)
{
    if (job->later)
        return cohort_later(request);
    return job->stream ? cohort_on_stream(job->stream) : cohort_now();
}

RUN(broadcast, call->recv, job->count, job->type, call->root)
RUN(allreduce, call->send, call->recv, job->count, job->type, job->op)
RUN(reduce, call->send, call->recv, job->count, job->type, job->op, call->root)
RUN(reduce_scatter, call->send, call->recv, job->count, job->type, job->op)
RUN(scan, call->send, call->recv, job->count, job->type, job->op)
RUN(exscan, call->send, call->recv, job->count, job->type, job->op)
RUN(allgather, call->send, call->recv, job->count, job->type)
RUN(alltoall, call->send, call->recv, job->count, job->type)
RUN(gather, call->send, call->recv, job->count, job->type, call->root)
RUN(scatter, call->send, call->recv, job->count, job->type, call->root)
RUN(allgatherv, call->send, job->own_count, call->recv, job->counts, job->offsets, job->type)
RUN(alltoallv, call->send, job->counts, job->offsets, call->recv, job->counts, job->offsets,
    job->type)
RUN(gatherv, call->send, job->own_count, call->recv, job->counts, job->offsets, job->type,
    call->root)
RUN(scatterv, call->send, job->counts, job->offsets, call->recv, job->own_count, job->type,
    call->root)

static void run_barrier(const struct call *call)
{
    CALL(cohort_barrier, call->job->group);
}

static void run_exchange(const struct call *call)
{
    const struct job *job = call->job;
    const size_t half = job->count * type_size(job->type);
    const cohort_outgoing sends[] = {{call->send, job->count, neighbour(job, 0), 0},
                                     {(char *)call->send + half, job->count, neighbour(job, 1), 1}};
    const cohort_incoming recvs[] = {{call->recv, job->count, neighbour(job, 0), 1},
                                     {(char *)call->recv + half, job->count, neighbour(job, 1), 0}};
    CALL(cohort_exchange, sends, 2, recvs, 2, job->type, job->group);
}

static void run_halo(const struct call *call)
{
    CALL(cohort_halo_update, &call->recv, 1, call->job->cube->halo);
}

static void run_plan(const struct call *call)
{
    CALL(cohort_plan_run, call->plan);
}

cohort_plan *plan_make(const struct call *call)
{
    const struct job *job = call->job;
    cohort_plan *plan = NULL;
    for (size_t block = 0; block < job->blocks; block++) {
        const size_t at = job->offsets[block] * type_size(job->type);
        require(cohort_allreduce((char *)call->send + at, (char *)call->recv + at, job->count,
                                 job->type, job->op, job->group, cohort_planned(&plan)));
    }
    require(cohort_plan_commit(plan));
    return plan;
}

runner *runner_cohort(const struct job *job)
{
#define AS_ENTRY(name) run_##name,
    static runner *const table[] = {COLLECTIVES(AS_ENTRY)};
    return table[job->kind];
}
