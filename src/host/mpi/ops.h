/* The MPI datatype and op that give the promised result for a pair. */
#ifndef HOST_MPI_OPS_H
#define HOST_MPI_OPS_H

#include "cohort.h"

#include <stdbool.h>

struct mpi_reduction {
    MPI_Datatype type;
    MPI_Op op;
};

/* Not for F16 and BF16, which travel as F32. AVG gives SUM. A blocking call must be made under
 * fenv_use_default(). */
struct mpi_reduction mpi_reduction_for(cohort_type type, cohort_op op, bool is_blocking);

#endif
