/* Prints the results, as tables or as CSV. Only rank 0 calls these. */
#pragma once

#include "measure.h"
#include "options.h"

/* The sizes of one collective, type and op. */
struct series {
    int rows, ratios;
    double log_ratio_sum, lowest_ratio;
};

void report_start(const struct options *options, const cohort_group *world, bool simulated);
void report_row(const struct options *options, struct series *series, const struct job *job,
                const struct measurement *measurement);
void report_series(const struct options *options, const struct series *series, enum kind kind);
