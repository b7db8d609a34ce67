/* Runs what host/plan.h has chosen. */
#pragma once

#include "host/plan.h"

cohort_status host_start_large(struct host *host, const struct call *call, struct host_plan *plan);
cohort_status host_start_widened(struct host *host, const struct call *call, struct host_plan *plan,
                                 struct pending *pending);
cohort_status host_start_posted(struct host *host, const struct call *call, struct host_plan *plan);
void host_finish_widened(const struct call *call, struct pending *pending);

static ALWAYS_INLINE cohort_status host_start_algorithm(struct host *host, const struct call *call,
                                                        struct host_plan *plan,
                                                        struct pending *pending)
{
    if (plan->algorithm == HOST_SHM)
        return shm_run_plan(&host->shm, call, &plan->shm);
    if (plan->algorithm == HOST_HIERARCHY)
        return hierarchy_run(&host->hierarchy, call);
    if (plan->algorithm == HOST_LARGE)
        return host_start_large(host, call, plan);
    if (plan->algorithm == HOST_POSTED)
        return host_start_posted(host, call, plan);
    return call->when.kind == WHEN_LATER ? mpi_route_start(&host->mpi, call, pending)
                                         : mpi_route_run(&host->mpi, call);
}

/* A deferred call leaves its requests in `pending`; any other has run. It may change the route. */
static ALWAYS_INLINE cohort_status host_start(struct host *host, const struct call *call,
                                              struct host_plan *plan, struct pending *pending)
{
    return plan->widens ? host_start_widened(host, call, plan, pending)
                        : host_start_algorithm(host, call, plan, pending);
}

/* Takes a deferred call further, without waiting. */
static inline cohort_status host_test(struct host *host, struct host_plan *plan,
                                      struct pending *pending, bool *done)
{
    return plan->algorithm == HOST_POSTED ? posts_test(&host->posts, &plan->post, done)
                                          : pending_test(pending, host->mpi.waiter, done);
}

/* The last step of a reduction, once `pending` is done. */
static ALWAYS_INLINE void host_finish_reduction(const struct call *call,
                                                const struct host_plan *plan,
                                                struct pending *pending)
{
    if (plan->widens)
        host_finish_widened(call, pending);
    else
        reduction_finish(&plan->reduction, call->recv, call->count);
}

/* host_run in `plan`, for a kind of call that is a constant. */
static ALWAYS_INLINE cohort_status host_run_inline(struct host *host, struct call *call,
                                                   struct host_plan *plan)
{
    const bool reduces = shape_of(call)->reduces;
    host_plan(plan, host, call);
    if (plan->algorithm == HOST_PAIRWISE)
        return FAIL(COHORT_ERR_UNSUPPORTED,
                    "a group of %d ranks is too large to stage this call through the host",
                    host->layout->size);
    TRY(host_start(host, call, plan, &host->mpi.pending));
    if (reduces)
        host_finish_reduction(call, plan, &host->mpi.pending);
    return COHORT_OK;
}
