/* Large blocks on one node. The chunks copy each block twice, but both ends work at once, on data
 * that stays in the caches. Whether that beats a single copy depends on the machine and the number
 * of ranks, so the ways are timed. */
#include "host/run.h"

enum { LEAST_LARGE_BLOCK = 1 << 10 }; /* no threshold here can be set lower */

enum way { BY_CHUNKS, BY_STREAMING, BY_KERNEL, BY_MPI, WAY_COUNT };

struct ways {
    unsigned count;
    enum way list[WAY_COUNT];
};

static bool may_be_mapped(const struct host *host, const struct call *call, size_t longest)
{
    return host->shm.allocations && longest >= host->thresholds->mapped &&
           call->kind != CALL_SCAN && call->kind != CALL_EXSCAN;
}

static bool suits_kernel(const struct host *host, const struct call *call, size_t longest)
{
    enum { SHORTEST_BLOCK = 4 << 10 }; /* each costs a system call */
    const struct call_shape *shape = shape_of(call);
    const size_t blocks = call->kind == CALL_BROADCAST ? 1 : (size_t)host->layout->size - 1;
    return host->shm.kernel_may_copy && !shape->reduces &&
           longest >= min_size(SHORTEST_BLOCK, host->thresholds->kernel_copy) &&
           longest * blocks >= host->thresholds->kernel_copy;
}

static bool suits_mpi(const struct host *host, const struct call *call, size_t longest)
{
    return !shape_of(call)->reduces && !shape_of(call)->is_uneven &&
           longest >= host->thresholds->mpi_copy && !host->is_oversubscribed &&
           mpi_route_serves(&host->mpi, call);
}

/* A result that the caches cannot hold only pushes the chunks out of them. */
static bool suits_streaming(const struct host *host, const struct call *call,
                            const struct shm_plan *plan)
{
    const int blocks = shape_of(call)->extent[RECV] == ONE_BLOCK ? 1 : host->layout->size;
    return plan->algorithm == shm_move_blocks &&
           plan->longest * (size_t)blocks >= host->thresholds->streaming;
}

/* Two copies cannot overlap where the sender and the receiver share a core. */
static bool needs_single_copy(const struct host *host, const struct call *call, size_t longest)
{
    return host->is_oversubscribed && longest >= host->thresholds->oversubscribed &&
           !shape_of(call)->reduces && shape_of(call)->extent[SEND] != ONE_BLOCK;
}

static struct ways ways_for(const struct host *host, const struct call *call,
                            const struct shm_plan *plan)
{
    const size_t longest = plan->longest;
    if (needs_single_copy(host, call, longest) && host->shm.kernel_may_copy)
        return (struct ways){1, {BY_KERNEL}};
    struct ways ways = {1, {BY_CHUNKS}};
    if (suits_streaming(host, call, plan))
        ways.list[ways.count++] = BY_STREAMING;
    if (suits_kernel(host, call, longest))
        ways.list[ways.count++] = BY_KERNEL;
    if (suits_mpi(host, call, longest))
        ways.list[ways.count++] = BY_MPI;
    return ways;
}

enum host_algorithm host_choose_large(const struct host *host, const struct call *call,
                                      const struct shm_plan *plan)
{
    const size_t longest = plan->longest;
    /* MPI beats the short steps that would be left, but would add in another order. */
    if (host->shm.channel.lacks_room && !shape_of(call)->reduces &&
        plan->post > host->shm.channel.capacity)
        return HOST_MPI;
    if (longest < LEAST_LARGE_BLOCK)
        return HOST_SHM;
    const bool is_direct = may_be_mapped(host, call, longest);
    if (needs_single_copy(host, call, longest))
        return is_direct || host->shm.kernel_may_copy ? HOST_LARGE : HOST_MPI;
    return is_direct || ways_for(host, call, plan).count > 1 ? HOST_LARGE : HOST_SHM;
}

static cohort_status run_by(enum way way, struct host *host, const struct call *call,
                            struct host_plan *plan)
{
    if (way == BY_MPI) {
        plan->route = ROUTE_MPI;
        return mpi_route_run(&host->mpi, call);
    }
    bool has_run = false;
    if (way == BY_KERNEL && !shm_run_direct(&host->shm, call, true, &has_run))
        return host->shm.channel.status;
    struct shm_plan chunks = plan->shm;
    if (way == BY_STREAMING)
        chunks.algorithm = shm_stream_blocks;
    return has_run ? COHORT_OK : shm_run_plan(&host->shm, call, &chunks);
}

/* One for each kind of call, and each doubling of its size. */
static struct autotuner *autotuner_for(struct host *host, const struct call *call, size_t longest)
{
    const size_t doublings = (size_t)log2_floor(longest / LEAST_LARGE_BLOCK);
    return &host->autotuners[call->kind - CALL_BROADCAST]
                            [min_size(doublings, COUNT_OF(*host->autotuners) - 1)];
}

cohort_status host_start_large(struct host *host, const struct call *call, struct host_plan *plan)
{
    const size_t longest = plan->shm.longest;
    plan->route = ROUTE_SHM;
    bool has_run = false;
    if (may_be_mapped(host, call, longest) && !shm_run_direct(&host->shm, call, false, &has_run))
        return host->shm.channel.status;
    if (has_run)
        return COHORT_OK;
    const struct ways ways = ways_for(host, call, &plan->shm);
    if (ways.count == 1)
        return run_by(ways.list[0], host, call, plan);

    struct autotuner *tuner = autotuner_for(host, call, longest);
    const bool is_timed = autotuner_wants_timing(tuner);
    if (is_timed)
        TRY(host_run(host, (struct call){.kind = CALL_BARRIER}, NULL));
    const double start = is_timed ? clock_seconds() : 0;
    TRY(run_by(ways.list[autotuner_pick(tuner, ways.count)], host, call, plan));
    if (!is_timed)
        return COHORT_OK;
    double slowest = (clock_seconds() - start) / (double)longest;
    TRY(host_run(host, call_to_combine(&slowest, 1, COHORT_F64, COHORT_MAX), NULL));
    autotuner_note(tuner, ways.count, slowest);
    return COHORT_OK;
}
