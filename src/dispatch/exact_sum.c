/* Runs a CALL_SUM_EXACT: each rank adds up its own terms, and an integer allreduce merges them. */
#include "dispatch/run.h"
#include "host/reduce/exact_accumulator.h"

#include <string.h>

enum {
    FIELDS_PER_BATCH = 64, /* 36 KiB of stack */
    PIECE_TERMS = BOUNCE_BYTES / sizeof(double)
};

struct summation {
    struct host *host;
    struct staging *staging;
    const struct call *call;
    const enum memory_kind *kinds;
    size_t staged_first, staged_end; /* the device terms that are in the bounce buffer */
};

static cohort_status copy_and_wait(struct staging *staging, void *to, const void *from,
                                   size_t count)
{
    TRY(staging_copy(staging, to, from, count * sizeof(double), IN_DEVICE));
    return staging_flush(staging, IN_DEVICE);
}

/* Finds `count` terms of a field, from its term `skipped` on, in host memory. */
static cohort_status fetch(struct summation *job, size_t field, size_t skipped, size_t count,
                           const double **found)
{
    const double *const terms = job->call->send;
    const size_t stride = job->call->terms->stride, first = field * stride + skipped;
    if (job->kinds[SEND] != IN_DEVICE) {
        *found = terms + first;
        return COHORT_OK;
    }
    double *const bounce = (void *)staging_buffer(job->staging, SEND, 0);
    if (first < job->staged_first || first + count > job->staged_end) {
        /* A copy has a large fixed cost, so it takes along as many later fields as fit. */
        const size_t fitting = stride && !skipped ? (PIECE_TERMS - count) / stride : 0;
        const size_t span = min_size(fitting, job->call->count - 1 - field) * stride + count;
        TRY(copy_and_wait(job->staging, bounce, terms + first, span));
        job->staged_first = first;
        job->staged_end = first + span;
    }
    *found = bounce + (first - job->staged_first);
    return COHORT_OK;
}

static cohort_status add_field(struct summation *job, size_t field, struct exact_sum *sum)
{
    const size_t count = job->call->terms->count;
    const size_t step = job->kinds[SEND] == IN_DEVICE ? PIECE_TERMS : 64 * PIECE_TERMS;
    memset(sum, 0, sizeof *sum);
    for (size_t done = 0; done < count; done += step) {
        const size_t piece = min_size(step, count - done);
        const double *terms = NULL;
        TRY(fetch(job, field, done, piece, &terms));
        exact_add(sum, terms, piece);
        waiter_note_progress(job->host->mpi.waiter);
    }
    return COHORT_OK;
}

static cohort_status run_batch(struct summation *job, size_t first, size_t fields,
                               enum route *route)
{
    struct exact_sum batch[FIELDS_PER_BATCH];
    for (size_t i = 0; i < fields; i++)
        TRY(add_field(job, first + i, &batch[i]));
    TRY(host_run(job->host, call_to_combine(batch, fields * EXACT_WORDS, COHORT_I64, COHORT_SUM),
                 route));
    if (fields == 0)
        return COHORT_OK;

    double *const sums = (double *)job->call->recv + first;
    const bool on_device = job->kinds[RECV] == IN_DEVICE;
    double *const rounded = on_device ? (void *)staging_buffer(job->staging, RECV, 0) : sums;
    for (size_t i = 0; i < fields; i++)
        rounded[i] = exact_round(&batch[i]);
    return on_device ? copy_and_wait(job->staging, sums, rounded, fields) : COHORT_OK;
}

/* Even a call without fields runs one batch, to have a route like any other empty collective. */
cohort_status exact_sum_run(struct host *host, struct staging *staging, const struct call *call,
                            const enum memory_kind kinds[2], enum route *route)
{
    TRY(staging_follow(staging, call->when, kinds));
    struct summation job = {.host = host, .staging = staging, .call = call, .kinds = kinds};
    for (size_t first = 0; first == 0 || first < call->count; first += FIELDS_PER_BATCH)
        TRY(run_batch(&job, first, min_size(FIELDS_PER_BATCH, call->count - first), route));
    return COHORT_OK;
}
