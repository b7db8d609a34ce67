#include "pmpi/messages.h"

#include "pmpi/timing.h"

static struct operation operation_of(const struct receive *receive)
{
    struct operation operation =
        message_operation(&(const struct mpi_call){receive->function, receive->comm,
                                                   .sides[RECV] = {.count = receive->count,
                                                                   .type = receive->type,
                                                                   .peer = receive->source,
                                                                   .tag = receive->tag}},
                          RECV);
    message_measure(&operation);
    return operation;
}

struct receive blocked_receive;

void message_tell(void)
{
    const struct operation operation = operation_of(&blocked_receive);
    activity_tell(activity_own(), operation.function, &operation, 1, false);
}

int message_await(struct receive *receive)
{
    struct activity *activity = activity_own();
    const struct operation operation = operation_of(receive);
    activity_enter(activity, &operation);
    int code = MPI_SUCCESS;
    while (code == MPI_SUCCESS && !receive->is_done) {
        if (activity_is_asked(activity))
            activity_tell(activity, receive->function, &operation, 1, false);
        activity_pause();
        code = PMPI_Test(&receive->request, &receive->is_done, receive->status);
    }
    activity_leave(activity);
    return code;
}

/* A matched receive learns its source from the probe. */
static struct operation rare_operation(const struct mpi_call *call)
{
    struct operation operation = message_operation(call, RECV), probed;
    if (!has_trait(call->function, MATCHED)) {
        operation.peers[SEND] = call->sides[SEND].peer;
        operation.tags[SEND] = call->sides[SEND].tag;
    } else if (call->message && requests_find((uintptr_t)*call->message, &probed)) {
        probed.function = operation.function;
        probed.count = operation.count;
        probed.type = operation.type;
        return probed;
    }
    if (call->function->kind == CALL_RECV)
        operation.peers[SEND] = MPI_PROC_NULL;
    return operation;
}

static int run_rare(struct activity *activity, const struct mpi_call *call)
{
    const struct operation operation = rare_operation(call);
    if (!gives_request(call->function))
        activity_enter(activity, &operation);
    const int code = mpi_call_forward(call);
    if (!gives_request(call->function))
        activity_leave(activity);
    else if (code == MPI_SUCCESS)
        requests_note((uintptr_t)*call->request, &operation);
    return code;
}

static int run_on_host(const struct mpi_call *call)
{
    struct activity *activity = activity_own();
    if (message_is_rare(call))
        return run_rare(activity, call);
    if (!message_is_prepared(activity, call)) {
        const struct operation operation = message_operation(call, SEND);
        activity_enter(activity, &operation);
        activity->send_comm = call->comm;
    }
    return MESSAGE_RUN(activity, call, mpi_call_forward(call));
}

static int run_anywhere(const struct mpi_call *call)
{
    const bool is_on_host = layer.has_threads || message_is_rare(call)
                                ? !staging_may_apply(call->function)
                                : message_needs_no_staging(call);
    return is_on_host ? run_on_host(call) : staging_carry(call, run_on_host);
}

int message_run_slowly(const struct mpi_call *call)
{
    return layer.profile ? timing_message(call, run_anywhere) : run_anywhere(call);
}

/* ---- Probes ---- */

static int probe_once(const struct mpi_call *call, int *found, MPI_Status *status)
{
    const struct operand *wanted = &call->sides[RECV];
    return has_trait(call->function, MATCHED)
               ? PMPI_Improbe(wanted->peer, wanted->tag, call->comm, found, call->message, status)
               : PMPI_Iprobe(wanted->peer, wanted->tag, call->comm, found, status);
}

static int probe(const struct mpi_call *call)
{
    struct activity *activity = activity_own();
    struct operation operation = message_operation(call, RECV);
    const bool blocks = !has_trait(call->function, NONBLOCKING);
    int own_flag = 0, *found = blocks ? &own_flag : call->flag;
    MPI_Status own_status, *status = call->status == MPI_STATUS_IGNORE ? &own_status : call->status;
    if (blocks)
        activity_enter(activity, &operation);
    int code = MPI_SUCCESS;
    for (; (code = probe_once(call, found, status)) == MPI_SUCCESS && !*found; activity_pause()) {
        if (activity_is_asked(activity))
            activity_tell(activity, call->function, &operation, 1, false);
        if (!blocks)
            break;
    }
    if (blocks)
        activity_leave(activity);
    if (code == MPI_SUCCESS && *found && has_trait(call->function, MATCHED)) {
        operation.peers[RECV] = status->MPI_SOURCE;
        operation.tags[RECV] = status->MPI_TAG;
        requests_note((uintptr_t)*call->message, &operation);
    }
    staging_attend_to_freed_requests();
    return code;
}

int message_probe(const struct mpi_call *call)
{
    return layer.profile ? timing_probe(call, probe) : probe(call);
}
