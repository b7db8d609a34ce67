/* Calls that go to MPI as they are: making communicators, one-sided calls and I/O. The layer
 * watches the collective ones, and ends the job before MPI would crash on a device buffer. */
#pragma once

#include "pmpi/timing.h"
#include "pmpi/watch/operation.h"

/* A call has a window or a file, or else a communicator, unless it is LOCAL or NO_COMM. */
struct observed_call {
    const struct mpi_function *function;
    MPI_Comm comm;
    uintptr_t object;       /* the window or the file */
    bool closes;            /* that object */
    MPI_Group participants; /* if not all ranks of `comm` take part */
    int target;             /* a rank of the window, or MPI_PROC_NULL */
    struct {
        const char *name;
        const void *address;
        MPI_Count count;
        MPI_Datatype type; /* if the call moves elements of a type */
    } buffers[3];
    MPI_Comm *new_comm;
    MPI_Win *new_window;
    MPI_File *new_file;
    MPI_Request *request;
    MPI_Status *status;
    /* Set by observed_begin. */
    struct operation operation;
    struct timing timing;
};

static inline void observed_call_clear(struct observed_call *call)
{
    *call = (struct observed_call){.target = MPI_PROC_NULL};
}

void observed_begin(struct observed_call *call);

/* Passes on `code`, which MPI has returned. */
int observed_end(const struct observed_call *call, int code);
