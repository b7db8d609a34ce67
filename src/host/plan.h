/* Chooses how a collective on host memory runs, from facts that all ranks share. */
#pragma once

#include "host/host.h"

enum host_algorithm {
    HOST_SHM,
    HOST_HIERARCHY,
    HOST_MPI,
    HOST_LARGE,  /* host/large.c picks a way at the start */
    HOST_POSTED, /* a deferred call in shared memory */
    /* The caller deals with these two. */
    HOST_PAIRWISE, /* blocks of at most `shm.step` bytes take shared memory, and others MPI */
    HOST_UNDECIDED /* until host_agree */
};

struct host_plan {
    enum host_algorithm algorithm;
    enum route route;
    bool widens; /* F16 and BF16 are reduced as F32, so that they are rounded once */
    struct shm_plan shm;
    struct reduction reduction;
    struct post post;
    struct segment segment;
};

static ALWAYS_INLINE void host_choose_mpi(struct host_plan *plan, const struct host *host,
                                          const struct call *call)
{
    plan->algorithm = mpi_route_serves(&host->mpi, call) ? HOST_MPI : HOST_PAIRWISE;
    plan->route = ROUTE_MPI;
    plan->shm.step = 0;
}

/* For a call that needs chunks: HOST_SHM, HOST_LARGE or HOST_MPI. */
enum host_algorithm host_choose_large(const struct host *host, const struct call *call,
                                      const struct shm_plan *plan);

/* `longest` is the longest block on any rank, in bytes. */
static ALWAYS_INLINE void host_choose_on_one_node(struct host_plan *plan, const struct host *host,
                                                  const struct call *call, size_t longest)
{
    plan->algorithm = HOST_SHM;
    plan->route = ROUTE_SHM;
    shm_plan(&plan->shm, &host->shm, call, longest);
    if (plan->shm.post > SLOT_DATA &&
        (plan->algorithm = host_choose_large(host, call, &plan->shm)) == HOST_MPI)
        host_choose_mpi(plan, host, call);
}

void host_choose_uneven_on_one_node(struct host_plan *plan, const struct host *host,
                                    const struct call *call);

static ALWAYS_INLINE bool host_can_post(const struct host *host, enum call_kind kind, size_t bytes)
{
    if (kind == CALL_BARRIER)
        return host->posts.capacity > 0;
    /* A post waits for all ranks, while a reduce may end on a rank before the root has started. */
    return kind == CALL_ALLREDUCE && bytes > 0 && bytes <= host->posts.capacity;
}

static ALWAYS_INLINE void host_choose(struct host_plan *plan, const struct host *host,
                                      const struct call *call)
{
    const size_t block = call->count * type_size(call->type);
    const bool has_shm = host->uses_shm && call->when.kind != WHEN_LATER;
    if (has_shm && host->layout->node_count == 1) {
        if (shape_of(call)->is_uneven)
            host_choose_uneven_on_one_node(plan, host, call);
        else
            host_choose_on_one_node(plan, host, call, block);
    } else if (has_shm && hierarchy_suits(&host->hierarchy, call->kind, block)) {
        plan->algorithm = HOST_HIERARCHY;
        plan->route = ROUTE_SHM;
    } else if (call->when.kind == WHEN_LATER && host_can_post(host, call->kind, block)) {
        plan->algorithm = HOST_POSTED;
        plan->route = ROUTE_SHM;
    } else {
        host_choose_mpi(plan, host, call);
    }
}

static ALWAYS_INLINE bool host_combines_at_once(const struct host_plan *plan,
                                                const struct host *host, const struct call *call)
{
    return plan->algorithm == HOST_POSTED ||
           ((plan->algorithm == HOST_SHM || plan->algorithm == HOST_LARGE) &&
            shm_combines_at_once(&host->shm, call));
}

/* A call that reduces then points at the plan's reduction. */
static ALWAYS_INLINE void host_plan(struct host_plan *plan, const struct host *host,
                                    struct call *call)
{
    const bool reduces = shape_of(call)->reduces;
    host_choose(plan, host, call);
    plan->widens = reduces && type_is_half(call->type) &&
                   (call->op == COHORT_AVG || !host_combines_at_once(plan, host, call));
    if (!reduces)
        return;
    call->reduction = &plan->reduction;
    reduction_resolve(&plan->reduction, call, plan->widens ? COHORT_F32 : call->type, host->layout,
                      host->kernels);
    /* Widened data may be too long for a post. */
    if (plan->widens || plan->algorithm == HOST_MPI || plan->algorithm == HOST_HIERARCHY)
        mpi_resolve_reduction(&plan->reduction, call->op,
                              call->when.kind != WHEN_LATER && !host->mpi.polls);
}

/* Collective: decides a call that is HOST_UNDECIDED, once it has found the longest block, or
 * whether there is room for chunks. */
cohort_status host_agree(struct host_plan *plan, struct host *host, const struct call *call);
