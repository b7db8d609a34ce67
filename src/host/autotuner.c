#include "host/autotuner.h"

/* A new leader may owe its win to noise, so it is challenged soon. */
enum { SHORTEST_REST = 16, LONGEST_REST = 1024 };

void autotuner_note(struct autotuner *autotuner, double cost)
{
    /* Calls that overlap may all have been timed for the last place in a trial. */
    if (autotuner->rested != autotuner->rest)
        return;
    double *best = &autotuner->best[autotuner->timed / TIMED_CALLS];
    if (autotuner->timed % TIMED_CALLS == 0 || cost < *best)
        *best = cost;
    if (++autotuner->timed < 2 * TIMED_CALLS)
        return;
    const bool rival_wins = autotuner->best[1] < autotuner->best[0];
    const unsigned rest = rival_wins || !autotuner->rest ? SHORTEST_REST : 4 * autotuner->rest;
    *autotuner = (struct autotuner){.mpi_leads = autotuner->mpi_leads != rival_wins,
                                    .rest = rest < LONGEST_REST ? rest : LONGEST_REST};
}
