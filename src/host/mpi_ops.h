/* The MPI datatype and op that give the promised result for a pair. */
#ifndef HOST_MPI_OPS_H
#define HOST_MPI_OPS_H

#include "cohort.h"

struct mpi_reduction {
    MPI_Datatype type;
    MPI_Op op;
};

/* Not for F16 and BF16, which travel as F32. AVG gives SUM. */
struct mpi_reduction mpi_reduction_for(cohort_type type, cohort_op op);

#endif
