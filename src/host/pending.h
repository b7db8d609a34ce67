/* The MPI requests of one call, and what must outlive its start. Reused from call to call. */
#ifndef HOST_PENDING_H
#define HOST_PENDING_H

#include "base/transfers.h"
#include "base/wait.h"

/* MPI 3 counts are ints, and MPIs overflow inside well before INT_MAX bytes. */
#define MPI_PIECE_BYTES ((size_t)1 << 30)

struct pending {
    struct buffer requests;
    int count, finished;
    struct buffer spare;     /* where MPI writes when it cannot have the caller's buffer */
    struct transfers unpack; /* where `spare` goes at the end, in order */
    struct buffer ints;      /* counts and offsets */
};

/* The next request; `pending_reserve` has made room for it. */
MPI_Request *pending_next(struct pending *pending);
cohort_status pending_reserve(struct pending *pending, size_t more);

/* Starts transfers on host memory. A receive that gets another size fails when it finishes. */
cohort_status pending_post(struct pending *pending, const struct transfers *list, int tag,
                           MPI_Comm comm);

/* Sets `waiter->peer` while a transfer is unfinished. Once `*done`, it is ready for reuse. */
cohort_status pending_test(struct pending *pending, struct waiter *waiter, bool *done);
cohort_status pending_wait(struct pending *pending, struct waiter *waiter);

void pending_free(struct pending *pending);

#endif
