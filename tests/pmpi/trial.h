/* Makes a collective twice, through the layer and straight to MPI, and compares what it did. These
 * programs know nothing of cohort. They see forwarded calls by defining the PMPI_ names. */
#pragma once

#include "support/interpose.h"
#include "support/suite.h"

#include <mpi.h>
#include <stdbool.h>
#include <string.h>

enum kind {
    BARRIER,
    BCAST,
    ALLREDUCE,
    REDUCE,
    REDUCE_SCATTER,
    ALLGATHER,
    ALLTOALL,
    GATHER,
    SCATTER
};
enum { SEND, RECV };
enum values { ANY_BITS, SMALL_FLOATS, SMALL_DOUBLES, TRUTHS };

struct memory {
    void *(*allocate)(size_t bytes);
    void (*release)(void *data);
    void (*copy)(void *to, const void *from, size_t bytes);
};
extern const struct memory host_memory;

struct side {
    MPI_Datatype type; /* with a lower bound of 0; a reduction or a broadcast uses only RECV's */
    int count;
    const struct memory *memory; /* NULL for the host's */
};

struct trial {
    enum kind kind;
    MPI_Comm comm;
    struct side sides[2];
    MPI_Op op;
    enum values values;
    int root;
    bool in_place;
    bool from_bottom; /* the data is found by its absolute address */
};

enum outcome { ROUTED, FORWARDED, REFUSED, DIFFERED };

extern int world_rank, world_size;

static inline bool kind_reduces(enum kind kind)
{
    return kind >= ALLREDUCE && kind <= REDUCE_SCATTER;
}

/* A sum or a move of `count` ints on MPI_COMM_WORLD, whose root is the last rank. */
struct trial trial_of_ints(enum kind kind, int count);

/* REFUSED is for an error of the same class both times. DIFFERED has been printed. */
enum outcome trial_run(const struct trial *trial);

/* Repeats it on three threads at once, each with a communicator that it frees at the end. True if
 * the results were right, and the calls came to be routed. */
bool trial_run_on_threads(const struct trial *trial);

/* Uses `comm` until the layer routes its calls. False if it does not within `max_calls`. */
bool trial_warm_up(MPI_Comm comm, int max_calls);

/* The calls of this thread that have reached MPI on `comm`, since the last time it was asked. */
int trial_watch(MPI_Comm comm);

/* Starts MPI with MPI_THREAD_MULTIPLE unless WITHOUT_THREADS is set, and runs the tests that argv
 * names, or all. */
int trial_main(const struct test *tests, size_t count, int argc, char **argv);
