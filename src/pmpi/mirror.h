/* Host copies of a call's device buffers, with the same layout, so that the program's datatypes
 * fit them. They serve wherever cohort's own device routes cannot. */
#ifndef PMPI_MIRROR_H
#define PMPI_MIRROR_H

#include "pmpi/plan.h"

struct mirror {
    struct mpi_call call; /* the same call, on the copies */
    struct reflection {
        struct region region;
        int gpu;
        MPI_Count first; /* the lowest byte, relative to the buffer's address */
        size_t bytes;
        char *copy;
    } sides[2];
};

/* Call mirror_close after it, even if it fails. */
cohort_status mirror_open(struct mirror *mirror, const struct mpi_call *given,
                          const struct plan *plan, const int gpus[2]);

/* Copies the results to the device. */
cohort_status mirror_return(const struct mirror *mirror);

void mirror_close(struct mirror *mirror);

#endif
