/* The monitors of all ranks of a job, in one process, around a call that some have not come to.
 * Time passes in ticks, and a message arrives in the tick after it was sent. */
#pragma once

#include "monitor/monitor.h"

extern struct simulation {
    int size;
    uint64_t sequence; /* of the call */
    size_t messages, bytes;
} simulation;

/* At first every rank is late. */
void ranks_open(int size, uint64_t sequence);
void ranks_close(void);

void ranks_arrive(int rank);
bool ranks_has_come(int rank);
const struct straggler_query *ranks_query(int rank);

/* Each rank that has come polls once, with `share` of its deadline gone. True if any has sent. */
bool ranks_tick(double share);
