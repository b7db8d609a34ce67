#include "pmpi/completion.h"

#include "pmpi/timing.h"

_Atomic bool requests_have_been_started;

/* ---- Waits and tests ---- */

struct blocked_wait blocked_wait;

void completion_tell(void)
{
    struct operation operation;
    const bool is_known = requests_find((uintptr_t)blocked_wait.request, &operation);
    activity_tell(activity_own(), blocked_wait.function, &operation, is_known, !is_known);
}

/* How many statuses a test has filled in. */
static int count_reported(enum quorum quorum, const struct completion *call, int code, int done)
{
    if (quorum == QUORUM_ONE)
        return code != MPI_SUCCESS || done;
    if (quorum == QUORUM_ANY)
        return *call->indices != MPI_UNDEFINED;
    if (code == MPI_SUCCESS ? !done : layer_error_class(code) != MPI_ERR_IN_STATUS)
        return 0;
    return quorum == QUORUM_ALL ? call->count : *call->done_count;
}

/* Tests until the call is done, or fails. `saved` is for pending_tell. */
static int poll_requests(enum quorum quorum, const struct completion *call,
                         struct saved_status *saved)
{
    struct activity *activity = activity_own();
    activity_enter(activity, &(struct operation){.function = call->function});
    int code = MPI_SUCCESS;
    for (int done = 0; code == MPI_SUCCESS && !done;) {
        if (activity_is_asked(activity))
            pending_tell(activity, call, saved);
        for (int drives = call->count / REQUESTS_PER_DRIVE; drives > 0; drives--)
            layer_drive_mpi();
        activity_pause();
        code = completion_test(quorum, call, &done);
    }
    activity_leave(activity);
    return code;
}

static void give_statuses(const struct completion *call, const struct saved_status *saved, int code)
{
    for (int i = 0; i < call->count; i++) {
        MPI_Status *status = &call->status[i];
        if (saved[i].is_saved) {
            *status = saved[i].status;
        } else if (code == MPI_SUCCESS || call->requests[i] == MPI_REQUEST_NULL) {
            /* It was not active, and MPI knows what the status of such a request is. */
            PMPI_Wait(&call->requests[i], status);
            status->MPI_ERROR = MPI_SUCCESS;
        } else {
            status->MPI_ERROR = MPI_ERR_PENDING;
        }
    }
}

/* MPI_Testall would keep quiet about a request that has failed until the others are complete, which
 * they may never be. So a long MPI_Waitall takes its requests as they come. */
static int poll_all(const struct completion *call)
{
    const size_t count = (size_t)call->count;
    struct saved_status *saved = layer_allocate(count, sizeof *saved);
    int done_count = 0, code = MPI_SUCCESS;
    struct completion some = *call;
    some.done_count = &done_count;
    some.indices = layer_allocate(count, sizeof *some.indices);
    some.status = layer_allocate(count, sizeof *some.status);
    while (code == MPI_SUCCESS && done_count != MPI_UNDEFINED) {
        code = poll_requests(QUORUM_SOME, &some, saved);
        for (int i = 0; i < count_reported(QUORUM_SOME, &some, code, true); i++) {
            if (code == MPI_SUCCESS)
                some.status[i].MPI_ERROR = MPI_SUCCESS;
            saved[some.indices[i]] = (struct saved_status){true, some.status[i]};
        }
    }
    if (call->status != MPI_STATUSES_IGNORE)
        give_statuses(call, saved, code);
    free(saved);
    free(some.indices);
    free(some.status);
    return code;
}

int completion_go_on(enum quorum quorum, const struct completion *call, int *done)
{
    if (has_trait(call->function, NONBLOCKING)) {
        pending_tell(activity_own(), call, NULL);
        return MPI_SUCCESS;
    }
    *done = true;
    return quorum == QUORUM_ALL ? poll_all(call) : poll_requests(quorum, call, NULL);
}

/* Open MPI gives a truncated persistent receive the size of the whole message. */
static bool raise_if_truncated(MPI_Request request, const MPI_Status *status)
{
    struct operation receive;
    if (request == MPI_REQUEST_NULL || !requests_find((uintptr_t)request, &receive) ||
        receive.function->kind != CALL_RECV)
        return false;
    MPI_Count bytes = 0;
    PMPI_Get_elements_x(status, MPI_BYTE, &bytes);
    if (bytes <= operation_bytes(&receive))
        return false;
    const struct context *context = operation_context(&receive);
    return layer_raise(context ? context->comm : MPI_COMM_WORLD, MPI_ERR_TRUNCATE);
}

static int find_lost_error(enum quorum quorum, const struct completion *call)
{
    if (quorum == QUORUM_ANY)
        return raise_if_truncated(call->requests[*call->indices], call->status) ? MPI_ERR_TRUNCATE
                                                                                : MPI_SUCCESS;
    for (int i = 0; i < call->count; i++)
        if (call->status[i].MPI_ERROR != MPI_SUCCESS &&
            raise_if_truncated(call->requests[i], &call->status[i]))
            return MPI_ERR_IN_STATUS;
    return MPI_SUCCESS;
}

int completion_run_with_statuses(enum quorum quorum, const struct completion *call, int *done)
{
    enum { USUAL_COUNT = 64 };
    if (call->count <= 0 || !call->requests || (quorum >= QUORUM_ANY && !call->indices))
        return completion_make(quorum, call, done);
    const bool has_one_status = quorum == QUORUM_ONE || quorum == QUORUM_ANY;
    const bool ignores_status =
        call->status == (has_one_status ? MPI_STATUS_IGNORE : MPI_STATUSES_IGNORE);
    MPI_Status statuses[USUAL_COUNT];
    MPI_Status *more_statuses = ignores_status && !has_one_status && call->count > USUAL_COUNT
                                    ? layer_allocate((size_t)call->count, sizeof *statuses)
                                    : NULL;
    struct completion own = *call;
    own.status = more_statuses ? more_statuses : ignores_status ? statuses : call->status;
    /* Now, since MPI forgets the handle of a request that completes. */
    struct host_copy **copies =
        staging_has_requests() ? layer_allocate((size_t)call->count, sizeof(struct host_copy *))
                               : NULL;
    for (int i = 0; copies && i < call->count; i++)
        copies[i] = requests_copy(call->requests[i]);
    if (quorum == QUORUM_ANY)
        *call->indices = MPI_UNDEFINED;

    int code = completion_make(quorum, &own, done);
    const int reported = count_reported(quorum, &own, code, code == MPI_SUCCESS && *done);
    for (int i = 0; copies && i < reported; i++) {
        const int index = quorum >= QUORUM_ANY ? own.indices[i] : i;
        if (code == MPI_SUCCESS || has_one_status || own.status[i].MPI_ERROR != MPI_ERR_PENDING)
            staging_finish(copies[index], own.requests[index], &own.status[i]);
    }
    if (code == MPI_SUCCESS && reported && completion_may_lose_error(quorum, call))
        code = find_lost_error(quorum, &own);
    free(copies);
    free(more_statuses);
    return code;
}

int completion_run_timed(enum quorum quorum, const struct completion *call)
{
    const struct timing timing = timing_begin(call->function);
    return timing_end_wait(&timing, completion_run_untimed(quorum, call));
}

/* ---- The other calls on requests ---- */

static int start_one(MPI_Request *request)
{
    if (!request)
        return PMPI_Start(request);
    MPI_Request before = *request;
    atomic_store_explicit(&requests_have_been_started, true, memory_order_relaxed);
    if (staging_has_requests())
        staging_restart(before);
    const int code = PMPI_Start(request);
    /* Open MPI gives a buffered send a new handle while its last message is on its way. */
    if (UNLIKELY(*request != before))
        staging_move(requests_move(before, *request), *request);
    return code;
}

static int start_all(int count, MPI_Request *requests)
{
    if (count <= 0 || !requests)
        return PMPI_Startall(count, requests);
    int code = MPI_SUCCESS;
    for (int i = 0; i < count && code == MPI_SUCCESS; i++)
        code = start_one(&requests[i]);
    return code;
}

int request_start(MPI_Request *request)
{
    static const struct mpi_function function = {.name = "MPI_Start"};
    if (!layer.profile)
        return start_one(request);
    struct timing timing = timing_begin(&function);
    return timing_end_start(&timing, 1, request, start_one(request));
}

int request_start_all(int count, MPI_Request *requests)
{
    static const struct mpi_function function = {.name = "MPI_Startall"};
    if (!layer.profile)
        return start_all(count, requests);
    struct timing timing = timing_begin(&function);
    return timing_end_start(&timing, count, requests, start_all(count, requests));
}

int request_free(MPI_Request *request)
{
    if (!request)
        return PMPI_Request_free(request);
    requests_forget(*request);
    if (!staging_has_requests() || !staging_takes_over(*request))
        return PMPI_Request_free(request);
    *request = MPI_REQUEST_NULL;
    return MPI_SUCCESS;
}
