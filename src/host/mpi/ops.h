/* The MPI datatype and op that give the promised result for a pair. */
#ifndef HOST_MPI_OPS_H
#define HOST_MPI_OPS_H

#include "host/reduce/reduction.h"

/* Not for F16 and BF16, which travel as F32. AVG gives SUM. A blocking call must be made under
 * fenv_use_default(). */
void mpi_resolve_reduction(struct reduction *reduction, cohort_op op, bool is_blocking);

#endif
