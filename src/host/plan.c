#include "host/run.h"

/* In bytes, among the blocks whose counts this rank knows. */
static size_t longest_block(const struct layout *layout, const struct call *call)
{
    const enum side side = shape_of(call)->extent[RECV] == UNEVEN_BLOCKS ? RECV : SEND;
    size_t longest = 0;
    for (int peer = call_block_count(call, side, layout->rank, layout->size); peer-- > 0;)
        longest = max_size(longest, call->uneven->counts[side][peer]);
    return longest * type_size(call->type);
}

/* Agreeing on the longest block means waiting for all ranks first. For a gatherv that pays, unless
 * they take turns on a core. */
static bool goes_pairwise(const struct host *host, const struct call *call)
{
    return call->kind == CALL_ALLTOALLV || (call->kind == CALL_GATHERV && host->is_oversubscribed);
}

/* No rank knows the others' blocks, so this takes whole chunks. Until the channel has asked for
 * them, the plan stays as it is. */
static void choose_pairwise(struct host_plan *plan, const struct host *host,
                            const struct call *call)
{
    if (host->shm.channel.capacity == CHUNK_BYTES) {
        plan->algorithm = HOST_PAIRWISE;
        plan->shm.step = shm_step_bytes(&host->shm, call);
    } else if (host->shm.channel.lacks_room) {
        host_choose_mpi(plan, host, call);
    }
}

void host_choose_uneven_on_one_node(struct host_plan *plan, const struct host *host,
                                    const struct call *call)
{
    plan->algorithm = HOST_UNDECIDED;
    plan->route = ROUTE_SHM;
    if (call->kind == CALL_ALLGATHERV)
        host_choose_on_one_node(plan, host, call, longest_block(host->layout, call));
    if (goes_pairwise(host, call))
        choose_pairwise(plan, host, call);
}

cohort_status host_agree(struct host_plan *plan, struct host *host, const struct call *call)
{
    if (goes_pairwise(host, call)) {
        if (!channel_reserve(&host->shm.channel, CHUNK_BYTES))
            return host->shm.channel.status;
        choose_pairwise(plan, host, call);
        return COHORT_OK;
    }
    uint64_t longest = longest_block(host->layout, call);
    struct call agreement = call_to_combine(&longest, 1, COHORT_U64, COHORT_MAX);
    struct call notice = {CALL_BROADCAST, COHORT_U64, .root = call->root, &longest, &longest, 1};
    /* A scatter's root knows every count, and so need not wait. */
    TRY(call->kind == CALL_SCATTERV ? host_run_inline(host, &notice, plan)
                                    : host_run_inline(host, &agreement, plan));
    host_choose_on_one_node(plan, host, call, longest);
    return COHORT_OK;
}
