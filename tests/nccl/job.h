/* A job on simulated GPUs, for one test of the nccl route. The simulator ends it on any kernel that
 * is not ordered after another communicator's. */
#pragma once

#include "gpusim/gpusim.h"
#include "support/suite.h"

#include <cohort.h>
#include <cuda_runtime_api.h>

extern cohort_group *world;
extern int rank, size;
extern int *cells; /* device memory, with a 1 in each */
extern cudaStream_t streams[3];

/* `level` is MPI's thread level. */
void job_start(int level, const char *settings);
void job_end(void);

cohort_status sum(int cell, cohort_group *group, cohort_when when);
int value_of(int cell);
cohort_group *split(cohort_group *parent, int color, const char *settings);

/* Sums a fresh cell over the group, and checks the result and the route. */
void expect_sum_by(const char *route, cohort_group *group);

/* How many cohort has started so far. */
int threads_started(void);
