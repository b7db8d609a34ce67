#include "host/mpi/pending.h"

#include <string.h>

struct request {
    MPI_Request handle;
    int peer;     /* -1 in a collective */
    int expected; /* bytes, for a receive; else 0 */
    bool is_unsent_trailer;
};

static struct request *requests_of(const struct pending *pending)
{
    return pending->requests.data;
}

cohort_status pending_reserve(struct pending *pending, size_t more)
{
    return buffer_reserve(&pending->requests,
                          ((size_t)pending->count + more) * sizeof(struct request));
}

MPI_Request *pending_next(struct pending *pending)
{
    struct request *request = &requests_of(pending)[pending->count++];
    *request = (struct request){.handle = MPI_REQUEST_NULL, .peer = -1};
    return &request->handle;
}

cohort_status pending_add_trailer(struct pending *pending, enum side side, int peer, MPI_Comm comm)
{
    if (side == RECV) {
        MPI_Request request = MPI_REQUEST_NULL;
        TRY_MPI(MPI_Irecv, NULL, 0, MPI_BYTE, peer, TAG_TRAILER, comm, &request);
        return CALL_MPI(MPI_Request_free, &request);
    }
    TRY(pending_reserve(pending, 1));
    requests_of(pending)[pending->count++] =
        (struct request){.handle = MPI_REQUEST_NULL, .peer = peer, .is_unsent_trailer = true};
    pending->trailer_comm = comm;
    return COHORT_OK;
}

cohort_status pending_add_trailers(struct pending *pending, const struct transfers *list,
                                   MPI_Comm comm, const struct waiter *waiter)
{
    for (int i = 0; waiter->flushes && i < list->count; i++)
        TRY(pending_add_trailer_if_due(pending, &list->items[i], comm, waiter));
    return COHORT_OK;
}

cohort_status pending_post_one(struct pending *pending, const struct transfer *transfer,
                               size_t piece, int tag, MPI_Comm comm, struct posted *posted)
{
    *posted = (struct posted){pending->count, 0};
    for (size_t offset = 0; offset < transfer->bytes; offset += piece, posted->count++) {
        const int bytes = (int)min_size(piece, transfer->bytes - offset);
        char *data = transfer->data + offset;
        TRY(pending_reserve(pending, 1));
        struct request *request = &requests_of(pending)[pending->count++];
        *request = (struct request){.handle = MPI_REQUEST_NULL,
                                    .peer = transfer->peer,
                                    .expected = transfer->side == RECV ? bytes : 0};
        if (transfer->side == RECV)
            TRY_MPI(MPI_Irecv, data, bytes, MPI_BYTE, transfer->peer, tag, comm, &request->handle);
        else
            TRY_MPI(MPI_Isend, data, bytes, MPI_BYTE, transfer->peer, tag, comm, &request->handle);
    }
    return COHORT_OK;
}

cohort_status pending_post(struct pending *pending, const struct transfers *list, int tag,
                           MPI_Comm comm, const struct waiter *waiter)
{
    struct posted posted;
    for (int i = 0; i < list->count; i++)
        TRY(pending_post_one(pending, &list->items[i], MPI_PIECE_BYTES, tag, comm, &posted));
    return pending_add_trailers(pending, list, comm, waiter);
}

cohort_status pending_cancel(struct pending *pending, struct posted posted)
{
    for (int i = posted.first; i < posted.first + posted.count; i++) {
        TRY_MPI(MPI_Cancel, &requests_of(pending)[i].handle);
        TRY_MPI(MPI_Wait, &requests_of(pending)[i].handle, MPI_STATUS_IGNORE);
    }
    return COHORT_OK;
}

static cohort_status test_request(struct request *request, int *done)
{
    if ((*done = request->handle == MPI_REQUEST_NULL))
        return COHORT_OK;
    MPI_Status status;
    const int code = PMPI_Test(&request->handle, done, &status);
    int error_class = MPI_SUCCESS;
    if (code != MPI_SUCCESS)
        PMPI_Error_class(code, &error_class);
    if (error_class == MPI_ERR_TRUNCATE && request->expected)
        return fail_for_excess(request->peer, (size_t)request->expected);
    TRY(status_of_mpi(code, "MPI_Test"));

    int bytes = request->expected;
    if (*done && request->expected)
        PMPI_Get_count(&status, MPI_BYTE, &bytes);
    if (bytes != request->expected)
        return fail_for_size(request->peer, (size_t)bytes, (size_t)request->expected);
    return COHORT_OK;
}

cohort_status pending_test_some(struct pending *pending, struct posted *posted,
                                struct waiter *waiter, bool *done)
{
    for (; posted->count > 0; posted->first++, posted->count--) {
        int finished = 0;
        *done = false;
        TRY(test_request(&requests_of(pending)[posted->first], &finished));
        waiter->has_polled_mpi = !finished;
        if (!finished)
            return COHORT_OK;
        waiter_note_progress(waiter);
    }
    *done = true;
    return COHORT_OK;
}

static void finish(struct pending *pending)
{
    const char *from = pending->spare.data;
    for (int i = 0; i < pending->unpack.count; i++) {
        const struct transfer *to = &pending->unpack.items[i];
        memcpy(to->data, from, to->bytes);
        from += to->bytes;
    }
    pending->unpack.count = 0;
    buffer_trim(&pending->spare, MAX_KEPT_BYTES);
    buffer_trim(&pending->ints, KEPT_ENTRIES * sizeof(int));
    buffer_trim(&pending->requests, KEPT_ENTRIES * sizeof(struct request));
}

cohort_status pending_test(struct pending *pending, struct waiter *waiter, bool *done)
{
    *done = false;
    for (; pending->finished < pending->count; pending->finished++) {
        struct request *request = &requests_of(pending)[pending->finished];
        int finished = 0;
        waiter->peer = request->peer;
        if (request->is_unsent_trailer)
            TRY_MPI(MPI_Isend, NULL, 0, MPI_BYTE, request->peer, TAG_TRAILER, pending->trailer_comm,
                    &request->handle);
        request->is_unsent_trailer = false;
        TRY(test_request(request, &finished));
        waiter->has_polled_mpi = !finished;
        if (!finished)
            return COHORT_OK;
        waiter_note_progress(waiter);
    }
    waiter->peer = -1;
    finish(pending);
    pending->count = pending->finished = 0;
    *done = true;
    return COHORT_OK;
}

cohort_status pending_wait(struct pending *pending, struct waiter *waiter)
{
    for (struct wait wait = {0};;) {
        bool done = false;
        TRY(pending_test(pending, waiter, &done));
        if (done)
            return COHORT_OK;
        TRY(waiter_pause_in_mpi(waiter, &wait));
    }
}

void pending_free(struct pending *pending)
{
    /* After a failure MPI may still use these, and a collective cannot be cancelled. */
    if (pending->finished == pending->count) {
        buffer_free(&pending->spare);
        buffer_free(&pending->ints);
        buffer_free(&pending->wide);
    }
    for (int i = pending->finished; i < pending->count; i++) {
        struct request *request = &requests_of(pending)[i];
        if (request->peer < 0 || request->handle == MPI_REQUEST_NULL)
            continue;
        if (request->expected)
            PMPI_Cancel(&request->handle);
        PMPI_Request_free(&request->handle);
    }
    buffer_free(&pending->requests);
    transfers_trim(&pending->unpack, 0);
    *pending = (struct pending){0};
}
