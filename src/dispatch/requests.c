#include "dispatch/requests.h"

#include "dispatch/halo/run.h"
#include "dispatch/run.h"

/* As a wait does, a loop of cohort_test soon drives MPI, and now and then looks for a mismatch. */
enum { QUICK_TESTS = 256, TESTS_PER_INSPECTION = 256 };

/* ---- Testing and waiting ---- */

static ALWAYS_INLINE cohort_status advance(cohort_request *request)
{
    cohort_group *group = request->plan.group;
    bool done = true;
    group->waiter.has_polled_mpi = false;
    if (!request->plan.shape->is_message)
        TRY(cross_check_test(&group->monitor, label_sequence(request->plan.label), &done));
    return done ? plan_test(&request->plan, &request->is_done) : COHORT_OK;
}

static cohort_status advance_on_gpu(cohort_request *request, int gpu)
{
    int previous = -1;
    TRY(device_select(gpu, &previous));
    const cohort_status status = advance(request);
    device_restore(previous);
    return status;
}

cohort_status request_advance(cohort_request *request)
{
    const int gpu = request->plan.group->device.gpu;
    return gpu >= 0 && request_needs_gpu(request) ? advance_on_gpu(request, gpu) : advance(request);
}

static cohort_status wait_for(cohort_request *request)
{
    struct waiter *waiter = &request->plan.group->waiter;
    /* Most calls are done by now, and need no `wait` to be cleared. */
    TRY(request_advance(request));
    if (request->is_done)
        return COHORT_OK;
    for (struct wait wait = {.yields = request_needs_gpu(request)}; !request->is_done;) {
        TRY(waiter_pause_after_test(waiter, &wait));
        TRY(request_advance(request));
    }
    return COHORT_OK;
}

static cohort_status test(cohort_request *request)
{
    cohort_group *group = request->plan.group;
    TRY(request_advance(request));
    if (request->is_done)
        return COHORT_OK;
    /* A peer may need this rank's MPI before it answers, and the program may only test. */
    const bool is_slow = ++request->tests > QUICK_TESTS || group->waiter.oversubscribed;
    if (is_slow && !group->waiter.has_polled_mpi)
        waiter_drive_mpi(&group->waiter);
    return request->tests % TESTS_PER_INSPECTION == 0 ? monitor_inspect(&group->monitor)
                                                      : COHORT_OK;
}

static cohort_status resume(cohort_request *request, bool waits)
{
    cohort_group *group = request->plan.group;
    const enum call_kind kind = request->call.kind;
    if (group->broken)
        return group_fail(group, call_shapes[kind].name, group_explain_unusable(group));
    request_enter(request);
    const cohort_status status = waits ? wait_for(request) : test(request);
    group->waiter.peer = -1;
    if (status == COHORT_OK)
        waiter_keep_mpi_moving(&group->waiter);
    TRY(group_end_call(group, kind, status));
    if (UNLIKELY(group->monitor.is_timed))
        monitor_count_wait(&group->monitor, &request->call, request->plan.route,
                           request->plan.bytes, !waits);
    return COHORT_OK;
}

/* ---- The group's lists ---- */

/* The number of the halo or the plan that the call is on, or 0. */
static int attachment_of(const cohort_request *request)
{
    const enum method method = request->plan.method;
    return method == METHOD_HALO || method == METHOD_PERSISTENT ? request->call.root : 0;
}

/* Their handles stay valid. */
static cohort_status complete_all(cohort_group *group, int attachment)
{
    for (cohort_request *request = group->requests.pending; request; request = request->next)
        if (!request->is_done && (!attachment || attachment_of(request) == attachment))
            TRY(resume(request, true));
    return COHORT_OK;
}

static void free_parts(cohort_request *request)
{
    host_exchange_free(&request->in_flight);
    transfers_trim(&request->on_nccl, 0);
}

static void release_all(cohort_group *group)
{
    for (cohort_request *request = group->requests.pending; request; request = request->next) {
        free_parts(request);
        request->status = request->is_done ? COHORT_OK : group->broken;
        request->plan.group = NULL;
    }
    for (cohort_request *request = group->requests.spare, *next = NULL; request; request = next) {
        next = request->next;
        free_parts(request);
        free(request);
    }
    group->requests = (struct requests){0};
}

cohort_request *request_take(cohort_group *group, const struct call *call)
{
    struct requests *all = &group->requests;
    cohort_request *request = all->spare ? all->spare : allocate(1, sizeof *request);
    if (!request)
        return NULL;
    cohort_request *const spare = request->next;
    request->call = *call;
    request->is_done = false;
    request->tests = 0;
    request->on_nccl.count = 0;
    request->previous = NULL;
    if ((request->next = all->pending))
        request->next->previous = request;
    *all = (struct requests){request, spare, complete_all, release_all};
    return request;
}

static void give_back(cohort_request *request)
{
    struct requests *all = &request->plan.group->requests;
    *(request->previous ? &request->previous->next : &all->pending) = request->next;
    if (request->next)
        request->next->previous = request->previous;
    request->next = all->spare;
    all->spare = request;
}

/* If memory runs out here, the only loss is that a report cannot name the peers. */
static void note_peers_on_nccl(cohort_request *request)
{
    const struct plan *plan = &request->plan;
    const struct transfers *list =
        plan->shape->is_halo ? &plan->halo_run->transfers : &plan->group->scratch.by_device;
    for (int i = 0; i < list->count; i++)
        (void)transfers_add(&request->on_nccl, list->items[i]);
}

void request_hand_over(cohort_request *request, cohort_status status)
{
    if (status == COHORT_OK && request->plan.ticket &&
        (request->plan.shape->is_message || request->plan.shape->is_halo))
        note_peers_on_nccl(request);
    *(cohort_request **)request->call.when.target = status == COHORT_OK ? request : NULL;
    if (status != COHORT_OK)
        give_back(request);
}

cohort_status request_poll(cohort_request **handle, bool waits, bool *done)
{
    cohort_request *request = *handle;
    *done = true;
    if (!request)
        return COHORT_OK;
    if (!request->plan.group) {
        const cohort_status status = request->status;
        free(request);
        *handle = NULL;
        return status == COHORT_OK
                   ? status
                   : FAIL(status,
                          "the request did not finish: its group failed, and has since been freed");
    }
    const cohort_status status = request->is_done ? COHORT_OK : resume(request, waits);
    *done = request->is_done || status != COHORT_OK;
    if (*done) {
        give_back(request);
        *handle = NULL;
    }
    return status;
}

cohort_status request_abandon(cohort_request **handle, cohort_status status)
{
    cohort_request *request = *handle;
    request_enter(request);
    status = group_abandon(request->plan.group, request->call.kind, status);
    give_back(request);
    *handle = NULL;
    return status;
}
