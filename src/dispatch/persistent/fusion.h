/* A plan's small reductions and its barriers on host memory, joined. Their inputs are packed side
 * by side, by type and op, and reduced in place: all in one post if they fit, else by an allreduce
 * for each type and op. */
#pragma once

#include "host/run.h"

/* One reduction's part of the packed data. */
struct piece {
    const void *send;
    void *recv; /* NULL on a rank that gets no result */
    char *packed;
    size_t bytes;
    cohort_type half_type; /* if it is packed as F32, for an average; else 0 */
};

/* Starts zeroed. */
struct fusion {
    struct piece *pieces;
    int piece_count;
    char *packed;
    struct call *calls; /* on the packed data; or one barrier, if there is no data */
    int call_count;
    bool is_posted;           /* in place of those calls */
    bool has_averages;        /* which a post only sums, so they must be divided afterwards */
    struct segment *segments; /* one for each of them */
    struct post post;
};

bool fusion_takes(const struct call *call);

/* Local, for calls that it takes. */
cohort_status fusion_make(struct fusion *fusion, const struct host *host,
                          const struct call *const *calls, int count);
void fusion_free(struct fusion *fusion);

/* Before the start of its calls or its post, and after their end. */
void fusion_pack(const struct fusion *fusion);
void fusion_unpack(const struct fusion *fusion, int size);
