/* How requests complete, fail, restart, and are cancelled or freed. */
#include "pmpi/replay.h"

enum { COUNT = 6, MAX_REQUESTS = 8 };

enum completer {
    WAIT,
    TEST,
    GET_STATUS,
    WAITALL,
    TESTALL,
    WAITANY,
    TESTANY,
    WAITSOME,
    TESTSOME,
    COMPLETERS
};

struct batch {
    int count;
    MPI_Request requests[MAX_REQUESTS];
    MPI_Status statuses[MAX_REQUESTS]; /* by request, in whatever order they complete */
    int completions[MAX_REQUESTS];
    int error;
    bool ignores_statuses;
};

static MPI_Request *add(struct batch *batch)
{
    batch->requests[batch->count] = MPI_REQUEST_NULL;
    return &batch->requests[batch->count++];
}

/* One call. It reports `*done` requests by their `indices`, or MPI_UNDEFINED if none is active. */
static int attempt(enum completer how, struct batch *batch, int *indices, MPI_Status *statuses,
                   int *done)
{
    MPI_Request *all = batch->requests;
    MPI_Status *status = batch->ignores_statuses ? MPI_STATUS_IGNORE : statuses;
    statuses = batch->ignores_statuses ? MPI_STATUSES_IGNORE : statuses;
    *done = 1;
    switch (how) {
    case WAIT:
        return PICK(Wait)(&all[*indices], status);
    case TEST:
        return PICK(Test)(&all[*indices], done, status);
    case GET_STATUS:
        return PICK(Request_get_status)(all[*indices], done, status);
    case WAITALL:
        return PICK(Waitall)(batch->count, all, statuses);
    case TESTALL:
        return PICK(Testall)(batch->count, all, done, statuses);
    case WAITANY:
        return PICK(Waitany)(batch->count, all, indices, status);
    case TESTANY:
        return PICK(Testany)(batch->count, all, indices, done, status);
    case WAITSOME:
        return PICK(Waitsome)(batch->count, all, done, indices, statuses);
    default:
        return PICK(Testsome)(batch->count, all, done, indices, statuses);
    }
}

/* Completes the whole batch, and notes the buffers as soon as it has. */
static void complete(enum completer how, struct batch *batch)
{
    memset(batch->completions, 0, sizeof batch->completions);
    for (int reported = 0; reported < batch->count;) {
        int indices[MAX_REQUESTS];
        MPI_Status statuses[MAX_REQUESTS] = {0};
        int done = 0;
        for (int i = 0; i < MAX_REQUESTS; i++)
            indices[i] = reported + i;
        const int code = attempt(how, batch, indices, statuses, &done);
        batch->error = code == MPI_SUCCESS ? batch->error : class_of(code);
        if (done == MPI_UNDEFINED || (done && indices[0] == MPI_UNDEFINED))
            break;
        if (done && (how == WAITALL || how == TESTALL))
            done = batch->count;
        for (int i = 0; i < done; i++, reported++) {
            batch->statuses[indices[i]] = statuses[i];
            batch->completions[indices[i]]++;
        }
    }
    NOTE(batch->error);
    if (batch->error == MPI_SUCCESS)
        NOTE_BUFFERS();
    for (int i = 0; i < batch->count; i++) {
        NOTE(batch->completions[i]);
        NOTE(batch->requests[i] == MPI_REQUEST_NULL);
    }
    if (how == GET_STATUS) {
        refill(); /* the data must not be delivered a second time */
        CALL(Waitall, batch->count, batch->requests, MPI_STATUSES_IGNORE);
    }
}

static void free_all(struct batch *batch)
{
    for (int i = 0; i < batch->count; i++)
        if (batch->requests[i] != MPI_REQUEST_NULL)
            CALL(Request_free, &batch->requests[i]);
}

REPLAY(every_wait_and_test_completes_a_mix_of_requests, 2 * COMPLETERS)
{
    struct batch batch = {.ignores_statuses = variant >= COMPLETERS};
    add(&batch);
    CALL(Irecv, ints(COUNT), COUNT, MPI_INT, PREVIOUS, 1, WORLD, add(&batch));
    CALL(Recv_init, ints(COUNT), COUNT, MPI_INT, PREVIOUS, 0, WORLD, add(&batch)); /* inactive */
    CALL(Irecv, host_ints(COUNT), COUNT, MPI_INT, MPI_ANY_SOURCE, 2, WORLD, add(&batch));
    CALL(Recv_init, ints(COUNT + 1), 1, strided(2, 3), PREVIOUS, 3, WORLD, add(&batch));
    CALL(Start, &batch.requests[batch.count - 1]);
    const int receives = batch.count;
    for (int tag = 3; tag > 0; tag--)
        CALL(Isend, tag == 1 ? host_ints(COUNT) : ints(COUNT), tag + 1, MPI_INT, NEXT, tag, WORLD,
             add(&batch));
    complete(variant % COMPLETERS, &batch);
    for (int i = 0; i < receives && !batch.ignores_statuses; i++)
        if (batch.completions[i])
            NOTE_STATUS(&batch.statuses[i], MPI_INT);
    free_all(&batch);
}

REPLAY(tests_leave_a_pending_receive_and_its_batch_alone, 1)
{
    struct batch batch = {0};
    CALL(Irecv, ints(COUNT), COUNT, MPI_INT, PREVIOUS, 0, WORLD, add(&batch));
    for (enum completer how = TEST; how < COMPLETERS; how++) {
        int done = 0;
        if (how != WAITALL && how != WAITANY && how != WAITSOME)
            NOTE(attempt(how, &batch, &(int){0}, batch.statuses, &done));
        NOTE(done);
    }
    CALL(Irecv, ints(COUNT), COUNT, MPI_INT, PREVIOUS, 1, WORLD, add(&batch));
    CALL(Ssend, ints(COUNT), COUNT, MPI_INT, NEXT, 1, WORLD);
    int done = 0;
    CALL(Testall, batch.count, batch.requests, &done, batch.statuses);
    NOTE(done || batch.requests[1] == MPI_REQUEST_NULL);
    CALL(Barrier, WORLD);
    CALL(Send, ints(COUNT), COUNT, MPI_INT, NEXT, 0, WORLD);
    complete(WAITALL, &batch);
}

#if MPI_VERSION * 10 + MPI_SUBVERSION >= 41
REPLAY(asking_about_several_requests_delivers_their_data_once, 3)
{
    struct batch batch = {0};
    CALL(Irecv, ints(COUNT), COUNT, MPI_INT, PREVIOUS, 0, WORLD, add(&batch));
    CALL(Barrier, WORLD);
    CALL(Send, ints(COUNT), COUNT, MPI_INT, NEXT, 0, WORLD);
    for (int done = 0, index = 0; !done;) {
        if (variant == 0)
            PICK(Request_get_status_all)(1, batch.requests, &done, batch.statuses);
        else if (variant == 1)
            PICK(Request_get_status_any)(1, batch.requests, &index, &done, batch.statuses);
        else
            PICK(Request_get_status_some)(1, batch.requests, &done, &index, batch.statuses);
    }
    NOTE_STATUS(batch.statuses, MPI_INT);
    NOTE_BUFFERS();
    refill();
    complete(WAIT, &batch);
}
#endif

REPLAY(persistent_requests_carry_new_data_at_each_start, COMPLETERS)
{
    struct batch batch = {0};
    CALL(Recv_init, ints(COUNT + 1), 1, strided(2, 3), PREVIOUS, 0, WORLD, add(&batch));
    CALL(Recv_init, host_ints(COUNT), COUNT, MPI_INT, PREVIOUS, 1, WORLD, add(&batch));
    CALL(Send_init, ints(COUNT), COUNT - 1, MPI_INT, NEXT, 0, WORLD, add(&batch));
    CALL(Ssend_init, ints(COUNT + 2), 1, strided(3, 2), NEXT, 1, WORLD, add(&batch));
    for (int round = 0; round < 3; round++) {
        refill();
        if (round != 1)
            CALL(Startall, batch.count, batch.requests);
        for (int i = 0; round == 1 && i < batch.count; i++)
            CALL(Start, &batch.requests[i]);
        complete((enum completer)variant, &batch);
        NOTE_STATUS(&batch.statuses[0], MPI_INT);
    }
    refill();
    complete((enum completer)variant, &batch); /* inactive now, they deliver nothing */
    free_all(&batch);
}

static void handle_errors(MPI_Errhandler handler)
{
    MPI_Comm_set_errhandler(WORLD, handler);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
}

/* The message that is too long comes last, so that no other is pending when it fails. */
REPLAY(a_truncated_request_fails_as_in_mpi_and_spares_the_others, COMPLETERS)
{
    if (variant == GET_STATUS) /* MPI does not say which call then reports the error */
        return;
    struct batch batch = {0};
    int *tight = ints(COUNT);
    handle_errors(MPI_ERRORS_RETURN);
    CALL(Irecv, ints(COUNT), COUNT, MPI_INT, PREVIOUS, 0, WORLD, add(&batch));
    CALL(Irecv, tight, 2, MPI_INT, PREVIOUS, 1, WORLD, add(&batch));
    for (int tag = 0; tag < 2; tag++)
        CALL(Send, ints(COUNT), COUNT, MPI_INT, NEXT, tag, WORLD);
    /* With threads, Open MPI 4.1's own Waitall hangs on a request that has already failed. */
    const bool may_hang = variant == WAITALL && PICK(Waitall) == PMPI_Waitall;
    complete(may_hang ? TESTALL : (enum completer)variant, &batch);
    for (int i = 0; i < batch.count && (variant == WAITALL || variant == TESTALL); i++)
        NOTE(class_of(batch.statuses[i].MPI_ERROR));
    forget(tight, 2 * sizeof(int));
    handle_errors(MPI_ERRORS_ARE_FATAL);
}

/* The first receive can only complete once the wait has returned. */
CASE(waitall_reports_a_failure_while_another_request_is_pending)
{
    int *data = memories[0]->allocate(2 * COUNT * sizeof(int));
    const int message[COUNT] = {0};
    MPI_Request requests[] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    MPI_Status statuses[COUNT_OF(requests)] = {0};
    handle_errors(MPI_ERRORS_RETURN);
    MPI_Irecv(data, COUNT, MPI_INT, PREVIOUS, 0, WORLD, &requests[0]);
    MPI_Irecv(data + COUNT, 2, MPI_INT, PREVIOUS, 1, WORLD, &requests[1]);
    MPI_Send(message, COUNT, MPI_INT, NEXT, 1, WORLD);
    CU_ASSERT_EQUAL(class_of(MPI_Waitall(3, requests, statuses)), MPI_ERR_IN_STATUS);
    CU_ASSERT_EQUAL(class_of(statuses[0].MPI_ERROR), MPI_ERR_PENDING);
    CU_ASSERT_EQUAL(class_of(statuses[1].MPI_ERROR), MPI_ERR_TRUNCATE);
    CU_ASSERT_EQUAL(statuses[2].MPI_ERROR, MPI_SUCCESS);
    MPI_Barrier(WORLD);
    MPI_Send(message, COUNT, MPI_INT, NEXT, 0, WORLD);
    CU_ASSERT_EQUAL(MPI_Wait(&requests[0], MPI_STATUS_IGNORE), MPI_SUCCESS);
    handle_errors(MPI_ERRORS_ARE_FATAL);
    memories[0]->release(data);
}

REPLAY(blocking_calls_fail_as_in_mpi, 1)
{
    int *tight = ints(COUNT);
    MPI_Status status;
    handle_errors(MPI_ERRORS_RETURN);
    CALL(Send, ints(COUNT), COUNT, MPI_INT, NEXT, 0, WORLD);
    CALL(Recv, tight, 2, MPI_INT, PREVIOUS, 0, WORLD, &status);
    NOTE(status.MPI_SOURCE);
    CALL(Sendrecv, ints(COUNT), COUNT, MPI_INT, NEXT, 0, tight, 2, MPI_INT, PREVIOUS, 0, WORLD,
         &status);
    forget(tight, 2 * sizeof(int));
    CALL(Send, tight, -1, MPI_INT, NEXT, 0, WORLD);
    CALL(Send, tight, 1, MPI_DATATYPE_NULL, NEXT, 0, WORLD);
    CALL(Recv, tight, 1, MPI_INT, world_size, 0, WORLD, &status);
    CALL(Isend, tight, 1, MPI_INT, NEXT, -7, WORLD, &(MPI_Request){MPI_REQUEST_NULL});
    handle_errors(MPI_ERRORS_ARE_FATAL);
}

REPLAY(a_cancelled_receive_writes_nothing_and_may_start_again, COMPLETERS)
{
    struct batch batch = {0};
    CALL(Irecv, ints(COUNT), COUNT, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, add(&batch));
    CALL(Recv_init, ints(COUNT), COUNT, MPI_INT, PREVIOUS, 0, WORLD, add(&batch));
    CALL(Start, &batch.requests[1]);
    for (int i = 0; i < batch.count; i++)
        CALL(Cancel, &batch.requests[i]);
    complete((enum completer)variant, &batch);
    for (int i = 0; i < batch.count; i++) {
        int is_cancelled = 0;
        CALL(Test_cancelled, &batch.statuses[i], &is_cancelled);
        NOTE(is_cancelled);
    }
    CALL(Barrier, WORLD);
    CALL(Start, &batch.requests[1]);
    CALL(Send, ints(COUNT), COUNT, MPI_INT, NEXT, 0, WORLD);
    complete((enum completer)variant, &batch);
    free_all(&batch);
}

REPLAY(a_freed_send_still_arrives, 2)
{
    enum { NOT_EAGER = 20000 };
    struct batch batch = {0};
    for (int tag = 0; tag < 2; tag++) {
        NOTE((variant ? PICK(Send_init) : PICK(Isend))(ints(NOT_EAGER), NOT_EAGER, MPI_INT, NEXT,
                                                       tag, WORLD, add(&batch)));
        if (variant)
            CALL(Start, &batch.requests[tag]);
        free_all(&batch);
    }
    CALL(Barrier, WORLD);
    for (int tag = 0; tag < 2; tag++)
        CALL(Recv, ints(NOT_EAGER), NOT_EAGER, MPI_INT, PREVIOUS, tag, WORLD, MPI_STATUS_IGNORE);
}

REPLAY(disconnecting_completes_a_freed_request, 1)
{
    enum { NOT_EAGER = 300000 };
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Request request = MPI_REQUEST_NULL;
    CALL(Comm_dup, WORLD, &comm);
    CALL(Isend, ints(NOT_EAGER), NOT_EAGER, MPI_INT, NEXT, 0, comm, &request);
    CALL(Request_free, &request);
    CALL(Recv, ints(NOT_EAGER), NOT_EAGER, MPI_INT, PREVIOUS, 0, comm, MPI_STATUS_IGNORE);
    CALL(Comm_disconnect, &comm);
    CALL(Barrier, WORLD);
}

/* A later message from the same peer tells the program that the data has come. */
REPLAY(a_freed_receive_still_delivers, 2)
{
    struct batch batch = {0};
    NOTE((variant ? PICK(Recv_init) : PICK(Irecv))(ints(COUNT), COUNT, MPI_INT, PREVIOUS, 0, WORLD,
                                                   add(&batch)));
    if (variant)
        CALL(Start, batch.requests);
    free_all(&batch);
    CALL(Barrier, WORLD);
    CALL(Ssend, ints(COUNT), COUNT - 1, MPI_INT, NEXT, 0, WORLD);
    CALL(Sendrecv_replace, host_ints(1), 1, MPI_INT, NEXT, 0, PREVIOUS, 0, WORLD,
         MPI_STATUS_IGNORE);
}

/* The receiver is late, so each message is still on its way at the next start. */
REPLAY(a_persistent_buffered_send_carries_new_data_while_the_last_is_under_way, 1)
{
    enum { NOT_EAGER = 20000, ROUNDS = 3 };
    static char room[ROUNDS * (NOT_EAGER * sizeof(int) + MPI_BSEND_OVERHEAD)];
    struct batch batch = {0};
    CALL(Buffer_attach, room, sizeof room);
    CALL(Bsend_init, ints(NOT_EAGER), NOT_EAGER, MPI_INT, NEXT, 0, WORLD, add(&batch));
    for (int round = 0; round < ROUNDS; round++) {
        refill();
        CALL(Start, batch.requests);
        CALL(Wait, batch.requests, MPI_STATUS_IGNORE);
    }
    CALL(Barrier, WORLD);
    for (int round = 0; round < ROUNDS; round++)
        CALL(Recv, ints(NOT_EAGER), NOT_EAGER, MPI_INT, PREVIOUS, 0, WORLD, MPI_STATUS_IGNORE);
    free_all(&batch);
    CALL(Buffer_detach, &(void *){NULL}, &(int){0});
}

/* Open MPI frees the request, and gives its handle to the next. */
CASE(a_truncated_persistent_receive_fails_in_every_wait)
{
    static const enum completer waits[] = {WAIT, WAITALL, WAITANY, WAITSOME};
    int *tight = memories[0]->allocate(COUNT * sizeof(int));
    handle_errors(MPI_ERRORS_RETURN);
    for (size_t i = 0; i < COUNT_OF(waits); i++) {
        struct batch batch = {.ignores_statuses = true};
        MPI_Recv_init(tight, 2, MPI_INT, PREVIOUS, 0, WORLD, add(&batch));
        MPI_Start(batch.requests);
        MPI_Send((int[COUNT]){0}, COUNT, MPI_INT, NEXT, 0, WORLD);
        CU_ASSERT_NOT_EQUAL(attempt(waits[i], &batch, &(int){0}, NULL, &(int){0}), MPI_SUCCESS);
        if (batch.requests[0] != MPI_REQUEST_NULL)
            MPI_Request_free(batch.requests);
    }
    handle_errors(MPI_ERRORS_ARE_FATAL);
    memories[0]->release(tight);
}
