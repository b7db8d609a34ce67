#include "host/autotuner.h"

/* A new leader may owe its win to noise, so it is challenged soon. */
enum { SHORTEST_REST = 16, LONGEST_REST = 1024 };

void autotuner_note(struct autotuner *autotuner, unsigned ways, double cost)
{
    /* Calls that overlap may all have been timed for the last place in a trial. */
    if (autotuner->rested != autotuner->rest)
        return;
    if (autotuner->timed == 0 || cost < autotuner->least_cost) {
        autotuner->winner = autotuner_pick(autotuner, ways);
        autotuner->least_cost = cost;
    }
    if (++autotuner->timed < ways * TIMED_CALLS)
        return;
    const bool is_new = autotuner->winner != autotuner->leader || !autotuner->rest;
    const unsigned rest = is_new ? SHORTEST_REST : 4 * autotuner->rest;
    *autotuner = (struct autotuner){.leader = autotuner->winner,
                                    .rest = rest < LONGEST_REST ? rest : LONGEST_REST};
}
