/* Counts the program's calls in the profile. All of it is only for a layer that has one, but for
 * timing_note_gpu. The functions that end a call pass on its `code`. */
#pragma once

#include "monitor/profile/profile.h"
#include "pmpi/mpi_call.h"

/* Part of a thread's activity. */
struct thread_timing {
    enum route routed; /* ROUTE_NONE if MPI has run the call under way */
    bool is_staged;
    /* A wait does not say what it is for, so it is taken to be for the latest series of requests.
     */
    size_t posted_bytes;
    uint64_t posted_comm;
    bool has_waited;
    /* MPI may call the program back, whose calls then lie within another. */
    double counted_seconds;
};

struct timing {
    const struct mpi_function *function;
    const void *site;
    struct thread_timing *thread;
    double counted_seconds; /* by this thread, until then */
    double start;
};

struct timing timing_begin(const struct mpi_function *function);

/* A wait or a test. */
int timing_end_wait(const struct timing *timing, int code);

/* A call that has started these persistent requests. */
int timing_end_start(const struct timing *timing, int request_count, const MPI_Request *requests,
                     int code);

/* A call on a window or a file, or one that makes or frees a communicator. `comm` is the id of its
 * context. That and `type` may be 0. */
int timing_end_other(const struct timing *timing, uint64_t comm, MPI_Count elements,
                     MPI_Datatype type, int code);

/* These begin the call, pass it to `run`, and end it. */
int timing_message(const struct mpi_call *given, mpi_runner *run);
int timing_probe(const struct mpi_call *call, mpi_runner *run);
int timing_collective(const struct mpi_call *call, mpi_runner *run);

/* For the call under way: a group has run it on that route. */
void timing_note_route(enum route route);

/* The same: its sides lie on these GPUs, or on NO_GPU. */
void timing_note_gpu(const int gpus[2], bool is_staged);
