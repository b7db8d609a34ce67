/* The calls that the check makes, each with a formula for its result that owes nothing to cohort.
 */
#pragma once

#include "cohort.h"

#include <stdbool.h>

/* One pattern at one size. All counts are in doubles. */
struct trial {
    cohort_group *group;
    int rank, size;
    int round; /* it changes all the data, so that an earlier result never passes */
    double *send, *recv;
    /* A pattern's `prepare` sets the rest, alike on all ranks. */
    size_t block; /* a collective's count, a message's length, or the points of a halo's row */
    size_t send_count, recv_count;
    size_t moved_count; /* what the bandwidth is reckoned from */
    cohort_halo *halo;
};

struct pattern {
    /* Collective. Neither buffer gets longer than `count`, or than the group if that is longer. */
    void (*prepare)(struct trial *trial, size_t count);
    void (*call)(const struct trial *trial, cohort_when when);
    double (*expected)(const struct trial *trial, size_t index); /* in `recv`, after the call */
    bool is_in_place; /* `recv` starts with the rank's values, instead of UNWRITTEN */
    bool is_dense;    /* some rank has a message for every other */
};

extern const struct pattern pattern_allreduce, pattern_broadcast, pattern_reduce,
    pattern_reduce_scatter, pattern_allgather, pattern_alltoall, pattern_gather, pattern_scatter,
    pattern_exchange, pattern_grid_update, pattern_grid_reduce, pattern_mesh_update,
    pattern_mesh_reduce;

/* No rank has this value. */
#define UNWRITTEN (-1.0)

/* What `rank` has at `index` before a call. The values are whole numbers, and small enough that
 * their sum over a million ranks is exact in any order. */
static inline double value_of(const struct trial *trial, int rank, size_t index)
{
    return (double)(index + 1) + 1e6 * trial->round + (double)rank * (double)(index % 1024 + 1);
}

/* The rank that is `step` further round the ring of all ranks, for a step of -1, 0 or 1. */
static inline int rank_at(const struct trial *trial, int step)
{
    return (trial->rank + step + trial->size) % trial->size;
}
