/* Shared memory that a rank takes by itself, when it turns out to need some.
 *
 * It lies past the end of a window, whose sparse file all ranks of the node keep open. Each rank
 * numbers its own regions there. A region costs only the pages that have been reserved in it. */
#pragma once

#include "base/window.h"

#include <stdatomic.h>

enum {
    REGION_BYTES = 8 << 20,
    MAX_RESERVED_BYTES = 32 << 20 /* by one rank */
};

/* Any thread may use it. */
struct pool {
    const struct window *window; /* opened with `keeps_file` */
    int rank, mpi_ranks;         /* on the node */
    /* Relaxed would do: they are only counts. */
    _Atomic uint64_t regions;
    _Atomic size_t reserved;
};

/* A region that no rank has had before. It is never 0. */
uint64_t pool_new_region(struct pool *pool);

/* Makes bytes of this rank's region usable, as zeros. False if they cannot be spared. */
bool pool_reserve(struct pool *pool, uint64_t region, size_t offset, size_t bytes);

/* For the rank that has reserved them, once it writes to them no more. */
void pool_unreserve(struct pool *pool, size_t bytes);

/* The first bytes of any rank's region; NULL if that fails. munmap ends the mapping. */
void *pool_map(const struct pool *pool, uint64_t region, size_t bytes);

/* For the last rank that has used the region: gives its pages back. */
void pool_discard(const struct pool *pool, uint64_t region);
