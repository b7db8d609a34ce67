/* Finds the faster of shared memory and MPI by timing a few calls of each now and then. Ranks that
 * note the same costs make the same choices. */
#pragma once

#include <stdbool.h>

enum { TIMED_CALLS = 3 };

/* Start it zeroed. */
struct autotuner {
    bool mpi_leads;
    unsigned timed;        /* the leader runs first, and then its rival */
    unsigned rest, rested; /* calls between trials */
    double best[2];        /* of the leader and the rival */
};

static inline bool autotuner_picks_mpi(const struct autotuner *autotuner)
{
    return autotuner->mpi_leads != (autotuner->timed >= TIMED_CALLS);
}

/* Is the next call to be timed? If not, this counts it. */
static inline bool autotuner_wants_timing(struct autotuner *autotuner)
{
    const bool is_on = autotuner->rested == autotuner->rest;
    autotuner->rested += !is_on;
    return is_on;
}

void autotuner_note(struct autotuner *autotuner, double cost);
