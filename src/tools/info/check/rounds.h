/* Runs one check on one route: it fills the buffers, times the call, and compares every element. */
#pragma once

#include "tools/common/gpu.h"
#include "tools/info/check/patterns.h"
#include "tools/info/check/results.h"

/* How the pattern's call is made. */
enum manner { BLOCKING, DEFERRED, PLANNED, ON_ALLOCATED_MEMORY, IN_SUB_GROUP, ON_STREAM, IN_GRAPH };

struct check {
    const char *name;
    const struct pattern *pattern;
    enum manner manner;
};

struct venue {
    cohort_group *group;           /* whose settings choose the route */
    const struct gpu_runtime *gpu; /* NULL for host buffers */
    size_t capacity;               /* of each array below, in doubles */
    double *on_host;
    double *buffers; /* what the calls get, which is `on_host` without a GPU */
    double *feed;    /* with a GPU: a stream copies the buffers from and to here */
};

struct venue venue_open(cohort_group *group, const struct gpu_runtime *gpu);
void venue_close(const struct venue *venue);

/* Collective. It fills in all but the names, and all ranks get the same outcome and reason. */
void run_rounds(struct result *result, const struct check *check, const struct venue *venue);

/* Collective. The ranks agree through MPI, so that a wrong route cannot hide its own errors. */
double largest_of(double value, cohort_group *group);
