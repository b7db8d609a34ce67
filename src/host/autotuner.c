#include "host/autotuner.h"

/* A new leader may owe its win to noise, so it is challenged soon. */
enum { SHORTEST_REST = 16, LONGEST_REST = 1024 };

void autotuner_note(struct autotuner *autotuner, double cost)
{
    double *best = &autotuner->best[autotuner->lap / TIMED_CALLS];
    if (autotuner->lap % TIMED_CALLS == 0 || cost < *best)
        *best = cost;
    if (++autotuner->lap < 2 * TIMED_CALLS)
        return;
    const bool is_upset = autotuner->best[1] < autotuner->best[0];
    const unsigned rest = is_upset || !autotuner->rest ? SHORTEST_REST : 4 * autotuner->rest;
    *autotuner = (struct autotuner){.mpi_leads = autotuner->mpi_leads != is_upset,
                                    .rest = rest < LONGEST_REST ? rest : LONGEST_REST};
}
