#include "plan.h"

#include <inttypes.h>
#include <stdio.h>

const struct shape shapes[COLLECTIVE_COUNT] = {
    [BARRIER] = {"barrier", {NOBODY, NOBODY}, .reduces = false},
    [BROADCAST] = {"broadcast", {ONE_AT_ROOT, ONE}, .reduces = false},
    [ALLREDUCE] = {"allreduce", {ONE, ONE}, .reduces = true},
    [REDUCE] = {"reduce", {ONE, ONE_AT_ROOT}, .reduces = true},
    [REDUCE_SCATTER] = {"reduce_scatter", {EACH, ONE}, .reduces = true},
    [SCAN] = {"scan", {ONE, ONE}, .reduces = true},
    [EXSCAN] = {"exscan", {ONE, ONE}, .reduces = true},
    [ALLGATHER] = {"allgather", {ONE, EACH}, .reduces = false},
    [ALLTOALL] = {"alltoall", {EACH, EACH}, .reduces = false},
    [GATHER] = {"gather", {ONE, EACH_AT_ROOT}, .reduces = false},
    [SCATTER] = {"scatter", {EACH_AT_ROOT, ONE}, .reduces = false},
    [ALLGATHERV] = {"allgatherv", {ONE, EACH}, .uneven = true},
    [GATHERV] = {"gatherv", {ONE, EACH_AT_ROOT}, .uneven = true},
    [SCATTERV] = {"scatterv", {EACH_AT_ROOT, ONE}, .uneven = true},
    [ALLTOALLV] = {"alltoallv", {EACH, EACH}, .uneven = true},
    [EXCHANGE] = {"exchange", {EACH, EACH}, .uneven = true},
};

struct plan plan_for(enum collective collective, size_t count, enum timing timing,
                     enum memory memory)
{
    return (struct plan){.collective = collective,
                         .type = type_of(COHORT_I32),
                         .op = COHORT_SUM,
                         .count = count,
                         .timing = timing,
                         .memory = memory,
                         .in_place = collective == BROADCAST,
                         .seed = mix(collective, count)};
}

bool plan_has_each(const struct plan *plan, enum side side)
{
    const enum use use = shapes[plan->collective].use[side];
    return use == EACH || use == EACH_AT_ROOT;
}

bool plan_is_valid(const struct plan *plan)
{
    if (shapes[plan->collective].reduces && !has_meaning(plan->type, plan->op))
        return false;
    if (plan->memory == MIXED && (plan->timing != NOW || plan->collective == EXCHANGE))
        return false;
    if (plan->timing == ON_STREAM && plan->memory == HOST)
        return false;
    if (!plan->in_place)
        return plan->collective != BROADCAST;
    return plan->collective != BARRIER && !(plan_has_each(plan, SEND) && plan_has_each(plan, RECV));
}

int plan_blocks(const struct plan *plan, int size, int rank, enum side side)
{
    const enum use use = shapes[plan->collective].use[side];
    if (use == NOBODY || (use >= ONE_AT_ROOT && rank != plan->root))
        return 0;
    if (plan->collective == EXSCAN && side == RECV && rank == 0)
        return 0;
    return plan_has_each(plan, side) ? size : 1;
}

struct ends plan_ends(const struct plan *plan, int rank, enum side side, int block)
{
    const bool personal = plan_has_each(plan, SEND);
    if (side == SEND)
        return (struct ends){rank, personal ? block : -1};
    return (struct ends){plan_has_each(plan, RECV) ? block : plan->root, personal ? rank : -1};
}

size_t plan_count(const struct plan *plan, struct ends ends)
{
    if (!shapes[plan->collective].uneven)
        return plan->count;
    const uint64_t random = mix(mix(plan->seed, (uint64_t)ends.from), (uint64_t)ends.to);
    const size_t choices[] = {0, plan->count, plan->count, mix(random, 0) % (plan->count + 1)};
    return choices[random % COUNT_OF(choices)];
}

enum memory plan_memory(const struct plan *plan, int rank, enum side side)
{
    if (plan->memory != MIXED)
        return plan->memory;
    return (enum memory)(mix(plan->seed, 2 * (uint64_t)rank + (plan->in_place ? 0 : side)) % MIXED);
}

static bool nccl_can_serve(const struct plan *plan)
{
    if (!shapes[plan->collective].reduces)
        return true;
    if (plan->collective == SCAN || plan->collective == EXSCAN || plan->op > COHORT_AVG)
        return false;
    if (plan->type->family == COMPLEX)
        return plan->op != COHORT_PROD;
    return plan->type->family == REAL || (plan->type->family != INDEXED && plan->type->size != 2);
}

static bool holds_data(const struct plan *plan, int size, int rank, enum side side)
{
    for (int block = 0; block < plan_blocks(plan, size, rank, side); block++)
        if (plan_count(plan, plan_ends(plan, rank, side, block)) > 0)
            return true;
    return false;
}

const char *plan_route(const struct plan *plan, const struct team *team)
{
    bool host = plan->collective == BARRIER && plan->timing != ON_STREAM;
    bool device = plan->collective == BARRIER && plan->timing == ON_STREAM;
    bool own_device = false;
    for (enum side side = SEND; side <= RECV; side++)
        own_device |= holds_data(plan, team->size, team->rank, side) &&
                      counts_as_device(plan_memory(plan, team->rank, side));
    for (int rank = 0; rank < team->size; rank++)
        for (enum side side = SEND; side <= RECV; side++)
            if ((plan->collective != EXCHANGE || rank == team->rank) &&
                holds_data(plan, team->size, rank, side))
                *(plan->timing == ON_STREAM || counts_as_device(plan_memory(plan, rank, side))
                      ? &device
                      : &host) = true;
    /* A rank without device buffers need not hear of the others', and then reports a host route. */
    if (device && plan->timing == NOW && !own_device &&
        (host || !team->nccl || !nccl_can_serve(plan)))
        return NULL;
    if (device)
        return !host && team->nccl && nccl_can_serve(plan) ? "nccl" : "staged";
    if (!host)
        return NULL;
    /* That depends on each message's size and peer; tests/messages checks it. */
    if (plan->collective == EXCHANGE && team->shm)
        return NULL;
    const size_t bytes = plan->count * plan->type->size;
    const bool is_posted =
        plan->collective == BARRIER || (plan->collective == ALLREDUCE && bytes <= 4 << 10 &&
                                        bytes * (size_t)team->size <= 32 << 10);
    /* An average of halves travels as F32, at twice the size. */
    if (plan->timing == LATER && team->shm && !team->spans_nodes && is_posted)
        return plan->op == COHORT_AVG && plan->type->size == 2 ? NULL : "shm";
    if (plan->timing != NOW || !team->shm)
        return "mpi";
    /* For the other collectives, going through node leaders pays only at some sizes. */
    const bool leaders_pay = plan->collective <= REDUCE || (plan->collective == ALLGATHER &&
                                                            plan->count * plan->type->size <= 1024);
    if (team->spans_nodes)
        return leaders_pay ? "shm" : NULL;
    /* For these it depends on the cores; oversubscription.c checks each case. */
    const bool may_leave =
        bytes >= 64 << 10 && (plan->collective == ALLTOALL || plan->collective == SCATTER ||
                              plan->collective == SCATTERV);
    const bool is_autotuned =
        bytes >= 128 << 10 && !shapes[plan->collective].reduces && !shapes[plan->collective].uneven;
    return may_leave || is_autotuned ? NULL : "shm";
}

struct plan_text plan_text(const struct plan *plan, const struct team *team)
{
    static const char *const timings[] = {"now", "later", "on_stream"};
    static const char *const memories[] = {"host", "pinned", "device", "managed", "mixed"};
    const struct shape *shape = &shapes[plan->collective];
    struct plan_text result;
    snprintf(result.text, sizeof result.text,
             "%s of %zu %s %s, root %d, %s, %s%s%s, seed %" PRIu64 ", as rank %d of %d with \"%s\"",
             shape->name, plan->count, plan->type->name, shape->reduces ? name_of_op(plan->op) : "",
             plan->root, timings[plan->timing], memories[plan->memory],
             plan->in_place ? ", in place" : "", plan->unaligned ? ", unaligned" : "", plan->seed,
             team->rank, team->size, team->settings);
    return result;
}
