/* Facts about the MPI that the program runs on. */
#pragma once

#include "cohort.h"

#include <stdbool.h>

/* An error if it is another kind of MPI than cohort was built with. */
cohort_status mpi_library_check(void);

/* Does it give up the core while it waits? */
bool mpi_library_yields(void);
