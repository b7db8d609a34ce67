/* Starts communicators, in a way that a failed peer cannot hang. */
#include "device/nccl/start.h"

#include <string.h>

/* With a thread left inside NCCL, no further communicator is started beside it. */
static _Atomic bool has_stuck_thread;

/* ---- A route ---- */

struct nccl_route *nccl_create_route(struct nccl_site site)
{
    static _Atomic uint64_t count;
    struct nccl_route *route = allocate(1, sizeof *route);
    if (!route)
        return NULL;
    route->site = site;
    route->number = route->owner = ++count;
    memcpy(route->name, site.settings->name, sizeof route->name);
    route->rank = site.layout->rank;
    route->size = site.layout->size;
    return route;
}

static cohort_status prepare(struct nccl_route *route)
{
    int version = 0;
    TRY(nccl_load(&version));
    if (has_stuck_thread)
        return FAIL(COHORT_ERR_DEVICE, "an earlier start of NCCL failed and could not be aborted");
    thread_enlarge_default_stack();
    route->used_peers = allocate((size_t)route->size, 1);
    if (!route->used_peers)
        return COHORT_ERR_MEMORY;
    nccl_queue_await(route->site.waiter);
    TRY(stream_create(&route->stream));
    TRY(nccl_make_room(route));
    TRY_CUDA(cudaMalloc, &route->scratch, 1);
    return CALL_CUDA(cudaMemsetAsync, route->scratch, 0, 1, route->stream.handle);
}

cohort_status nccl_prepare(struct nccl_route *route)
{
    const enum cudaStreamCaptureMode mode = capture_relax();
    const cohort_status status = prepare(route);
    capture_restore(mode);
    return status;
}

void nccl_enlist(struct nccl_route *route)
{
    pthread_mutex_lock(&launches.lock);
    route->next = launches.routes;
    launches.routes = route;
    pthread_mutex_unlock(&launches.lock);
}

/* ---- Steps that may fail on some ranks only ---- */

/* One rank's failure leaves the others blocked inside NCCL, so the ranks compare notes meanwhile.
 */
cohort_status nccl_run_step(helper_work *step, struct nccl_route *route, MPI_Comm comm)
{
    enum { FINISHED, WORKING, FAILED };
    cohort_status status = helper_start(&route->starter, step, route);
    for (int worst = WORKING; worst == WORKING;) {
        clock_sleep(0.0002);
        if (route->starter && helper_is_done(route->starter)) {
            status = helper_finish(route->starter);
            route->starter = NULL;
        }
        worst = status != COHORT_OK ? FAILED : route->starter ? WORKING : FINISHED;
        if (CALL_MPI(MPI_Allreduce, MPI_IN_PLACE, &worst, 1, MPI_INT, MPI_MAX, comm) != COHORT_OK) {
            status = COHORT_ERR_MPI;
            break;
        }
    }
    return error_agree(status, comm);
}

/* The route whose communicator a step waits in. */
static struct nccl_route *entered_by(struct nccl_route *route)
{
    return route->parent ? route->parent : route;
}

/* NULL if the step ends by itself, as one that polls does once it is cancelled. */
static ncclComm_t await_blocked_step(struct nccl_route *route)
{
    const double end = clock_seconds() + 0.1;
    for (; route->starter && !helper_is_done(route->starter); clock_sleep(0.001)) {
        /* NCCL writes the handle before it waits for any peer. */
        ncclComm_t comm = __atomic_load_n(&entered_by(route)->comm, __ATOMIC_ACQUIRE);
        if (comm && clock_seconds() > end)
            return comm;
    }
    return NULL;
}

/* An abort frees the communicator, so no thread may be inside that. But in a group it only raises
 * the flag that makes the thread return, and leaves the freeing to the group's end. */
static cohort_status abort_step(void *argument)
{
    struct nccl_route *route = argument;
    /* A parent goes first, since its abort writes to the child of a failed split. */
    struct nccl_route *const lost[] = {entered_by(route), route};
    const bool is_grouped = nccl.version >= GROUPED_ABORT_VERSION;
    (void)nccl_enter_thread(route);
    ncclComm_t blocked = is_grouped ? await_blocked_step(route) : NULL;
    if (is_grouped)
        nccl.ncclGroupStart();
    if (blocked)
        nccl.ncclCommAbort(blocked);
    if (route->starter)
        (void)helper_finish(route->starter);
    route->starter = NULL;
    for (size_t i = 0; i < COUNT_OF(lost); i++) {
        pthread_mutex_lock(&launches.lock);
        ncclComm_t comm = lost[i]->comm;
        lost[i]->comm = NULL;
        pthread_mutex_unlock(&launches.lock);
        if (comm && comm != blocked)
            nccl.ncclCommAbort(comm);
    }
    if (is_grouped)
        nccl.ncclGroupEnd();
    return COHORT_OK;
}

bool nccl_abort_start(struct nccl_route *route)
{
    struct nccl_route *entered = entered_by(route);
    entered->cancelled = true;
    if (!helper_try(abort_step, route, TEARDOWN_SECONDS)) {
        route->is_held = entered->is_held = has_stuck_thread = true;
        return false;
    }
    entered->cancelled = false;
    return true;
}

/* ---- A full start ---- */

static cohort_status join_ranks(void *argument)
{
    struct nccl_route *route = argument;
    ncclConfig_t config = nccl_config(route);
    TRY(nccl_enter_thread(route));
    TRY_NCCL(ncclCommInitRankConfig, &route->comm, route->size, route->id, route->rank, &config);
    return nccl_check_error(route);
}

static cohort_status prove(void *argument)
{
    struct nccl_route *route = argument;
    const struct call barrier = {.kind = CALL_BARRIER};
    TRY(nccl_enter_thread(route));
    TRY(nccl_enqueue(route, &barrier, route->stream.handle));
    TRY(nccl_check_error(route));
    TRY_CUDA(cudaEventRecord, route->stream.followed, route->stream.handle);
    for (bool done = false; !done; clock_sleep(0.00005)) {
        TRY(event_is_done(route->stream.followed, &done));
        TRY(nccl_check_error(route));
    }
    return COHORT_OK;
}

static cohort_status follow_latest_launch(const struct nccl_route *route)
{
    pthread_mutex_lock(&launches.lock);
    const cohort_status status =
        route->order->route
            ? CALL_CUDA(cudaStreamWaitEvent, route->stream.handle, route->order->event, 0)
            : COHORT_OK;
    pthread_mutex_unlock(&launches.lock);
    return status;
}

static cohort_status join_and_prove(struct nccl_route *route)
{
    MPI_Comm comm = route->site.comm;
    TRY(nccl_run_step(join_ranks, route, comm));
    TRY(nccl_read_modes(route));
    TRY(error_agree(follow_latest_launch(route), comm));
    return nccl_run_step(prove, route, comm);
}

cohort_status nccl_connect(struct nccl_route *route)
{
    MPI_Comm comm = route->site.comm;
    /* An ID holds a socket and a thread until it is used, so it is made last. */
    TRY(error_agree(route->rank == 0 ? CALL_NCCL(ncclGetUniqueId, &route->id) : COHORT_OK, comm));
    TRY_MPI(MPI_Bcast, &route->id, sizeof route->id, MPI_BYTE, 0, comm);
    const cohort_status status = join_and_prove(route);
    if (status != COHORT_OK)
        nccl_abort_start(route);
    return status;
}

static cohort_status start(struct nccl_route *route)
{
    TRY(error_agree(nccl_prepare(route), route->site.comm));
    TRY(nccl_agree_on_sharing(&route->site, &route->may_share));
    return nccl_connect(route);
}

cohort_status nccl_open(struct nccl_route **route, struct nccl_site site)
{
    struct nccl_route *made = nccl_create_route(site);
    if (!made)
        return error_agree(COHORT_ERR_MEMORY, site.comm);
    const cohort_status status = start(made);
    if (status == COHORT_OK)
        nccl_enlist(*route = made);
    else
        nccl_discard(made);
    return status;
}
