/* Waits for any or all of several requests, which may be of different groups. All are tested in
 * turn, so their order cannot matter. Each group's deadline runs, under its first request. */
#include "core/failure.h"
#include "dispatch/requests.h"

#include <string.h>

struct waiting {
    cohort_request **handles;
    int count;
    bool has_choice;       /* any one of several requests will end the wait for good */
    cohort_request *leads; /* the first of each group, linked by `next_lead` */
    cohort_request *failed;
    struct waiter waiter; /* whose progress and inspection are those of all the groups */
};

/* Would a wait for it return at once? */
static bool is_over(const cohort_request *request)
{
    return !request->plan.group || request->is_done || request->plan.group->broken;
}

static cohort_status validate(const char *name, cohort_request *const *handles, int count)
{
    if (count < 0)
        return group_fail(NULL, name,
                          FAIL(COHORT_ERR_ARGUMENT, "count is %d; it cannot be negative", count));
    if (count > 0 && !handles)
        return refuse_null(name, "requests");
    for (int i = 0; i < count; i++)
        if (handles[i])
            handles[i]->place = i;
    for (int i = 0; i < count; i++)
        if (handles[i] && handles[i]->place != i)
            return group_fail(handles[i]->plan.group, name,
                              FAIL(COHORT_ERR_ARGUMENT,
                                   "requests[%d] and requests[%d] are the same request", i,
                                   handles[i]->place));
    return COHORT_OK;
}

/* ---- Waiting until one request is over, where none is yet ---- */

static cohort_status inspect_groups(void *context)
{
    struct waiting *waiting = context;
    for (cohort_request *lead = waiting->leads; lead; lead = lead->next_lead) {
        lead->plan.group->waiter.peer = lead->peer;
        lead->plan.group->waiter.may_not_need_peer =
            waiting->has_choice || waiting->waiter.may_not_need_peer;
        waiting->failed = lead;
        TRY(monitor_inspect(&lead->plan.group->monitor));
    }
    return COHORT_OK;
}

static void enter_groups(struct waiting *waiting)
{
    for (int i = 0; i < waiting->count; i++) {
        cohort_request *request = waiting->handles[i];
        if (!request || watch_label(&request->plan.group->monitor.watch) & LABEL_INSIDE)
            continue;
        request_enter(request);
        request->next_lead = waiting->leads;
        waiting->leads = request;
        const struct waiter *own = &request->plan.group->waiter;
        waiting->waiter.comm = own->comm;
        waiting->waiter.oversubscribed |= own->oversubscribed;
        waiting->waiter.mpi_yields = own->mpi_yields;
    }
}

/* The time counts once, for the first request that was waited for. */
static void leave_groups(const struct waiting *waiting)
{
    const cohort_request *counted = NULL;
    for (const cohort_request *lead = waiting->leads; lead; lead = lead->next_lead) {
        cohort_group *group = lead->plan.group;
        group->waiter.peer = -1;
        waiter_keep_mpi_moving(&group->waiter);
        monitor_leave(&group->monitor);
        counted = group->monitor.profile ? lead : counted;
    }
    if (counted)
        monitor_count_wait(&counted->plan.group->monitor, &counted->call, counted->plan.route,
                           counted->plan.bytes, false);
}

static cohort_status advance(struct waiting *waiting, cohort_request *request)
{
    struct waiter *own = &request->plan.group->waiter;
    const uint64_t progress = atomic_load_explicit(&own->progress, memory_order_relaxed);
    own->peer = -1;
    waiting->failed = request;
    TRY(request_advance(request));
    request->peer = own->peer;
    waiting->waiter.has_polled_mpi |= own->has_polled_mpi;
    if (atomic_load_explicit(&own->progress, memory_order_relaxed) != progress)
        waiter_note_progress(&waiting->waiter);
    return COHORT_OK;
}

static cohort_status test_in_turn(struct waiting *waiting)
{
    for (struct wait wait = {0};;) {
        bool any_is_done = false;
        for (int i = 0; i < waiting->count; i++) {
            cohort_request *request = waiting->handles[i];
            if (!request)
                continue;
            TRY(advance(waiting, request));
            any_is_done |= request->is_done;
            wait.yields |= request_needs_gpu(request);
        }
        if (any_is_done)
            return COHORT_OK;
        TRY(waiter_pause_after_test(&waiting->waiter, &wait));
    }
}

/* After a failure, `*index` is the request at fault, whose handle is then NULL. */
static cohort_status await_one(cohort_request **handles, int count, bool has_choice, int *index)
{
    struct waiting waiting = {handles, count, has_choice,
                              .waiter = {.inspect = inspect_groups, .context = &waiting}};
    enter_groups(&waiting);
    const cohort_status status = test_in_turn(&waiting);
    leave_groups(&waiting);
    if (status == COHORT_OK)
        return status;
    *index = waiting.failed->place;
    return request_abandon(&handles[*index], status);
}

/* ---- The calls ---- */

/* It tests only when none is over. So all that one round finds are given before any other, and a
 * request that is renewed again and again cannot starve the rest. */
cohort_status requests_wait_any(cohort_request **handles, int count, int *index)
{
    *index = -1;
    TRY(validate("wait_any", handles, count));
    for (;;) {
        bool done = false;
        int left = 0;
        for (int i = 0; i < count; i++) {
            if (handles[i] && is_over(handles[i]))
                return request_poll(&handles[*index = i], true, &done);
            left += handles[i] != NULL;
        }
        if (left == 0)
            return COHORT_OK;
        TRY(await_one(handles, count, left > 1, index));
    }
}

/* Stops at an error. */
static cohort_status collect_all(cohort_request **handles, int count)
{
    for (;;) {
        bool any_is_left = false, done = false;
        for (int i = 0; i < count; i++) {
            if (handles[i] && is_over(handles[i]))
                TRY(request_poll(&handles[i], true, &done));
            any_is_left |= handles[i] != NULL;
        }
        if (!any_is_left)
            return COHORT_OK;
        int index = -1;
        TRY(await_one(handles, count, false, &index));
    }
}

cohort_status requests_wait_all(cohort_request **handles, int count)
{
    TRY(validate("wait_all", handles, count));
    const cohort_status status = collect_all(handles, count);
    if (status == COHORT_OK)
        return status;
    char first_error[ERROR_CAPACITY];
    memcpy(first_error, error_text(), sizeof first_error);
    while (collect_all(handles, count) != COHORT_OK)
        continue;
    return FAIL(status, "%s", first_error);
}
