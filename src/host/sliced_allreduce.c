/* A large allreduce over several nodes. Its slices are dealt out to the ranks of a node in turn.
 * Each is reduced to its owner there, combined between the nodes' owners, and broadcast again.
 * While an owner's slice is on the network, the node works on the others'. So the phases overlap,
 * and ranks near every network adapter have something to send. */
#include "host/hierarchy.h"

struct slicing {
    struct hierarchy *hierarchy;
    const struct call *call;
    struct reduction deferred; /* the call's, for MPI's non-blocking form */
    size_t per_slice;          /* elements */
    size_t slices, owners;
};

static struct slicing slicing_of(struct hierarchy *hierarchy, const struct call *call)
{
    const size_t element = type_size(call->type);
    const size_t places = (size_t)hierarchy->smallest_node;
    const size_t share =
        max_size((call->count * element - 1) / places + 1, hierarchy->thresholds->slice);
    const size_t lines = (min_size(share, SCRATCH_BYTES) - 1) / LINE_BYTES + 1;
    struct slicing slicing = {hierarchy, call, *call->reduction,
                              .per_slice = type_count(call->type, lines * LINE_BYTES)};
    mpi_resolve_reduction(&slicing.deferred, call->op, false);
    slicing.slices = (call->count - 1) / slicing.per_slice + 1;
    slicing.owners = min_size(places, slicing.slices);
    ASSUME(slicing.owners > 0);
    return slicing;
}

/* A few owners are spread over the node. */
static int owner_of(const struct slicing *slicing, size_t slice)
{
    return (int)(slice % slicing->owners * (size_t)slicing->hierarchy->smallest_node /
                 slicing->owners);
}

static struct call phase_of(const struct slicing *slicing, size_t slice, enum call_kind kind)
{
    const struct call *call = slicing->call;
    const size_t first = slice * slicing->per_slice, offset = first * type_size(call->type);
    struct call phase =
        call_on(call, (const char *)call->send + offset, (char *)call->recv + offset,
                min_size(slicing->per_slice, call->count - first));
    phase.kind = kind;
    phase.root = owner_of(slicing, slice);
    return phase;
}

static cohort_status start_slice(const struct slicing *slicing, size_t slice)
{
    struct hierarchy *hierarchy = slicing->hierarchy;
    struct call within = phase_of(slicing, slice, CALL_REDUCE);
    struct call between = phase_of(slicing, slice, CALL_ALLREDUCE);
    between.send = within.recv = hierarchy->scratch[0];
    between.reduction = &slicing->deferred;
    TRY(shm_run(hierarchy->node, &within));
    if (within.root == hierarchy->layout->local_rank)
        return mpi_route_issue(&hierarchy->across, &between, &hierarchy->across.pending);
    /* MPI moves this rank's slice only while it is called. */
    if (hierarchy->across.pending.count)
        waiter_drive_mpi(hierarchy->across.waiter);
    return COHORT_OK;
}

static cohort_status finish_slice(const struct slicing *slicing, size_t slice)
{
    struct hierarchy *hierarchy = slicing->hierarchy;
    struct call within = phase_of(slicing, slice, CALL_BROADCAST);
    within.send = within.recv;
    if (within.root == hierarchy->layout->local_rank)
        TRY(pending_wait(&hierarchy->across.pending, hierarchy->across.waiter));
    return shm_run(hierarchy->node, &within);
}

cohort_status sliced_allreduce(struct hierarchy *hierarchy, const struct call *call)
{
    const struct slicing slicing = slicing_of(hierarchy, call);
    for (size_t next = 0; next < slicing.slices + slicing.owners; next++) {
        if (next >= slicing.owners)
            TRY(finish_slice(&slicing, next - slicing.owners));
        if (next < slicing.slices)
            TRY(start_slice(&slicing, next));
    }
    for (size_t slice = 0; slice < slicing.owners; slice++)
        if (owner_of(&slicing, slice) == hierarchy->layout->local_rank)
            TRY(mpi_route_flush(&hierarchy->across, call));
    return COHORT_OK;
}
