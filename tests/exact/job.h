/* What the tests of cohort_sum_exact share: a world, and fields dealt unevenly to its ranks. */
#pragma once

#include "cohort.h"
#include "support/suite.h"

#include <stdbool.h>

extern cohort_group *world; /* with errors=return */

/* SUITE_RUN, between cohort_init and cohort_finalize. */
int job_run(const struct test *tests, size_t count, int argc, char **argv);

/* This rank's terms. The gaps between its fields hold NaN. */
struct share {
    double *terms, *sums, *expected;
    size_t count, stride, fields, length;
};

/* Each field has `total` terms over all ranks. Of three ranks or more, rank 1 gets none. */
struct share share_make(size_t total, size_t fields);

/* Compares `sums` with MPFR's, checks that nothing past them was written, and frees the share. */
bool share_is_summed(struct share *share);
