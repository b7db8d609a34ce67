/* Host copies of a call's device buffers, with the same layout, so that the program's datatypes
 * fit them. They serve wherever cohort's own device routes cannot. */
#pragma once

#include "pmpi/translate.h"

struct host_copy {
    struct mpi_call call; /* the same call, on the copies */
    struct copied_side {
        struct region region;
        int gpu;
        MPI_Count first; /* the lowest byte, relative to the buffer's address */
        size_t bytes;
        char *copy;
    } sides[2];
};

/* Call host_copy_close after it, even if it fails. */
cohort_status host_copy_open(struct host_copy *copy, const struct mpi_call *given,
                             const struct translation *work, const int gpus[2]);

/* Copies the results to the device. */
cohort_status host_copy_return(const struct host_copy *copy);

void host_copy_close(struct host_copy *copy);
