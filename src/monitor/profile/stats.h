/* The table that stats=on prints at finalize. */
#pragma once

#include "base/call.h"

/* Doubles throughout, so that one MPI sum merges the ranks. */
struct tally {
    double calls, bytes, seconds;
};

struct stats {
    struct tally tallies[CALL_KIND_COUNT][ROUTE_COUNT];
    double kept_waiting; /* how long the others waited for this rank, on average */
};

struct monitor;

static inline void stats_add(struct stats *stats, enum call_kind kind, enum route route,
                             struct tally more)
{
    struct tally *tally = &stats->tallies[kind][route];
    *tally = (struct tally){tally->calls + more.calls, tally->bytes + more.bytes,
                            tally->seconds + more.seconds};
}

/* Collective, when a group with stats=on ends: adds its figures to the instance's. */
cohort_status stats_collect(struct monitor *monitor);

/* Collective. Prints nothing unless some group kept statistics. */
cohort_status stats_print(const struct monitor *world);
