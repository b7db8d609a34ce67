/* Prints the results, as tables or as CSV. Only rank 0 calls these. */
#pragma once

#include "measure.h"
#include "options.h"

/* The sizes of one collective, type and op. */
struct series {
    enum kind kind;
    const char *name;
    int rows, ratios;
    double log_ratio_sum, lowest_ratio;
};

void report_start(const struct options *options, const cohort_group *world, bool simulated);
void report_row(const struct options *options, struct series *series, const struct job *job,
                const struct measurement *measurement);
void report_series(const struct options *options, const struct series *series);

/* Adds the ratios of `part` to those of `whole`. */
void series_merge(struct series *whole, const struct series *part);
