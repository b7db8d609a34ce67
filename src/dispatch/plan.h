/* A plan: how one call will run. dispatch/planner.h makes it, and dispatch/run.h runs it.
 *
 * Both are inlined into the public calls, and give other functions only parts of the plan. So
 * it lives in registers, and what follows from the kind of call folds away. */
#pragma once

#include "core/group.h"
#include "host/run.h"

enum method {
    /* Undecided until the call has begun: a route may follow only from what all ranks share. */
    METHOD_AGREE_ON_MEMORY,
    METHOD_AGREE_ON_SIZE,
    METHOD_NOTHING,
    METHOD_HOST,
    METHOD_NCCL,
    METHOD_STAGED,
    METHOD_CARRIED,   /* the agreement on memory has brought the result */
    METHOD_HOST_COPY, /* device buffers join an uneven call that runs on the host */
    METHOD_EXCHANGE,  /* the lists in the group's scratch, pair by pair */
    METHOD_EXACT_SUM,
    METHOD_HALO,
    METHOD_PERSISTENT /* the calls of a cohort_plan */
};

struct plan {
    /* Given. */
    cohort_group *group;
    enum call_kind kind;
    const struct call_shape *shape;
    enum when_kind when;
    struct call *call;
    struct host_plan *host;
    struct host_exchange *in_flight;

    /* Decided. */
    enum method method;
    enum route route;
    enum memory_kind kinds[2]; /* of each side; of messages, IN_DEVICE if any is */
    size_t bytes;              /* about how much it moves, for its deadline */
    bool shows_kind;           /* it has host buffers, and tells the node so at its start */
    bool has_selected_gpu;
    int previous_device;        /* to make current again after the call, or -1 */
    uint64_t label;             /* once the call has begun */
    struct halo_run *halo_run;  /* of METHOD_HALO, from its start until it is done */
    struct nccl_ticket *ticket; /* of a launch on NCCL's own stream, until it is done */
    struct staged_call *staged; /* of a deferred call that is staged, likewise */
};

/* Field by field, since a copy of the whole would force the plan into memory. */
static ALWAYS_INLINE void plan_init(struct plan *plan, cohort_group *group, struct call *call,
                                    enum when_kind when, struct host_plan *host,
                                    struct host_exchange *in_flight)
{
    plan->group = group;
    plan->kind = call->kind;
    plan->shape = shape_of(call);
    plan->when = when;
    plan->call = call;
    plan->host = host;
    plan->in_flight = in_flight;
    plan->method = METHOD_NOTHING;
    plan->route = ROUTE_NONE;
    plan->kinds[SEND] = plan->kinds[RECV] = 0;
    plan->shows_kind = plan->has_selected_gpu = false;
    plan->previous_device = -1;
    plan->bytes = plan->label = 0;
    plan->halo_run = NULL;
    plan->ticket = NULL;
    plan->staged = NULL;
}

static ALWAYS_INLINE bool plan_has_device_memory(const struct plan *plan)
{
    return (plan->kinds[SEND] | plan->kinds[RECV]) & IN_DEVICE;
}
