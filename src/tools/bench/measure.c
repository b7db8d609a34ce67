/* A small call costs little more than reading the clock, so calls are timed in batches. Each call
 * of a batch has buffers of its own, which lets all inputs be rewritten, and all results checked,
 * outside the timed part. A batch's time is that of its slowest rank. */
#include "measure.h"

#include "base/clock.h"
#include "fatal.h"
#include "values.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_CALLS = 128,
    SIMULATED_CALLS = 3,
    HOST_BATCH_BYTES = 128 << 10, /* stays in the core's own cache, as one call's buffers would */
    DEVICE_BATCH_BYTES = 16 << 20,
    MAX_BATCH_BYTES = 128 << 20, /* of a halo's fields, where a call touches only the faces */
    ALIGNMENT = 64,
    BATCHES_PER_TURN = 4
};

struct buffers {
    char *send, *recv;
};

struct batch {
    const struct job *job;
    const struct gpu_runtime *gpu;
    bool is_from_cohort;  /* of the `used` buffers */
    size_t count, stride; /* of calls; bytes from one's buffer to the next one's */
    size_t serial;
    struct buffers host, used; /* the same unless there is a GPU */
    struct values values;
    struct call calls[MAX_CALLS];
};

static size_t aligned(size_t bytes)
{
    return (max_size(bytes, 1) + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

/* A broadcast and a halo have one buffer, `recv`. */
static char *inputs(const struct batch *batch, struct buffers buffers)
{
    return batch->job->kind == KIND_broadcast || batch->job->cube ? buffers.recv : buffers.send;
}

/* Collective if it is from cohort. */
static char *buffer_make(const struct batch *batch)
{
    const size_t bytes = batch->count * batch->stride;
    if (!batch->is_from_cohort)
        return batch->gpu ? batch->gpu->allocate(bytes) : allocate(bytes);
    void *memory = NULL;
    require(cohort_alloc(bytes, batch->gpu ? COHORT_DEVICE_MEMORY : COHORT_HOST_MEMORY,
                         batch->job->group, &memory));
    return batch->gpu ? memory : memset(memory, 0, bytes);
}

static void buffer_free(const struct batch *batch, void *memory)
{
    if (batch->is_from_cohort)
        require(cohort_free(&memory, batch->job->group));
    else if (batch->gpu)
        batch->gpu->release(memory);
    else
        free(memory);
}

static struct batch *batch_make(const struct job *job, const struct gpu_runtime *gpu,
                                bool is_from_cohort)
{
    struct batch *batch = allocate(sizeof *batch);
    batch->job = job;
    batch->gpu = gpu;
    batch->is_from_cohort = is_from_cohort;
    batch->stride = aligned(job->cube ? job->cube->points * sizeof(double) : job_bytes(job));
    const size_t fitting =
        min_size((gpu ? DEVICE_BATCH_BYTES : HOST_BATCH_BYTES) / aligned(job_bytes(job)),
                 MAX_BATCH_BYTES / batch->stride);
    batch->count =
        min_size(max_size(fitting, 1), gpu && gpu->simulated ? SIMULATED_CALLS : MAX_CALLS);

    const size_t bytes = batch->count * batch->stride;
    batch->used.send = buffer_make(batch);
    batch->used.recv = buffer_make(batch);
    batch->host = gpu ? (struct buffers){allocate(bytes), allocate(bytes)} : batch->used;
    for (size_t i = 0; i < batch->count; i++) {
        struct call *call = &batch->calls[i];
        *call = (struct call){.job = job,
                              .send = batch->used.send + i * batch->stride,
                              .recv = batch->used.recv + i * batch->stride};
        call->plan = job->kind == KIND_plan ? plan_make(call) : NULL;
    }
    values_make(&batch->values, job);
    return batch;
}

static void batch_free(struct batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        require(cohort_plan_free(&batch->calls[i].plan));
    buffer_free(batch, batch->used.send);
    buffer_free(batch, batch->used.recv);
    if (batch->gpu) {
        free(batch->host.send);
        free(batch->host.recv);
    }
    free(batch);
}

/* `calls_made` counts one side's calls, so that both sides meet the same roots. */
static void write_inputs(struct batch *batch, size_t calls_made)
{
    for (size_t i = 0; i < batch->count; i++) {
        struct call *call = &batch->calls[i];
        call->root = (int)((calls_made + i) % (size_t)batch->job->size);
        call->serial = batch->serial++;
        values_write(&batch->values, call, inputs(batch, batch->host) + i * batch->stride);
    }
    if (batch->gpu)
        batch->gpu->copy(inputs(batch, batch->used), inputs(batch, batch->host),
                         batch->count * batch->stride);
}

static double time_calls(const struct batch *batch, runner *run)
{
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = clock_seconds();
    for (size_t i = 0; i < batch->count; i++)
        run(&batch->calls[i]);
    if (batch->job->stream)
        batch->gpu->wait();
    const double elapsed = clock_seconds() - start;
    /* Where ranks share cores, an early rank's checking would slow a rank that is still timing. */
    MPI_Barrier(MPI_COMM_WORLD);
    return elapsed / (double)batch->count;
}

static size_t count_wrong(const struct batch *batch)
{
    if (batch->gpu)
        batch->gpu->copy(batch->host.recv, batch->used.recv, batch->count * batch->stride);
    size_t wrong = 0;
    for (size_t i = 0; i < batch->count; i++)
        wrong += values_count_wrong(&batch->values, &batch->calls[i],
                                    batch->host.recv + i * batch->stride);
    return wrong;
}

/* What one side has run so far. */
struct timing {
    runner *run;
    struct batch *batch;
    const char *route;
    double *samples;
    size_t batches;
    uint64_t wrong;
};

static void take_turn(struct timing *timing, size_t batches)
{
    struct batch *batch = timing->batch;
    for (size_t i = 0; i < batches && timing->run; i++) {
        write_inputs(batch, timing->batches * batch->count);
        timing->samples[timing->batches++] = time_calls(batch, timing->run);
        timing->wrong += count_wrong(batch);
        timing->route = cohort_last_route(batch->job->group);
    }
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Leaves out the first batch, which paid for first touches and connections. */
static double median_of_slowest(const struct timing *timing)
{
    if (timing->batches < 2)
        return NAN;
    double *samples = timing->samples + 1;
    const size_t count = timing->batches - 1;
    MPI_Allreduce(MPI_IN_PLACE, samples, (int)count, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    qsort(samples, count, sizeof *samples, compare);
    return (samples[(count - 1) / 2] + samples[count / 2]) / 2;
}

static bool is_past(double deadline)
{
    int past = clock_seconds() > deadline;
    MPI_Bcast(&past, 1, MPI_INT, 0, MPI_COMM_WORLD);
    return past;
}

static struct measurement time_in_turns(struct timing *timings, size_t rounds, double deadline)
{
    const size_t sides = timings[SIDE_DATATYPES].run ? SIDE_COUNT : SIDE_DATATYPES;
    for (size_t side = 0; side < sides; side++) {
        timings[side].samples = allocate((1 + rounds * BATCHES_PER_TURN) * sizeof(double));
        take_turn(&timings[side], 1);
    }
    for (size_t round = 0; round < rounds && (round == 0 || !is_past(deadline)); round++)
        for (size_t turn = 0; turn < sides; turn++)
            take_turn(&timings[(round + turn) % sides], BATCHES_PER_TURN);

    struct measurement measurement = {.route = timings[SIDE_COHORT].route};
    for (int side = 0; side < SIDE_COUNT; side++) {
        measurement.seconds[side] = median_of_slowest(&timings[side]);
        MPI_Allreduce(&timings[side].wrong, &measurement.wrong[side], 1, MPI_UINT64_T, MPI_SUM,
                      MPI_COMM_WORLD);
        free(timings[side].samples);
    }
    return measurement;
}

static struct measurement time_beside_one_call(struct timing *timings, size_t rounds,
                                               double deadline)
{
    const struct batch *planned = timings[SIDE_COHORT].batch;
    const struct job *plan = planned->job;
    struct job one = job_make(KIND_allreduce, plan->type, plan->op, job_bytes(plan) / PLANNED_CALLS,
                              plan->group);
    one.stream = plan->stream;
    one.later = plan->later;
    timings[SIDE_PEER] = (struct timing){.run = runner_cohort(&one),
                                         .batch = batch_make(&one, planned->gpu, plan->alloc)};
    struct measurement measurement = time_in_turns(timings, rounds, deadline);
    batch_free(timings[SIDE_PEER].batch);
    job_free(&one);
    /* Both sides are cohort's. */
    measurement.wrong[SIDE_COHORT] += measurement.wrong[SIDE_PEER];
    measurement.wrong[SIDE_PEER] = 0;
    return measurement;
}

struct measurement measure(struct job *job, const struct gpu_runtime *gpu, size_t rounds,
                           double seconds)
{
    const double deadline = clock_seconds() + seconds;
    /* The simulator stops after the first batch, with its results checked and no time to report. */
    if (gpu && gpu->simulated)
        rounds = 0;
    struct batch *batch = batch_make(job, gpu, job->alloc);
    /* The plain library gets the buffers that a program without cohort would have. */
    struct batch *plain =
        job->alloc && job->kind != KIND_plan ? batch_make(job, gpu, false) : batch;
    struct timing timings[SIDE_COUNT] = {
        [SIDE_COHORT] = {.run = runner_cohort(job), .batch = batch},
        [SIDE_PEER] = {.run = gpu ? runner_nccl(job) : runner_mpi(job), .batch = plain},
        [SIDE_DATATYPES] = {.run = job->cube && !gpu ? run_halo_with_datatypes : NULL,
                            .batch = plain},
    };
    const struct measurement measurement = job->kind == KIND_plan
                                               ? time_beside_one_call(timings, rounds, deadline)
                                               : time_in_turns(timings, rounds, deadline);
    if (plain != batch)
        batch_free(plain);
    batch_free(batch);
    return measurement;
}
