#include "dispatch/requests.h"

#include "core/bracket.h"

/* cohort_test looks for a mismatch on every so many polls, as a wait does now and then. */
enum { TESTS_PER_INSPECTION = 256 };

struct cohort_request {
    cohort_group *group; /* NULL once the group has gone, and `status` tells how the call ended */
    cohort_status status;
    bool is_done;
    uint64_t label;
    size_t bytes;
    unsigned tests;
    struct deferred deferred;
    struct audit audit;
    cohort_request *next, *previous;
};

static void release_memory(cohort_request *request)
{
    if (request->is_done)
        buffer_free(&request->deferred.wide);
    pending_free(&request->deferred.pending);
    audit_free(&request->audit);
}

static cohort_request *take_request(cohort_group *group)
{
    cohort_request *request = group->spare_requests;
    if (request)
        group->spare_requests = request->next;
    else if (!(request = calloc(1, sizeof *request)))
        return NULL;
    request->group = group;
    request->is_done = false;
    request->previous = NULL;
    request->next = group->pending_requests;
    if (request->next)
        request->next->previous = request;
    return group->pending_requests = request;
}

static void give_back(cohort_request *request)
{
    cohort_group *group = request->group;
    *(request->previous ? &request->previous->next : &group->pending_requests) = request->next;
    if (request->next)
        request->next->previous = request->previous;
    request->next = group->spare_requests;
    group->spare_requests = request;
}

static cohort_status start(cohort_request *request, const struct call *call)
{
    cohort_group *group = request->group;
    if (shape_of(call)->is_message) {
        request->deferred.call = *call;
        return pending_post(&request->deferred.pending, &group->host_messages, TAG_MESSAGE,
                            group->control, &group->waiter);
    }
    if (group->settings.check == CHECK_ALL)
        TRY(audit_start(&request->audit, group, call));
    return host_start(&group->host, call, &request->deferred);
}

cohort_status request_start(cohort_group *group, const struct call *call)
{
    cohort_request **handle = call->when.target;
    *handle = NULL;
    cohort_request *request = take_request(group);
    if (!request)
        return fail_for_memory(sizeof *request);
    request->label = watch_label(&group->watch) & ~(uint64_t)LABEL_INSIDE;
    request->bytes = bracket_bytes(group, call);
    const cohort_status status = start(request, call);
    if (status == COHORT_OK)
        *handle = request;
    else
        give_back(request);
    return status;
}

static cohort_status advance(cohort_request *request)
{
    cohort_group *group = request->group;
    bool done = false;
    TRY(audit_test(&request->audit, group, &done));
    if (done)
        TRY(pending_test(&request->deferred.pending, &group->waiter, &done));
    if (!done)
        return COHORT_OK;
    request->is_done = true;
    if (label_is_message(request->label))
        return COHORT_OK;
    host_complete(&group->host, &request->deferred);
    return bracket_compare(group, NEARBY_PEERS);
}

static cohort_status wait_for(cohort_request *request)
{
    for (struct wait wait = {0};;) {
        TRY(advance(request));
        if (request->is_done)
            return COHORT_OK;
        TRY(waiter_pause_in_mpi(&request->group->waiter, &wait));
    }
}

static cohort_status test(cohort_request *request)
{
    TRY(advance(request));
    if (request->is_done || ++request->tests % TESTS_PER_INSPECTION != 0)
        return COHORT_OK;
    return bracket_inspect(request->group);
}

static cohort_status poll_in_group(cohort_request *request, bool waits)
{
    cohort_group *group = request->group;
    const enum call_kind kind = label_kind(request->label);
    if (group->broken)
        return bracket_fail(group, call_shapes[kind].name, bracket_unusable(group));
    const double start_time = group->stats ? clock_seconds() : 0;
    bracket_enter(group, request->label, request->bytes);
    const cohort_status status = waits ? wait_for(request) : test(request);
    group->waiter.peer = -1;
    if (status != COHORT_OK)
        return bracket_abandon(group, kind, status);
    waiter_keep_mpi_moving(&group->waiter);
    bracket_leave(group);
    if (group->stats)
        stats_add(group->stats, kind, ROUTE_MPI, 0, 0, clock_seconds() - start_time);
    return COHORT_OK;
}

cohort_status request_poll(cohort_request **handle, bool waits, bool *done)
{
    cohort_request *request = *handle;
    *done = true;
    if (!request)
        return COHORT_OK;
    if (!request->group) {
        const cohort_status status = request->status;
        free(request);
        *handle = NULL;
        return status == COHORT_OK ? status : FAIL(status, "the call's group failed and was freed");
    }
    const cohort_status status = request->is_done ? COHORT_OK : poll_in_group(request, waits);
    *done = request->is_done || status != COHORT_OK;
    if (*done) {
        give_back(request);
        *handle = NULL;
    }
    return status;
}

cohort_status requests_complete(cohort_group *group)
{
    for (cohort_request *request = group->pending_requests; request; request = request->next)
        if (!request->is_done)
            TRY(poll_in_group(request, true));
    return COHORT_OK;
}

void requests_close(cohort_group *group)
{
    for (cohort_request *request = group->pending_requests; request; request = request->next) {
        release_memory(request);
        request->status = request->is_done ? COHORT_OK : group->broken;
        request->group = NULL;
    }
    group->pending_requests = NULL;
    while (group->spare_requests) {
        cohort_request *request = group->spare_requests;
        group->spare_requests = request->next;
        release_memory(request);
        free(request);
    }
}
