/* The staged route: device data passes in pieces through pinned memory and a host route, so MPI
 * never sees a device pointer. One piece is copied while another travels. */
#pragma once

#include "device/device.h"
#include "host/host.h"

/* Each side has two bounce buffers. A call that shares them among so many ranks that its pieces
 * would be under the least size gets larger ones, which are not pinned. */
enum { BOUNCE_BYTES = 1 << 20, LEAST_PIECE_BYTES = 1 << 10 };

/* A message may meet a deferred receive, which posts all of its pieces ahead, so both ends must
 * know their size. A bounce buffer holds one for each face of a box, with room for its edges. */
enum { MESSAGE_PIECE_BYTES = BOUNCE_BYTES / 8, PIECE_HEADER_BYTES = 16 };

struct staged_call;

struct staging {
    struct host *host;
    struct waiter *waiter;
    MPI_Comm comm;         /* for transfers */
    struct device *device; /* NULL on a rank without a GPU, which still takes part */
    char *usual, *larger;  /* the bounce buffers; the second only during a call that needs them */
    size_t bounce_bytes;
    struct buffer lanes;
    struct buffer carrier; /* not a bounce buffer, which cudaDeviceReset would take away */
    struct staged_call *calls, *spare_calls; /* deferred ones */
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

/* If it does, staging_run makes just the one host call that a rank with host buffers would. */
static ALWAYS_INLINE bool staging_takes_one_piece(const struct call *call, int size)
{
    const size_t sharers = (size_t)(shape_of(call)->has_block_per_rank ? size : 1);
    return call->count * type_size(call->type) * sharers <=
           BOUNCE_BYTES / 2; /* a piece is rounded */
}

/* A collective with uneven blocks, as a call on host memory alone. Its caller runs that between the
 * load and the store, and frees it even if the load has failed. */
struct copied_call {
    struct call call;
    struct uneven uneven;
    char *sides[2]; /* NULL for one that is not on the device */
    size_t *offsets[2];
};
cohort_status staging_load_copy(struct staging *staging, const struct call *call,
                                const enum memory_kind kinds[2], struct copied_call *copy);
cohort_status staging_store_copy(struct staging *staging, const struct call *call,
                                 const struct copied_call *copy);
void staging_free_copy(struct copied_call *copy);

/* `tag` keeps messages apart from the blocks of collectives. It reorders the list. */
cohort_status staging_transfer(struct staging *staging, struct transfers *list,
                               const enum memory_kind kinds[2], int tag);

/* The same two for a deferred call, which goes through a host copy of all its data. They wait for
 * the legacy default stream if they send anything, but for no peer. */
cohort_status staging_start(struct staging *staging, const struct call *call,
                            const enum memory_kind kinds[2], struct staged_call **started);
cohort_status staging_start_transfers(struct staging *staging, const struct transfers *list,
                                      const enum memory_kind kinds[2], int tag,
                                      struct staged_call **started);

/* It waits only for its own copies. One that is done goes back to the route, which frees all. */
cohort_status staging_test(struct staged_call *staged, bool *done);

/* ---- Their parts ---- */

void staging_free_calls(struct staging *staging);

/* The blocks on one side of a collective that this rank has to copy. */
int staging_block_count(const struct staging *staging, const struct call *call, enum side side);

/* Each piece of a transfer starts with the size of the whole, for the receiver to check. */
void piece_write_header(char *piece, const struct transfer *transfer);
cohort_status piece_check_header(const char *piece, const struct transfer *transfer);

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

/* Between the caller's buffer on that side and host memory that is not pinned. Done on return. */
cohort_status staging_copy_now(struct staging *staging, enum side side, char *to, const char *from,
                               size_t bytes, enum memory_kind kind);

/* Waits for all that has been asked of the GPU so far, if `kind` is IN_DEVICE. */
cohort_status staging_flush(struct staging *staging, enum memory_kind kind);
