/* All ranks of a job in one thread. Each runs until it has to wait, and then the next has its turn.
 * A rank's group has only what the sparse exchange needs. */
#pragma once

#include "core/group.h"

/* What one rank has sent and received, and its steps. */
enum cost { MESSAGES, BYTES, STEPS, COST_COUNT };

struct costs {
    double mean[COST_COUNT], most[COST_COUNT];
};

/* Runs `program` once on each rank. */
struct costs turns_run(int size, void (*program)(cohort_group *group));
