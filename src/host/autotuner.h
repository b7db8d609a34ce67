/* Finds the fastest of a few ways to make a call, by timing each now and then. The ways are
 * numbered from 0. Ranks that note the same costs make the same choices. */
#pragma once

#include <stdbool.h>

enum { TIMED_CALLS = 3 };

/* Start it zeroed. */
struct autotuner {
    unsigned leader;
    unsigned timed;        /* the leader runs first, and then each of its rivals */
    unsigned rest, rested; /* calls between trials */
    unsigned winner;       /* of the trial so far */
    double least_cost;
};

static inline unsigned autotuner_pick(const struct autotuner *autotuner, unsigned ways)
{
    return (autotuner->leader + autotuner->timed / TIMED_CALLS) % ways;
}

/* Is the next call to be timed? If not, this counts it. */
static inline bool autotuner_wants_timing(struct autotuner *autotuner)
{
    const bool is_on = autotuner->rested == autotuner->rest;
    autotuner->rested += !is_on;
    return is_on;
}

void autotuner_note(struct autotuner *autotuner, unsigned ways, double cost);
