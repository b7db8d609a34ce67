#include "tools/info/check/rounds.h"

#include "base/error.h"
#include "tools/info/check/fail.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* In doubles. The guard follows `recv`, and shows a call that writes too much. */
enum { LONG_COUNT = 1 << 19, ALIGNMENT = 32, GUARD = 32 };

/* Routes change their algorithm with the size. The first long call may still have to connect. */
static const struct stage {
    size_t count;
    int rounds;
} stages[] = {{67, 1}, {5003, 1}, {LONG_COUNT, 3}};

/* A check that has taken this long skips its last round. */
static const double hurry_after_seconds = 0.5;

struct run {
    const struct check *check;
    const struct venue *venue;
    struct trial trial;
    double *buffers;           /* `send`, and then `recv` with its guard */
    size_t recv_start, length; /* within them */
    cohort_plan *plan;
    void *graph;
    const char *captured_route;
    double start;
};

struct venue venue_open(cohort_group *group, const struct gpu_runtime *gpu)
{
    const size_t longest = max_size(LONG_COUNT, (size_t)cohort_size(group));
    struct venue venue = {group, gpu, .capacity = 2 * longest + ALIGNMENT + GUARD};
    const size_t bytes = venue.capacity * sizeof(double);
    venue.on_host = allocate_or_fail(bytes);
    venue.buffers = gpu ? gpu->allocate(bytes) : venue.on_host;
    venue.feed = gpu ? gpu->allocate(bytes) : NULL;
    return venue;
}

void venue_close(const struct venue *venue)
{
    if (venue->gpu) {
        venue->gpu->release(venue->buffers);
        venue->gpu->release(venue->feed);
    }
    free(venue->on_host);
}

double largest_of(double value, cohort_group *group)
{
    /* Unlike MPI's call, the barrier has a deadline and names a rank that does not come. */
    cohort_barrier(group, cohort_now());
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, cohort_comm(group));
    return value;
}

/* ---- The manners of calling ---- */

static void call_now(struct run *run)
{
    run->check->pattern->call(&run->trial, cohort_now());
}

static void call_later(struct run *run)
{
    cohort_request *request = NULL;
    run->check->pattern->call(&run->trial, cohort_later(&request));
    cohort_wait(&request);
}

static void make_plan(struct run *run)
{
    run->check->pattern->call(&run->trial, cohort_planned(&run->plan));
    cohort_plan_commit(run->plan);
}

static void run_plan(struct run *run)
{
    cohort_plan_run(run->plan, cohort_now());
}

static void enqueue(struct run *run)
{
    run->check->pattern->call(&run->trial, cohort_on_stream(run->venue->gpu->stream));
}

static void capture(struct run *run)
{
    /* A first call allocates and connects, which programs do ahead of the capture too. */
    enqueue(run);
    cohort_wait_stream(run->venue->gpu->stream, run->trial.group);
    run->venue->gpu->begin_capture();
    enqueue(run);
    run->graph = run->venue->gpu->end_capture();
    run->captured_route = cohort_last_route(run->trial.group);
}

static void replay(struct run *run)
{
    run->venue->gpu->replay(run->graph);
}

static const struct {
    void (*prepare)(struct run *run); /* or NULL */
    void (*call)(struct run *run);
    bool is_on_stream;
} manners[] = {
    [BLOCKING] = {.call = call_now},
    [DEFERRED] = {.call = call_later},
    [PLANNED] = {.prepare = make_plan, .call = run_plan},
    [ON_ALLOCATED_MEMORY] = {.call = call_now},
    [IN_SUB_GROUP] = {.call = call_now},
    [ON_STREAM] = {.call = enqueue, .is_on_stream = true},
    [IN_GRAPH] = {.prepare = capture, .call = replay, .is_on_stream = true},
};

/* ---- One round ---- */

static void fill(const struct run *run, double *data)
{
    const struct trial *trial = &run->trial;
    const size_t given = run->check->pattern->is_in_place ? trial->recv_count : 0;
    for (size_t i = 0; i < trial->send_count; i++)
        data[i] = value_of(trial, trial->rank, i);
    for (size_t i = 0; run->recv_start + i < run->length; i++)
        data[run->recv_start + i] = i < given ? value_of(trial, trial->rank, i) : UNWRITTEN;
}

/* On a stream, the input arrives just before the call and the result leaves just after it. So a
 * call that is out of the stream's order gives a wrong result. */
static double time_call(struct run *run)
{
    const struct venue *venue = run->venue;
    const bool is_on_stream = manners[run->check->manner].is_on_stream;
    const size_t bytes = run->length * sizeof(double);
    cohort_barrier(venue->group, cohort_now());
    const double start = MPI_Wtime();
    if (is_on_stream)
        venue->gpu->start_copy(run->buffers, venue->feed, bytes);
    manners[run->check->manner].call(run);
    if (is_on_stream) {
        venue->gpu->start_copy(venue->feed, run->buffers, bytes);
        cohort_wait_stream(venue->gpu->stream, venue->group);
    }
    return MPI_Wtime() - start;
}

static cohort_status compare(const struct run *run, const double *recv)
{
    const struct trial *trial = &run->trial;
    for (size_t i = 0; i < trial->recv_count + GUARD; i++) {
        const double expected =
            i < trial->recv_count ? run->check->pattern->expected(trial, i) : UNWRITTEN;
        if (recv[i] != expected)
            return FAIL(COHORT_ERR_MISMATCH,
                        "on rank %d, element %zu of %zu is %.17g, but it should be %.17g",
                        cohort_rank(run->venue->group), i, trial->recv_count, recv[i], expected);
    }
    return COHORT_OK;
}

static void run_round(struct run *run, struct result *result)
{
    const struct venue *venue = run->venue;
    double *on_host = venue->gpu ? venue->on_host : run->buffers;
    double *on_gpu = manners[run->check->manner].is_on_stream ? venue->feed : run->buffers;
    run->trial.round++;
    fill(run, on_host);
    if (venue->gpu)
        venue->gpu->copy(on_gpu, on_host, run->length * sizeof(double));
    double seconds = time_call(run);
    /* A replay is no call of cohort's: it takes the route of its capture. */
    const char *route = run->graph ? run->captured_route : cohort_last_route(run->trial.group);
    seconds = largest_of(seconds, venue->group);
    if (seconds < result->seconds) {
        result->seconds = seconds;
        result->route_taken = route;
    }

    if (venue->gpu)
        venue->gpu->copy(on_host, on_gpu, run->length * sizeof(double));
    const cohort_status status = compare(run, on_host + run->recv_start);
    if (!largest_of(status != COHORT_OK, venue->group))
        return;
    error_share(status, cohort_comm(venue->group));
    snprintf(result->reason, sizeof result->reason, "%s", error_text());
    result->outcome = FAILED;
}

/* ---- All rounds ---- */

static void run_stage(struct run *run, const struct stage *stage, struct result *result)
{
    struct trial *trial = &run->trial;
    run->check->pattern->prepare(trial, stage->count);
    run->recv_start = (trial->send_count + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    run->length = run->recv_start + trial->recv_count + GUARD;
    trial->send = run->buffers;
    trial->recv = run->buffers + run->recv_start;
    if (manners[run->check->manner].prepare)
        manners[run->check->manner].prepare(run);

    result->bytes = trial->moved_count * sizeof(double);
    result->seconds = INFINITY;
    for (int round = 0; round < stage->rounds && result->outcome == PASSED; round++)
        if (round < 2 ||
            largest_of(MPI_Wtime() - run->start, run->venue->group) < hurry_after_seconds)
            run_round(run, result);

    if (run->graph)
        run->venue->gpu->destroy_graph(run->graph);
    cohort_plan_free(&run->plan);
    cohort_halo_free(&trial->halo);
}

/* The even and the odd ranks, each in reverse order, unless that would leave a rank alone. */
static cohort_group *split_in_two(cohort_group *parent)
{
    const int rank = cohort_rank(parent);
    cohort_group *half = NULL;
    cohort_group_split(parent, cohort_size(parent) >= 4 ? rank % 2 : 0, -rank, NULL, &half);
    return half;
}

void run_rounds(struct result *result, const struct check *check, const struct venue *venue)
{
    cohort_group *group = check->manner == IN_SUB_GROUP ? split_in_two(venue->group) : venue->group;
    void *allocated = NULL;
    if (check->manner == ON_ALLOCATED_MEMORY)
        cohort_alloc(venue->capacity * sizeof(double),
                     venue->gpu ? COHORT_DEVICE_MEMORY : COHORT_HOST_MEMORY, group, &allocated);
    struct run run = {.check = check,
                      .venue = venue,
                      .trial = {group, cohort_rank(group), .size = cohort_size(group)},
                      .buffers = allocated ? allocated : venue->buffers,
                      .start = MPI_Wtime()};
    result->outcome = PASSED;
    for (size_t i = 0; i < COUNT_OF(stages) && result->outcome == PASSED; i++)
        run_stage(&run, &stages[i], result);
    if (allocated)
        cohort_free(&allocated, group);
    if (group != venue->group)
        cohort_group_free(&group);
}
