/* The monitors of all ranks of a job, in one process, around a call that some have not come to.
 * Time passes in ticks, and a message arrives in the tick after it was sent. */
#ifndef TESTS_SCALE_CROWD_H
#define TESTS_SCALE_CROWD_H

#include "monitor/monitor.h"

extern struct crowd {
    int size;
    uint64_t sequence; /* of the call */
    size_t messages, bytes;
} crowd;

/* At first every rank is late. */
void crowd_open(int size, uint64_t sequence);
void crowd_close(void);

void crowd_arrive(int rank);
bool crowd_has_come(int rank);
const struct straggler_query *crowd_query(int rank);

/* Each rank that has come polls once, with `share` of its deadline gone. True if any has sent. */
bool crowd_tick(double share);

#endif
