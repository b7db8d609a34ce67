#include "host/host.h"

#include "host/reduce/kernels.h"

enum { WIDE_ELEMENTS = 32 << 10, LARGE_BLOCK = 64 << 10, HUGE_BLOCK = 512 << 10 };

void host_open(struct host *host, MPI_Comm comm, const struct layout *layout, bool polls,
               struct waiter *waiter)
{
    *host = (struct host){.layout = layout};
    mpi_route_open(&host->mpi, comm, polls, waiter);
}

static void drop_shm(struct host *host)
{
    hierarchy_close(&host->hierarchy);
    shm_close_route(&host->shm);
    window_close(&host->window);
}

cohort_status host_add_shm(struct host *host, struct window_site site,
                           const struct locality *localities, struct comm_source source)
{
    const struct layout *layout = host->layout;
    TRY(window_open(&host->window, sizeof(struct mailbox), site));
    cohort_status status = layout->node_count > 1 ? hierarchy_open(&host->hierarchy, layout,
                                                                   &host->shm, &host->mpi, source)
                                                  : mpi_route_reserve_pairs(&host->mpi);
    if (status == COHORT_OK)
        status = shm_open_route(&host->shm, &host->window, layout->local_rank, localities,
                                host->mpi.waiter);
    status = error_agree(status, host->mpi.comm);
    host->uses_shm = status == COHORT_OK;
    if (!host->uses_shm)
        drop_shm(host);
    return status;
}

void host_close(struct host *host)
{
    drop_shm(host);
    mpi_route_close(&host->mpi);
    buffer_free(&host->wide);
}

/* ---- What the routes leave undone ---- */

/* AVG has run as SUM, and a logical op has not run at all on a single input. */
static inline void finish_op(const struct layout *layout, const struct call *call)
{
    const bool is_logical = call->op == COHORT_LAND || call->op == COHORT_LOR;
    if ((call->op != COHORT_AVG && !is_logical) || call->count == 0 ||
        !call_block_count(call, RECV, layout->rank, 1))
        return;
    const int inputs = call->kind == CALL_SCAN     ? layout->rank + 1
                       : call->kind == CALL_EXSCAN ? layout->rank
                                                   : layout->size;
    if (!is_logical)
        kernel_divide(call->recv, call->count, call->type, inputs);
    else if (inputs == 1)
        kernel_for(call->type, call->op)(call->recv, (const void *[]){call->recv, call->recv}, 2,
                                         call->count);
}

static bool reduces_halves(const struct call *call)
{
    return type_is_half(call->type) && shape_of(call)->reduces && call->count > 0;
}

/* The F32 form of `count` elements of each block, from `first` on. Its result comes first. */
static struct call wide_call(const struct call *call, float *wide, size_t count)
{
    struct call piece = call_on(call, wide + count, wide, count);
    piece.type = COHORT_F32;
    return piece;
}

static cohort_status widen(const struct layout *layout, const struct call *call, size_t first,
                           size_t count, struct buffer *wide)
{
    const int blocks = call_block_count(call, SEND, layout->rank, layout->size);
    TRY(buffer_reserve(wide, ((size_t)blocks + 1) * count * sizeof(float)));
    for (int block = 0; block < blocks; block++)
        kernel_widen((float *)wide->data + ((size_t)block + 1) * count,
                     call_block(call, SEND, block).data + first * sizeof(uint16_t), count,
                     call->type);
    return COHORT_OK;
}

static void narrow(const struct layout *layout, const struct call *call, size_t first, size_t count,
                   float *wide)
{
    const struct call piece = wide_call(call, wide, count);
    finish_op(layout, &piece);
    if (call_block_count(call, RECV, layout->rank, 1))
        kernel_narrow((char *)call->recv + first * sizeof(uint16_t), wide, count, call->type);
}

/* ---- Running ---- */

/* Agreeing on the longest block means waiting for all ranks first. For a gatherv that pays, unless
 * they take turns on a core. */
static inline bool skips_agreement(const struct host *host, const struct call *call)
{
    return call->kind == CALL_ALLTOALLV || (call->kind == CALL_GATHERV && host->is_oversubscribed);
}

/* Both ends of a block know its size: if it fits one step it takes shared memory, and else MPI. */
static cohort_status run_pair_by_pair(struct host *host, const struct call *call)
{
    const size_t limit = shm_step_bytes(&host->shm, call);
    TRY(mpi_route_start_long_blocks(&host->mpi, call, limit));
    if (!shm_move_short_blocks(&host->shm, call, limit))
        return host->shm.channel.status;
    return pending_wait(&host->mpi.pending, host->mpi.waiter);
}

/* MPI copies a large block only once. That wins where sender and receiver share a core. */
static inline bool is_better_copied_once(const struct host *host, const struct call *call)
{
    return host->is_oversubscribed && (call->kind == CALL_ALLTOALL || call->kind == CALL_SCATTER ||
                                       call->kind == CALL_SCATTERV);
}

/* Where every rank both sends and receives on a core of its own, two copies cannot overlap. Whether
 * they still beat one depends on the machine and the number of ranks. */
static inline bool is_contested(const struct host *host, const struct call *call)
{
    return !host->is_oversubscribed &&
           (call->kind == CALL_ALLGATHER || call->kind == CALL_ALLTOALL);
}

static cohort_status run_contested(struct host *host, const struct call *call, size_t block,
                                   enum route *route)
{
    const size_t doublings = (size_t)(__builtin_clzll(HUGE_BLOCK) - __builtin_clzll(block));
    struct autotuner *autotuner =
        &host->autotuners[call->kind == CALL_ALLTOALL]
                         [min_size(doublings, COUNT_OF(*host->autotuners) - 1)];
    const bool is_timed = autotuner_wants_timing(autotuner);
    if (is_timed)
        TRY(shm_run(&host->shm, &(struct call){.kind = CALL_BARRIER}));
    const double start = is_timed ? clock_seconds() : 0;
    *route = autotuner_picks_mpi(autotuner) ? ROUTE_MPI : ROUTE_SHM;
    TRY(*route == ROUTE_MPI ? mpi_route_run(&host->mpi, call)
                            : shm_run_blocks(&host->shm, call, block));
    if (!is_timed)
        return COHORT_OK;
    double cost = (clock_seconds() - start) / (double)block;
    const struct call slowest = {.kind = CALL_ALLREDUCE,
                                 .type = COHORT_F64,
                                 .op = COHORT_MAX,
                                 .send = &cost,
                                 .recv = &cost,
                                 .count = 1};
    TRY(shm_run(&host->shm, &slowest));
    autotuner_note(autotuner, cost);
    return COHORT_OK;
}

static inline cohort_status dispatch(struct host *host, const struct call *call, enum route *route)
{
    *route = ROUTE_SHM;
    const bool is_one_node = host->layout->node_count == 1;
    if (host->uses_shm && is_one_node) {
        if (skips_agreement(host, call))
            return run_pair_by_pair(host, call);
        const size_t longest = shm_longest_block(&host->shm, call);
        if (longest >= HUGE_BLOCK && is_contested(host, call))
            return run_contested(host, call, longest, route);
        if (longest < LARGE_BLOCK || !is_better_copied_once(host, call))
            return shm_run_blocks(&host->shm, call, longest);
    }
    if (host->uses_shm && !is_one_node && hierarchy_suits(&host->hierarchy, call))
        return call->count || call->kind == CALL_BARRIER ? hierarchy_run(&host->hierarchy, call)
                                                         : COHORT_OK;
    *route = ROUTE_MPI;
    return mpi_route_run(&host->mpi, call);
}

static bool rounds_halves_once(const struct host *host, const struct call *call)
{
    return host->uses_shm && host->layout->node_count == 1 && call->op != COHORT_AVG &&
           shm_combines_at_once(&host->shm, call);
}

static cohort_status run_widened(struct host *host, const struct call *call, enum route *route)
{
    const struct layout *layout = host->layout;
    const size_t blocks = call->kind == CALL_REDUCE_SCATTER ? (size_t)layout->size : 1;
    const size_t step = max_size(WIDE_ELEMENTS / blocks, LINE_BYTES);
    for (size_t first = 0; first < call->count; first += step) {
        const size_t count = min_size(step, call->count - first);
        TRY(widen(layout, call, first, count, &host->wide));
        const struct call piece = wide_call(call, host->wide.data, count);
        TRY(dispatch(host, &piece, route));
        narrow(layout, call, first, count, host->wide.data);
    }
    return COHORT_OK;
}

cohort_status host_run(struct host *host, const struct call *call, enum route *route)
{
    if (reduces_halves(call) && !rounds_halves_once(host, call))
        return run_widened(host, call, route);
    TRY(dispatch(host, call, route));
    finish_op(host->layout, call);
    return COHORT_OK;
}

cohort_status host_start(struct host *host, const struct call *call, struct deferred *deferred)
{
    deferred->call = *call;
    if (!reduces_halves(call))
        return mpi_route_start(&host->mpi, call, &deferred->pending);
    TRY(widen(host->layout, call, 0, call->count, &deferred->wide));
    const struct call whole = wide_call(call, deferred->wide.data, call->count);
    return mpi_route_start(&host->mpi, &whole, &deferred->pending);
}

void host_complete(const struct host *host, struct deferred *deferred)
{
    const struct call *call = &deferred->call;
    if (reduces_halves(call))
        narrow(host->layout, call, 0, call->count, deferred->wide.data);
    else
        finish_op(host->layout, call);
    buffer_trim(&deferred->wide);
}
