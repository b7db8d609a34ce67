/* Each collective as a program would call it: through cohort, or through plain MPI. */
#ifndef BENCH_CONTENDERS_H
#define BENCH_CONTENDERS_H

#include "collectives.h"

typedef void contender(const struct call *call);

contender *contender_cohort(const struct job *job);

/* NULL where MPI has no such type, op or size. */
contender *contender_mpi(struct job *job);

#endif
