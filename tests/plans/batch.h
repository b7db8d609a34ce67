/* The calls of several trials, in one cohort_plan. */
#pragma once

#include "collectives/trial.h"

enum { MAX_BATCH = 200 };

/* Starts zeroed, but for its team. */
struct batch {
    const struct team *team;
    cohort_plan *plan;
    struct trial *trials[MAX_BATCH];
    int count;
};

/* Does nothing for a call that is not valid. */
void batch_add(struct batch *batch, struct plan call);

/* Each collective and an exchange, in place and not. */
void batch_add_each(struct batch *batch, size_t count, enum memory memory);

/* Loads the inputs, runs the committed plan, and compares every byte with the formula. */
void batch_run(struct batch *batch, enum timing timing);

void batch_free(struct batch *batch);

/* Runs the plan, and waits for it. */
void run_and_wait(cohort_plan *plan, enum timing timing);
