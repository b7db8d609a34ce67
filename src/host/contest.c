#include "host/contest.h"

/* A new leader may owe its win to noise, so it is challenged soon. */
enum { SHORTEST_REST = 16, LONGEST_REST = 1024 };

void contest_note(struct contest *contest, double cost)
{
    double *best = &contest->best[contest->lap / CONTEST_LAPS];
    if (contest->lap % CONTEST_LAPS == 0 || cost < *best)
        *best = cost;
    if (++contest->lap < 2 * CONTEST_LAPS)
        return;
    const bool is_upset = contest->best[1] < contest->best[0];
    const unsigned rest = is_upset || !contest->rest ? SHORTEST_REST : 4 * contest->rest;
    *contest = (struct contest){.mpi_leads = contest->mpi_leads != is_upset,
                                .rest = rest < LONGEST_REST ? rest : LONGEST_REST};
}
