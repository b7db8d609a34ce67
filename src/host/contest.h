/* Finds the faster of shared memory and MPI by timing a few calls of each now and then. Ranks that
 * note the same costs make the same choices. */
#ifndef HOST_CONTEST_H
#define HOST_CONTEST_H

#include <stdbool.h>

enum { CONTEST_LAPS = 3 };

/* Start it zeroed. */
struct contest {
    bool mpi_leads;
    unsigned lap;          /* the leader runs first, and then its rival */
    unsigned rest, rested; /* calls between contests */
    double best[2];        /* of the leader and the rival */
};

static inline bool contest_picks_mpi(const struct contest *contest)
{
    return contest->mpi_leads != (contest->lap >= CONTEST_LAPS);
}

/* Is the next call to be timed? If not, this counts it. */
static inline bool contest_is_on(struct contest *contest)
{
    const bool is_on = contest->rested == contest->rest;
    contest->rested += !is_on;
    return is_on;
}

void contest_note(struct contest *contest, double cost);

#endif
