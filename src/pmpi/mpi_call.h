/* One of the program's calls, as it was written, and the way on to MPI. */
#pragma once

#include "base/call.h"

/* MPI 4 has a second form of each call, whose counts may exceed an int. */
#if MPI_VERSION >= 4
typedef MPI_Count widest_count;
#define WIDEST(function) function##_c
#else
typedef int widest_count;
#define WIDEST(function) function
#endif

#define HAS_MPI_4_1 (MPI_VERSION * 10 + MPI_SUBVERSION >= 41)

#ifdef OPEN_MPI
enum { is_open_mpi = true };
#else
enum { is_open_mpi = false };
#endif

/* How a function differs from the blocking call of its kind. */
enum trait {
    NONBLOCKING = 1 << 0,
    PERSISTENT = 1 << 1,
    LOCAL = 1 << 2,        /* it involves no other rank */
    NEIGHBOURS = 1 << 3,   /* it has a block for each neighbour, not for each rank */
    TYPE_ARRAYS = 1 << 4,  /* each block has its own type, and its displacement is in bytes */
    COUNT_ARRAY = 1 << 5,  /* MPI_Reduce_scatter */
    READS_RESULT = 1 << 6, /* the receive buffer's old content matters */
    MATCHED = 1 << 7,      /* it gives or takes an MPI_Message */
    UNNUMBERED = 1 << 8,   /* collective, but not counted among its communicator's calls */
    ANY_PEER = 1 << 9,     /* it waits for ranks that its arguments do not name */
    TELLS = 1 << 10,       /* its thread tells the watcher what it waits for, when it is asked */
    NO_COMM = 1 << 11,     /* it has no communicator, window or file, but needs other ranks */
    INSPECTS = 1 << 12,    /* it tests requests but leaves them as they are, or a window */
    LARGE_COUNTS = 1 << 13
};

struct mpi_call;
typedef int mpi_runner(const struct mpi_call *call);

struct mpi_function {
    const char *name;
    enum call_kind kind; /* CALL_NONE unless it moves data */
    unsigned traits;
    mpi_runner *forward;
};

struct operand {
    char *base;
    widest_count count;
    MPI_Datatype type;
    int peer, tag;
    const void *counts, *displacements; /* pmpi/blocks.h reads these */
    const MPI_Datatype *types;
};

/* What a call has once for both sides is stored in both, and the rest is zero. */
struct mpi_call {
    const struct mpi_function *function;
    MPI_Comm comm;
    MPI_Op op;
    int root;
    struct operand sides[2];
    union {
        MPI_Request *request;
        int *flag; /* of a probe */
    };
    MPI_Status *status;
    union {
        MPI_Info info;
        MPI_Message *message;
        void *position; /* of MPI_Pack and MPI_Unpack */
    };
};

/* In parts, since GCC clears the whole with an instruction that takes as long as a quick call. */
static ALWAYS_INLINE void mpi_call_clear(struct mpi_call *call)
{
    call->comm = 0;
    call->op = 0;
    call->root = 0;
    call->sides[SEND] = (struct operand){0};
    call->sides[RECV] = (struct operand){0};
    call->request = NULL;
    call->status = NULL;
    call->position = NULL;
}

static ALWAYS_INLINE bool has_trait(const struct mpi_function *function, unsigned traits)
{
    return function->traits & traits;
}

static ALWAYS_INLINE bool gives_request(const struct mpi_function *function)
{
    return has_trait(function, NONBLOCKING | PERSISTENT);
}

static ALWAYS_INLINE bool message_has_side(const struct mpi_function *function, enum side side)
{
    return function->kind != (side == SEND ? CALL_RECV : CALL_SEND);
}

/* The side that may be MPI_IN_PLACE. */
static inline enum side in_place_side(enum call_kind kind)
{
    return kind == CALL_SCATTER || kind == CALL_SCATTERV ? RECV : SEND;
}

static ALWAYS_INLINE int mpi_call_forward(const struct mpi_call *call)
{
    return call->function->forward(call);
}

/* Makes a collective as the root of a communicator of one, where an error is only returned. */
int mpi_call_alone(const struct mpi_call *call);

/* One buffer for both sides is erroneous, but each MPI lets some such calls pass. A rank may
 * forward only those that fail, since its peers are routing theirs. */
bool mpi_call_refuses_alias(const struct mpi_call *given);

/* ---- A wait or a test ---- */

/* How many of the requests must complete. */
enum quorum { QUORUM_ONE, QUORUM_ALL, QUORUM_ANY, QUORUM_SOME };

struct completion {
    const struct mpi_function *function;
    int count;
    MPI_Request *requests;
    int *flag, *done_count, *indices;
    MPI_Status *status; /* or statuses */
};

static ALWAYS_INLINE void completion_clear(struct completion *call)
{
    *call = (struct completion){0};
}
