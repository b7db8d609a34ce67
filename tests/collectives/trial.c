#include "trial.h"

#include <stdlib.h>
#include <string.h>

/* What the plan's seed decides, besides the data. */
enum choice { CHOOSE_PACKED = 100, CHOOSE_NULL = 200, CHOOSE_SKEW = 300 };

static uint64_t choose(const struct trial *trial, enum choice choice, enum side side)
{
    return mix(mix(trial->plan.seed, (uint64_t)trial->team->rank), (uint64_t)choice + side);
}

/* Uneven blocks are either packed, or in reverse order with gaps. */
static void lay_out(struct trial *trial, enum side side)
{
    const struct plan *plan = &trial->plan;
    const struct team *team = trial->team;
    struct argument *argument = &trial->arguments[side];
    argument->blocks = plan_blocks(plan, team->size, team->rank, side);
    argument->counts = allocate(2 * (size_t)team->size, sizeof(size_t));
    argument->offsets = argument->counts + team->size;
    argument->packed = !shapes[plan->collective].uneven || !plan_has_each(plan, side) ||
                       choose(trial, CHOOSE_PACKED, side) % 2;
    for (int i = 0; i < argument->blocks; i++) {
        const int block = argument->packed ? i : argument->blocks - 1 - i;
        argument->counts[block] = plan_count(plan, plan_ends(plan, team->rank, side, block));
        argument->offsets[block] = argument->extent + (argument->packed ? 0 : 3);
        argument->extent = argument->offsets[block] + argument->counts[block];
    }
}

static void give_own_buffer(struct trial *trial, enum side side)
{
    const struct plan *plan = &trial->plan;
    struct argument *argument = &trial->arguments[side];
    const size_t skew = plan->unaligned ? 1 + choose(trial, CHOOSE_SKEW, side) % 15 : 0;
    /* An unused buffer is real at times, to show that it is left alone. */
    const size_t count = argument->blocks ? argument->extent : plan->count;
    argument->buffer = &trial->buffers[trial->buffer_count++];
    *argument->buffer =
        buffer_make(plan_memory(plan, trial->team->rank, side), count * plan->type->size, skew);
    const bool is_null = argument->extent == 0 && choose(trial, CHOOSE_NULL, side) % 2;
    argument->pointer = is_null ? NULL : argument->buffer->data;
}

static void give_buffers(struct trial *trial)
{
    const struct plan *plan = &trial->plan;
    const bool send_is_outer = plan_has_each(plan, SEND) || trial->arguments[RECV].blocks == 0;
    const struct argument *outer = &trial->arguments[send_is_outer ? SEND : RECV];
    struct argument *inner = &trial->arguments[send_is_outer ? RECV : SEND];
    const bool is_apart =
        plan->collective != BROADCAST && plan->apart_ranks >> trial->team->rank % 64 & 1;
    if (!plan->in_place || is_apart || outer->blocks == 0) {
        give_own_buffer(trial, SEND);
        give_own_buffer(trial, RECV);
        return;
    }
    give_own_buffer(trial, send_is_outer ? SEND : RECV);
    inner->buffer = outer->buffer;
    inner->start = outer->offsets[outer->blocks > 1 ? trial->team->rank : 0] * plan->type->size;
    inner->pointer = outer->pointer ? outer->buffer->data + inner->start : NULL;
}

static struct formula formula_for(const struct trial *trial, struct ends ends)
{
    const struct plan *plan = &trial->plan;
    return (struct formula){plan->type, plan->op, trial->team->size,
                            mix(plan->seed, (uint64_t)ends.to)};
}

static int contributors(const struct trial *trial)
{
    if (trial->plan.collective == SCAN)
        return trial->team->rank + 1;
    return trial->plan.collective == EXSCAN ? trial->team->rank : trial->team->size;
}

static void fill_blocks(const struct trial *trial, enum side side)
{
    const struct plan *plan = &trial->plan;
    const struct argument *argument = &trial->arguments[side];
    for (int block = 0; block < argument->blocks; block++) {
        const struct ends ends = plan_ends(plan, trial->team->rank, side, block);
        const struct formula formula = formula_for(trial, ends);
        const size_t count = argument->counts[block];
        const size_t at = argument->start + argument->offsets[block] * plan->type->size;
        unsigned char *wanted = argument->buffer->wanted + at;
        if (!shapes[plan->collective].reduces)
            fill_bytes(wanted, count * plan->type->size, mix(formula.seed, (uint64_t)ends.from));
        else if (side == SEND)
            fill_input(wanted, count, &formula, ends.from);
        else
            fill_result(wanted, count, &formula, contributors(trial));
        if (side == SEND)
            memcpy(argument->buffer->before + at, wanted, count * plan->type->size);
    }
}

void trial_prepare(struct trial *trial, const struct team *team, const struct plan *plan)
{
    *trial = (struct trial){.team = team, .plan = *plan};
    trial->stream = plan->timing == ON_STREAM ? test_stream() : NULL;
    lay_out(trial, SEND);
    lay_out(trial, RECV);
    give_buffers(trial);
    fill_blocks(trial, SEND);
    fill_blocks(trial, RECV);
    trial_load(trial);
}

void trial_load(const struct trial *trial)
{
    for (int i = 0; i < trial->buffer_count; i++)
        buffer_load(&trial->buffers[i], trial->stream);
}

void trial_free(struct trial *trial)
{
    for (int i = 0; i < trial->buffer_count; i++)
        buffer_free(&trial->buffers[i]);
    free(trial->arguments[SEND].counts);
    free(trial->arguments[RECV].counts);
}

static void *block_at(const struct trial *trial, enum side side, int block)
{
    const struct argument *argument = &trial->arguments[side];
    if (!argument->pointer)
        return NULL;
    return (char *)argument->pointer + argument->offsets[block] * trial->plan.type->size;
}

static cohort_status call_exchange(const struct trial *trial, cohort_when when)
{
    const int size = trial->team->size;
    cohort_outgoing *sends = allocate((size_t)size, sizeof *sends);
    cohort_incoming *recvs = allocate((size_t)size, sizeof *recvs);
    for (int peer = 0; peer < size; peer++) {
        sends[peer] = (cohort_outgoing){block_at(trial, SEND, peer),
                                        trial->arguments[SEND].counts[peer], peer, 0};
        recvs[peer] = (cohort_incoming){block_at(trial, RECV, peer),
                                        trial->arguments[RECV].counts[peer], peer, 0};
    }
    const cohort_status status =
        cohort_exchange(sends, size, recvs, size, trial->plan.type->id, trial->team->group, when);
    free(sends);
    free(recvs);
    return status;
}

static cohort_status call_uneven(const struct trial *trial, cohort_when when)
{
    const struct argument *arguments = trial->arguments;
    const size_t *counts[2];
    const size_t *offsets[2];
    for (enum side side = SEND; side <= RECV; side++) {
        counts[side] = arguments[side].blocks ? arguments[side].counts : NULL;
        offsets[side] = arguments[side].packed ? NULL : arguments[side].offsets;
        if (!counts[side])
            offsets[side] = NULL;
    }
    const void *send = arguments[SEND].pointer;
    void *recv = arguments[RECV].pointer;
    const cohort_type type = trial->plan.type->id;
    cohort_group *group = trial->team->group;
    switch (trial->plan.collective) {
    case ALLGATHERV:
        return cohort_allgatherv(send, arguments[SEND].extent, recv, counts[RECV], offsets[RECV],
                                 type, group, when);
    case GATHERV:
        return cohort_gatherv(send, arguments[SEND].extent, recv, counts[RECV], offsets[RECV], type,
                              trial->plan.root, group, when);
    case SCATTERV:
        return cohort_scatterv(send, counts[SEND], offsets[SEND], recv, arguments[RECV].extent,
                               type, trial->plan.root, group, when);
    case ALLTOALLV:
        return cohort_alltoallv(send, counts[SEND], offsets[SEND], recv, counts[RECV],
                                offsets[RECV], type, group, when);
    default:
        return call_exchange(trial, when);
    }
}

cohort_status trial_call(struct trial *trial)
{
    const struct plan *plan = &trial->plan;
    const cohort_when whens[] = {[NOW] = cohort_now(),
                                 [LATER] = cohort_later(&trial->request),
                                 [ON_STREAM] = cohort_on_stream(trial->stream)};
    const cohort_when when = trial->planned ? cohort_planned(trial->planned) : whens[plan->timing];
    const void *send = trial->arguments[SEND].pointer;
    void *recv = trial->arguments[RECV].pointer;
    const cohort_type type = plan->type->id;
    cohort_group *group = trial->team->group;
    switch (plan->collective) {
    case BARRIER:
        return cohort_barrier(group, when);
    case BROADCAST:
        return cohort_broadcast(recv, plan->count, type, plan->root, group, when);
    case ALLREDUCE:
        return cohort_allreduce(send, recv, plan->count, type, plan->op, group, when);
    case REDUCE:
        return cohort_reduce(send, recv, plan->count, type, plan->op, plan->root, group, when);
    case REDUCE_SCATTER:
        return cohort_reduce_scatter(send, recv, plan->count, type, plan->op, group, when);
    case SCAN:
        return cohort_scan(send, recv, plan->count, type, plan->op, group, when);
    case EXSCAN:
        return cohort_exscan(send, recv, plan->count, type, plan->op, group, when);
    case ALLGATHER:
        return cohort_allgather(send, recv, plan->count, type, group, when);
    case ALLTOALL:
        return cohort_alltoall(send, recv, plan->count, type, group, when);
    case GATHER:
        return cohort_gather(send, recv, plan->count, type, plan->root, group, when);
    case SCATTER:
        return cohort_scatter(send, recv, plan->count, type, plan->root, group, when);
    default:
        return call_uneven(trial, when);
    }
}

/* The description is made only for a failure. */
#define EXPECT_IN(trial, holds, format, ...)                                                    \
    ((holds) ? EXPECT(true)                                                                     \
             : EXPECT_THAT(false, "%s: " format, plan_text(&(trial)->plan, (trial)->team).text, \
                           __VA_ARGS__))

void trial_start(struct trial *trial)
{
    const cohort_status status = trial_call(trial);
    if (!EXPECT_IN(trial, status == COHORT_OK, "%s", cohort_last_error()))
        _Exit(EXIT_FAILURE);
    const char *route = plan_route(&trial->plan, trial->team);
    const char *taken = cohort_last_route(trial->team->group);
    EXPECT_IN(trial, !route || strcmp(taken, route) == 0, "took \"%s\", not \"%s\"", taken, route);

    /* The arrays are free on return, even if the call has not finished. */
    for (enum side side = SEND; side <= RECV; side++)
        memset(trial->arguments[side].counts, 0x55, 2 * (size_t)trial->team->size * sizeof(size_t));
}

/* A floating-point result may differ in its bits: a zero's sign, a NaN's payload, a rounded AVG. */
static void accept_equal_numbers(const struct trial *trial)
{
    const struct argument *recv = &trial->arguments[RECV];
    const struct formula formula = formula_for(trial, (struct ends){0});
    const size_t size = formula.type->size;
    /* NCCL rounds 1/n, each product with it, and each partial sum. */
    const int roundings = trial->team->nccl ? trial->team->size + 3 : 2;
    for (size_t i = 0; i < recv->extent; i++) {
        const unsigned char *got = recv->buffer->got + recv->start + i * size;
        unsigned char *wanted = recv->buffer->wanted + recv->start + i * size;
        if (memcmp(got, wanted, size) != 0 && results_agree(got, wanted, &formula, roundings))
            memcpy(wanted, got, size);
    }
}

static void compare(const struct trial *trial, const struct buffer *buffer)
{
    const ptrdiff_t at = buffer_difference(buffer);
    EXPECT_IN(trial, at == NO_DIFFERENCE, "byte %td of %zu in %s is %#x, not %#x", at,
              buffer->bytes, buffer == trial->arguments[RECV].buffer ? "recv" : "send",
              buffer->got[at], buffer->wanted[at]);
}

void trial_check(struct trial *trial)
{
    EXPECT_OK(cohort_wait(&trial->request));
    EXPECT(trial->request == NULL);
    for (int i = 0; i < trial->buffer_count; i++)
        buffer_fetch(&trial->buffers[i], trial->stream);
    if (shapes[trial->plan.collective].reduces &&
        buffer_difference(trial->arguments[RECV].buffer) != NO_DIFFERENCE)
        accept_equal_numbers(trial);
    for (int i = 0; i < trial->buffer_count; i++)
        compare(trial, &trial->buffers[i]);
}

void trial_check_untouched(const struct trial *trial)
{
    for (int i = 0; i < trial->buffer_count; i++) {
        struct buffer untouched = trial->buffers[i];
        untouched.wanted = untouched.before;
        buffer_fetch(&untouched, trial->stream);
        EXPECT_IN(trial, buffer_difference(&untouched) == NO_DIFFERENCE, "byte %td was changed",
                  buffer_difference(&untouched));
    }
}

void trial_run(const struct team *team, const struct plan *plan)
{
    if (!plan_is_valid(plan))
        return;
    struct trial trial;
    trial_prepare(&trial, team, plan);
    trial_start(&trial);
    trial_check(&trial);
    trial_free(&trial);
}

void trial_run_on_any_route(const struct team *team, const struct plan *plan)
{
    if (!plan_is_valid(plan))
        return;
    struct trial trial;
    trial_prepare(&trial, team, plan);
    if (EXPECT_OK(trial_call(&trial)))
        trial_check(&trial);
    trial_free(&trial);
}

void trial_run_each(const struct team *team, size_t count, enum timing timing, enum memory memory)
{
    for (enum collective collective = 0; collective < COLLECTIVE_COUNT; collective++)
        for (int in_place = 0; in_place < 2; in_place++) {
            struct plan plan = plan_for(collective, count, timing, memory);
            plan.in_place = in_place;
            plan.seed = mix(plan.seed, (uint64_t)in_place);
            plan.root = (int)(plan.seed % (uint64_t)team->size);
            trial_run(team, &plan);
        }
}
