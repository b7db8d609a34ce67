/* The tables of several ranks as one sorted list, in which a site is a module and an offset. */
#pragma once

#include "base/code_address.h"
#include "monitor/profile/table.h"

struct row {
    struct code_address address;
    struct call_class class;
    struct tally tally;
    int site; /* its place among the figures' sites, once those are known */
};

struct rows {
    struct row *at;
    int count;
};

/* This process's rows. The caller frees `at`, as with all below. */
cohort_status rows_of_table(struct rows *rows, const struct table *table);

/* Collective: rank 0 gets the sum of all ranks' rows. No rank holds more than two lists at once. */
cohort_status rows_reduce(const struct rows *own, struct rows *sum, MPI_Comm comm);

/* Collective: the other ranks get those of rank 0. */
cohort_status rows_broadcast(struct rows *rows, MPI_Comm comm);

/* The row of the same site and class, which must be there. */
const struct row *rows_find(const struct rows *rows, const struct row *like);
