/* Sends, receives and probes. MPI carries them all; the layer notes whom each one waits for.
 *
 * A receive or a probe that blocks must be able to look for a message with another tag when the
 * watcher asks. So it polls, unless it has the progress hook. */
#pragma once

#include "base/host_memory.h"
#include "pmpi/comms.h"
#include "pmpi/completion.h"
#include "pmpi/datatypes.h"

/* The message of one side. */
static ALWAYS_INLINE struct operation message_operation(const struct mpi_call *call, enum side side)
{
    const struct operand operand = side == SEND ? call->sides[SEND] : call->sides[RECV];
    struct operation operation = operation_on(call->function, comm_find(call->comm)->context);
    operation.count = operand.count;
    operation.type = operand.type;
    operation.peers[SEND] = side == SEND ? operand.peer : MPI_PROC_NULL;
    operation.peers[RECV] = side == RECV ? operand.peer : MPI_PROC_NULL;
    operation.tags[SEND] = operation.tags[RECV] = operand.tag;
    return operation;
}

/* Once MPI has accepted the type. */
static ALWAYS_INLINE void message_measure(struct operation *operation)
{
    MPI_Count size = 0;
    if (UNLIKELY(!datatype_entry(operation->type)->size) && operation->count > 0) {
        PMPI_Type_size_x(operation->type, &size);
        operation->derived_size = size;
    }
}

/* ---- Around a call that goes to MPI as it is ---- */

/* A send leaves most of the operation as the last one on its communicator has set it. */
static ALWAYS_INLINE bool message_is_prepared(const struct activity *activity,
                                              const struct mpi_call *call)
{
    return gives_request(call->function) || !message_has_side(call->function, SEND) ||
           activity->send_comm == call->comm;
}

static ALWAYS_INLINE void message_begin(struct activity *activity, const struct mpi_call *call)
{
    if (gives_request(call->function))
        return;
    ACTIVITY_SET(activity, count, call->sides[SEND].count);
    ACTIVITY_SET(activity, type, call->sides[SEND].type);
    ACTIVITY_SET(activity, peers[SEND], call->sides[SEND].peer);
    ACTIVITY_SET(activity, tags[SEND], call->sides[SEND].tag);
    activity_count(activity, call->function, INSIDE);
}

static ALWAYS_INLINE int message_end(struct activity *activity, const struct mpi_call *call,
                                     int code)
{
    if (!gives_request(call->function)) {
        activity_leave(activity);
    } else if (code == MPI_SUCCESS) {
        struct operation operation =
            message_operation(call, call->function->kind == CALL_SEND ? SEND : RECV);
        message_measure(&operation);
        requests_note((uintptr_t)*call->request, &operation);
    }
    return code;
}

/* ---- A receive that blocks ---- */

struct receive {
    const struct mpi_function *function;
    MPI_Comm comm;
    widest_count count;
    MPI_Datatype type;
    int source, tag;
    MPI_Status *status;
    MPI_Request request;
    int is_done;
};

static ALWAYS_INLINE struct receive receive_of(const struct mpi_call *call)
{
    const struct operand recv = call->sides[RECV];
    return (struct receive){call->function, call->comm,   recv.count,       recv.type, recv.peer,
                            recv.tag,       call->status, MPI_REQUEST_NULL, 0};
}

/* For the progress hook. */
extern HIDDEN struct receive blocked_receive;
COLD void message_tell(void);

/* Polls one that was not quick to its end. */
int message_await(struct receive *receive);

static ALWAYS_INLINE int message_send_part(struct activity *activity, const struct mpi_call *call,
                                           MPI_Request *receive)
{
    const struct operand send = call->sides[SEND];
    message_begin(activity, call);
    const int code = message_end(
        activity, call,
        WIDEST(PMPI_Send)(send.base, send.count, send.type, send.peer, send.tag, call->comm));
    if (UNLIKELY(code != MPI_SUCCESS)) {
        PMPI_Cancel(receive);
        PMPI_Wait(receive, MPI_STATUS_IGNORE);
    }
    return code;
}

/* MPI_Recv and MPI_Sendrecv. */
static ALWAYS_INLINE int message_receive(struct activity *activity, const struct mpi_call *call)
{
    const struct operand recv = call->sides[RECV];
    if (has_trait(call->function, TELLS) && layer.has_progress_hook) {
        blocked_receive = receive_of(call);
        progress_hook_enter(call->function, message_tell);
        return progress_hook_leave(WIDEST(PMPI_Recv)(recv.base, recv.count, recv.type, recv.peer,
                                                     recv.tag, call->comm, call->status));
    }
    struct receive receive = receive_of(call);
    activity_count(activity, call->function, 0);
    int code = WIDEST(PMPI_Irecv)(recv.base, recv.count, recv.type, recv.peer, recv.tag, call->comm,
                                  &receive.request);
    if (code == MPI_SUCCESS && message_has_side(call->function, SEND))
        code = message_send_part(activity, call, &receive.request);
    for (int polls = layer.quick_polls; code == MPI_SUCCESS && !receive.is_done; polls--)
        code = polls > 0 ? PMPI_Test(&receive.request, &receive.is_done, receive.status)
                         : message_await(&receive);
    return code;
}

/* ---- Choosing ---- */

/* Such calls go to MPI as they are, and do not poll. */
static ALWAYS_INLINE bool message_is_rare(const struct mpi_call *call)
{
    /* MPICH fills in the status of a receive from nobody only if that blocks. */
    return has_trait(call->function, MATCHED | READS_RESULT) ||
           (!gives_request(call->function) && message_has_side(call->function, RECV) &&
            call->sides[RECV].peer == MPI_PROC_NULL);
}

static ALWAYS_INLINE bool message_is_awaited(const struct mpi_function *function)
{
    return !gives_request(function) && message_has_side(function, RECV);
}

/* For buffers that MPI can take, in a call that is prepared and not rare. `forward` is an
 * expression that makes the call on MPI. */
#define MESSAGE_RUN(activity, call, forward) \
    (message_is_awaited((call)->function)    \
         ? message_receive(activity, call)   \
         : (message_begin(activity, call), message_end(activity, call, forward)))

static ALWAYS_INLINE bool message_is_on_host(const struct mpi_call *call, enum side side)
{
    return !message_has_side(call->function, side) ||
           host_memory_is_known(side == SEND ? call->sides[SEND].base : call->sides[RECV].base);
}

/* As far as a quick look can tell. It is only for a layer without threads. */
static ALWAYS_INLINE bool message_needs_no_staging(const struct mpi_call *call)
{
    return !staging_may_apply(call->function) ||
           (message_is_on_host(call, SEND) && message_is_on_host(call, RECV) &&
            !staging_has_freed_requests());
}

/* May the call go straight to MESSAGE_RUN, with the first activity? This calls no function, since a
 * ping-pong notices even the saving of registers. */
static ALWAYS_INLINE bool message_is_quick(const struct mpi_call *call)
{
    return !layer.takes_slow_way && !message_is_rare(call) &&
           message_is_prepared(&first_activity, call) && message_needs_no_staging(call);
}

/* For any call. */
int message_run_slowly(const struct mpi_call *call);

int message_probe(const struct mpi_call *call);
