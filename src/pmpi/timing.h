/* Counts the program's calls in the profile. All of it is only for a layer that has one, but for
 * timing_note_gpu. The functions that end a call pass on its `code`. */
#pragma once

#include "monitor/profile/profile.h"
#include "pmpi/mpi_call.h"

struct timing {
    const struct mpi_function *function;
    const void *site;
    double counted_seconds; /* by this thread, until then */
    double start;
};

struct timing timing_begin(const struct mpi_function *function);

/* A wait, a test or a probe. */
int timing_end_wait(const struct timing *timing, int code);

/* A call that has started these persistent requests. */
int timing_end_start(const struct timing *timing, int request_count, const MPI_Request *requests,
                     int code);

/* A call on a window or a file, or one that makes or frees a communicator. `type` may be 0. */
int timing_end_other(const struct timing *timing, MPI_Count elements, MPI_Datatype type, int code);

/* These two begin the call, pass it to `run`, and end it. */
int timing_message(const struct mpi_call *given, mpi_runner *run);
int timing_collective(const struct mpi_call *call, mpi_runner *run);

/* For the call under way: a group has run it on that route. */
void timing_note_route(enum route route);

/* The same: its sides lie on these GPUs, or on NO_GPU. */
void timing_note_gpu(const int gpus[2], bool is_staged);
