/* Times one job through cohort and through its peer, by the same code and in turns. */
#pragma once

#include "collectives.h"
#include "with_nccl.h"

/* The peer is plain MPI or NCCL, or for a plan just one of its calls. A halo's peer packs by hand,
 * and has a rival in MPI's datatypes. */
enum side { SIDE_COHORT, SIDE_PEER, SIDE_DATATYPES, SIDE_COUNT };

struct measurement {
    double
        seconds[SIDE_COUNT]; /* for one call; NAN if there is no such side, or on the simulator */
    uint64_t wrong[SIDE_COUNT]; /* elements, over all calls and ranks */
    const char *route;
};

/* Runs `rounds` rounds, or fewer, but at least one, if they take longer than `seconds`.
 * `gpu` is NULL for host buffers. Collective. */
struct measurement measure(struct job *job, const struct gpu_runtime *gpu, size_t rounds,
                           double seconds);
