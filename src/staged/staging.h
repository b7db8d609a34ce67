/* The staged route: device data passes in pieces through pinned memory and a host route, so MPI
 * never sees a device pointer. One piece is copied while another travels. */
#pragma once

#include "device/device.h"
#include "host/host.h"

/* Each side has two bounce buffers. A call that shares them among so many ranks that its pieces
 * would be under the least size gets larger ones, which are not pinned. */
enum { BOUNCE_BYTES = 1 << 20, LEAST_PIECE_BYTES = 1 << 10 };

struct staging {
    struct host *host;
    struct waiter *waiter;
    MPI_Comm comm;         /* for transfers */
    struct device *device; /* NULL on a rank without a GPU, which still takes part */
    char *usual, *larger;  /* the bounce buffers; the second only during a call that needs them */
    size_t bounce_bytes;
    struct buffer lanes;
};

/* Starts from a zeroed struct. Call it again to give the route a GPU; `ordinal` is -1 for none. */
cohort_status staging_open(struct staging *staging, int ordinal, struct host *host, MPI_Comm comm,
                           struct waiter *waiter);
void staging_close(struct staging *staging, bool has_failed);

/* ---- Calls. `kinds` tells where each side's buffer lies. ---- */

/* Comes before any other copy, and orders those after the caller's own work on the GPU. */
cohort_status staging_follow(struct staging *staging, cohort_when when,
                             const enum memory_kind kinds[2]);

/* A collective with even blocks. */
cohort_status staging_run(struct staging *staging, const struct call *call,
                          const enum memory_kind kinds[2]);

/* `tag` keeps messages apart from the blocks of collectives. It reorders the list. */
cohort_status staging_transfer(struct staging *staging, struct transfers *list,
                               const enum memory_kind kinds[2], int tag);

/* ---- Their parts ---- */

/* Makes each bounce buffer hold `bytes`, until staging_release. */
cohort_status staging_reserve(struct staging *staging, size_t bytes,
                              const enum memory_kind kinds[2]);
void staging_release(struct staging *staging);

static inline char *staging_buffer(const struct staging *staging, enum side side, size_t parity)
{
    return (staging->larger ? staging->larger : staging->usual) +
           (2 * (size_t)side + parity % 2) * staging->bounce_bytes;
}

/* A copy to or from a buffer of the given kind. It is done once a later mark has been awaited. */
cohort_status staging_copy(struct staging *staging, void *to, const void *from, size_t bytes,
                           enum memory_kind kind);
cohort_status staging_mark(struct staging *staging, enum side side, size_t parity,
                           enum memory_kind kind);
cohort_status staging_await(struct staging *staging, enum side side, size_t parity,
                            enum memory_kind kind);

/* Waits for all that has been asked of the GPU so far, if `kind` is IN_DEVICE. */
cohort_status staging_flush(struct staging *staging, enum memory_kind kind);
