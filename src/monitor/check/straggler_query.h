/* Finds out who on other nodes has not come to a call, under check=all.
 *
 * Only ranks that wait can listen, and nobody knows which those are. So each has its own moment to
 * ask, spread so that the first is nearly always alone. It sends every rank what it knows, one rank
 * of each node answers, and it sends again whenever it has learnt more. */
#pragma once

#include "base/text.h"
#include "cohort.h"

struct monitor;

enum { MAX_LATE_RANGES = 2 * MAX_RANGES_SHOWN };

/* The ranks that are not known to have made a call. */
struct stragglers {
    uint64_t sequence;
    int count;
    int range_count; /* the lowest ones, if there are more */
    struct {
        int first, last;
    } ranges[MAX_LATE_RANGES];
};

void stragglers_list(struct stragglers *stragglers, uint64_t sequence, const bool *has_come,
                     int size);

struct straggler_query {
    struct stragglers known;   /* the watchdog reads it */
    int asker;                 /* who has sent that */
    uint64_t latest_answer;    /* a hash */
    int64_t balance;           /* messages sent, less those received */
    struct sent_message *sent; /* kept until the end, since nobody waits for their sending */

    /* Only once this rank has asked. */
    uint64_t asked;
    bool *has_come; /* by rank */
    bool has_news;
    double asked_at, next_round;
};

/* Listens and answers, and asks once it is this rank's turn. */
cohort_status straggler_query_poll(struct monitor *monitor);

/* Collective: receives what is still on its way, so that the communicator can be freed. */
cohort_status straggler_query_drain(struct monitor *monitor);

void straggler_query_free(struct straggler_query *query);
