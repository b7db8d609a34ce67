/* A plan: how one call will run. dispatch/planner.h makes it, and dispatch/run.h runs it.
 *
 * The inline functions of both take the caller's own `call` beside the plan. Its address never
 * leaves them, so the compiler knows its kind throughout. All others read the plan's copy. */
#ifndef DISPATCH_PLAN_H
#define DISPATCH_PLAN_H

#include "core/group.h"
#include "host/run.h"

enum method {
    /* Undecided until plan_agree, since a route may follow only from facts that all ranks share. */
    METHOD_AGREE_ON_MEMORY,
    METHOD_AGREE_ON_SIZE,
    METHOD_NOTHING,
    METHOD_HOST,
    METHOD_NCCL,
    METHOD_STAGED,
    METHOD_EXCHANGE, /* the lists in the group's scratch, pair by pair */
    METHOD_EXACT_SUM
};

struct plan {
    struct call call;
    cohort_group *group;
    struct pending *pending;   /* for its MPI requests */
    enum memory_kind kinds[2]; /* of each side; of messages, IN_DEVICE if any is */
    size_t bytes;              /* about how much it moves, for its deadline */
    enum method method;
    enum route route;
    int previous_device; /* to make current again after the call, or -1 */
    struct host_plan host;
};

static inline bool plan_has_device_memory(const struct plan *plan)
{
    return (plan->kinds[SEND] | plan->kinds[RECV]) & IN_DEVICE;
}

#endif
