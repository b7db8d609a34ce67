/* What the check has found. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum outcome { PASSED, FAILED, SKIPPED, OUTCOME_COUNT };

enum { REASON_CAPACITY = 512, MAX_RESULTS = 96, MAX_ADVICE = 3, ADVICE_CAPACITY = 1024 };

struct result {
    const char *name, *route;
    enum outcome outcome;
    /* Of the fastest long call, if the check has passed. */
    const char *route_taken;
    size_t bytes;
    double seconds;
    char reason[REASON_CAPACITY]; /* otherwise */
    bool is_out_of_time;
};

struct results {
    int rank_count, node_count;
    bool simulated, shares_gpus;
    struct result at[MAX_RESULTS];
    int count;
    char warnings[MAX_ADVICE][ADVICE_CAPACITY];
    int warning_count;
};

static inline int results_count(const struct results *results, enum outcome outcome)
{
    int count = 0;
    for (int i = 0; i < results->count; i++)
        count += results->at[i].outcome == outcome;
    return count;
}
