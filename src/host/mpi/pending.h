/* The MPI requests of one call, and what must outlive its start. Reused from call to call.
 *
 * Over TCP, Open MPI completes a large send while its closing packet may still be queued. If the
 * sender then waits for a GPU, outside MPI, and the GPU for the receiver, both wait for ever. So
 * where the waiter `flushes`, an empty trailer follows, which completes only once it is written. */
#pragma once

#include "base/transfers.h"
#include "base/wait.h"

/* MPI 3 counts are ints, and MPIs overflow inside well before INT_MAX bytes. */
#define MPI_PIECE_BYTES ((size_t)1 << 30)

/* Up to this size, a send completes only once all of it is written. */
enum { EAGER_BYTES = 48 << 10 };

/* A larger buffer is given back after the call that needed it. */
enum { MAX_KEPT_BYTES = 64 << 20 };

struct pending {
    struct buffer requests;
    int count, finished;
    MPI_Comm trailer_comm;
    struct buffer spare;     /* where MPI writes when it cannot have the caller's buffer */
    struct transfers unpack; /* where `spare` goes at the end, in order */
    struct buffer ints;      /* counts and offsets */
    struct buffer wide;      /* F16 and BF16 as F32 */
};

/* The next request; `pending_reserve` has made room for it. */
MPI_Request *pending_next(struct pending *pending);
cohort_status pending_reserve(struct pending *pending, size_t more);

/* The requests of one transfer that are yet to finish. */
struct posted {
    int first, count;
};

/* Starts a transfer on host memory, in pieces of at most `piece` bytes. A receive that gets another
 * size fails when it finishes. */
cohort_status pending_post_one(struct pending *pending, const struct transfer *transfer,
                               size_t piece, int tag, MPI_Comm comm, struct posted *posted);

/* These two take one transfer ahead of the rest. Only a receive that nothing matches is cancelled.
 */
cohort_status pending_test_some(struct pending *pending, struct posted *posted,
                                struct waiter *waiter, bool *done);
cohort_status pending_cancel(struct pending *pending, struct posted posted);

/* pending_post_one on each, and their trailers. */
cohort_status pending_post(struct pending *pending, const struct transfers *list, int tag,
                           MPI_Comm comm, const struct waiter *waiter);

/* A trailer to `peer` goes once all earlier requests are done. Nothing waits for one from it. */
cohort_status pending_add_trailer(struct pending *pending, enum side side, int peer, MPI_Comm comm);

/* One for each large transfer, if the waiter flushes. */
static inline cohort_status pending_add_trailer_if_due(struct pending *pending,
                                                       const struct transfer *transfer,
                                                       MPI_Comm comm, const struct waiter *waiter)
{
    return waiter->flushes && transfer->bytes > EAGER_BYTES
               ? pending_add_trailer(pending, transfer->side, transfer->peer, comm)
               : COHORT_OK;
}
cohort_status pending_add_trailers(struct pending *pending, const struct transfers *list,
                                   MPI_Comm comm, const struct waiter *waiter);

/* Sets `waiter->peer` while a transfer is unfinished. Once `*done`, it is ready for reuse. */
cohort_status pending_test(struct pending *pending, struct waiter *waiter, bool *done);
cohort_status pending_wait(struct pending *pending, struct waiter *waiter);

void pending_free(struct pending *pending);
