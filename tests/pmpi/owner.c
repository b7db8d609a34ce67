/* A library that owns MPI, and ends it in its destructor, after the layer's own has run. */
#include "pmpi/owner.h"

#include <mpi.h>
#include <stddef.h>

void owner_start(void)
{
    MPI_Init(NULL, NULL);
}

__attribute__((destructor)) static void owner_stop(void)
{
    int has_ended = 0;
    MPI_Finalized(&has_ended);
    if (!has_ended)
        MPI_Finalize();
}
