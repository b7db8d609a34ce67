/* Facts about the MPI that the program runs on. */
#ifndef BASE_MPI_LIBRARY_H
#define BASE_MPI_LIBRARY_H

#include "cohort.h"

#include <stdbool.h>

/* An error if it is another kind of MPI than cohort was built with. */
cohort_status mpi_library_check(void);

/* Does it give up the core while it waits? */
bool mpi_library_yields(void);

#endif
