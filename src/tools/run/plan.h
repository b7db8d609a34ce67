/* The hosts that --hosts or --hostfile gives the ranks, and how a launcher is told of them. */
#pragma once

#include "tools/run/options.h"

/* Starts zeroed, and stays empty if the launcher is to choose. */
struct plan {
    struct words hosts; /* those that get ranks, in order */
    int *shares;        /* by host */
};

/* Needs plan_free even after an error. */
cohort_status plan_make(struct plan *plan, const struct options *options);
void plan_free(struct plan *plan);

/* Gives a host the name that the launcher knows it by. Keeps a copy. */
void plan_rename(struct plan *plan, int host, const char *name);

/* Launchers get the host of each rank, since they reorder hosts that come with counts. These give
 * that as a list with commas, or as a file for a list that is too long. The caller frees either.
 * Unless it is to `keep`, the file goes with this process. */
bool plan_fits_in_argument(const struct plan *plan);
char *plan_as_list(const struct plan *plan);
cohort_status plan_as_file(const struct plan *plan, bool keep, char **path);
