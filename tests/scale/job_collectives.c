/* The job's collectives. A non-blocking one has finished when it returns. */
#include "base/layout.h"
#include "job.h"
#include "simulate.h"

#include <stdio.h>
#include <string.h>

static size_t bytes_of(int count, MPI_Datatype type)
{
    return (size_t)count * bytes_of_type(type);
}

static void add_identities(struct identity *directory)
{
    for (int rank = 1; rank < job.size; rank++) {
        snprintf(directory[rank].host, HOST_NAME_CAPACITY, "node%d", rank / job.per_node);
        directory[rank].pid = rank;
    }
}

/* The result is this rank's own value. That is wrong for a sum, but none here matters. */
static void allreduce(const void *send, void *recv, int count, MPI_Datatype type, MPI_Op op)
{
    const size_t bytes = bytes_of(count, type);
    job.bytes += bytes;
    if (send != MPI_IN_PLACE)
        memcpy(recv, send, bytes);
    if (op == MPI_BXOR && job.add_to_xor)
        job.add_to_xor(recv);
    else if (op == MPI_BXOR)
        memset(recv, 0, bytes);
    else if (op == MPI_MAX && job.has_higher_word)
        ++*(uint64_t *)recv;
    else if (op == MPI_BOR && bytes == (size_t)job.size * sizeof(struct identity))
        add_identities(recv);
}

/* Rank r gives the block at `send + r * stride`. */
static void collect(const char *send, size_t stride, char *recv, size_t bytes)
{
    job.bytes += (size_t)job.size * bytes;
    for (int rank = 0; rank < job.size; rank++) {
        char *block = memmove(recv + (size_t)rank * bytes, send + (size_t)rank * stride, bytes);
        if (job.change_block && rank > 0)
            job.change_block(rank, block, bytes);
    }
}

static void allgather(const void *send, void *recv, int count, MPI_Datatype type)
{
    collect(send == MPI_IN_PLACE ? recv : send, 0, recv, bytes_of(count, type));
    /* Only cohort_init gathers an int: the first rank of each rank's node. */
    for (int rank = 0; type == MPI_INT && rank < job.size; rank++)
        ((int *)recv)[rank] = rank - rank % job.per_node;
}

static void alltoall(const void *send, void *recv, int count, MPI_Datatype type)
{
    collect(send, bytes_of(count, type), recv, bytes_of(count, type));
}

/* Which form cohort calls depends on the number of cores here. */
#define COLLECTIVE(blocking, deferred, effect, ...)                                \
    SIMULATE(blocking, effect, __VA_ARGS__)                                        \
    SIMULATE(deferred, ((void)(effect), *request = MPI_REQUEST_NULL), __VA_ARGS__, \
             MPI_Request *request)

COLLECTIVE(MPI_Barrier, MPI_Ibarrier, 0, MPI_Comm comm)
COLLECTIVE(MPI_Bcast, MPI_Ibcast, job.bytes += bytes_of(count, type), void *data, int count,
           MPI_Datatype type, int root, MPI_Comm comm)
COLLECTIVE(MPI_Allreduce, MPI_Iallreduce, allreduce(send, recv, count, type, op), const void *send,
           void *recv, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm)
COLLECTIVE(MPI_Allgather, MPI_Iallgather, allgather(send, recv, count, type), const void *send,
           int send_count, MPI_Datatype send_type, void *recv, int count, MPI_Datatype type,
           MPI_Comm comm)
COLLECTIVE(MPI_Alltoall, MPI_Ialltoall, alltoall(send, recv, count, type), const void *send,
           int send_count, MPI_Datatype send_type, void *recv, int count, MPI_Datatype type,
           MPI_Comm comm)
SIMULATE(MPI_Reduce, allreduce(send, recv, count, type, op), const void *send, void *recv,
         int count, MPI_Datatype type, MPI_Op op, int root, MPI_Comm comm)

/* No test looks at what it gives. */
COLLECTIVE(MPI_Allgatherv, MPI_Iallgatherv, 0, const void *send, int send_count,
           MPI_Datatype send_type, void *recv, const int *counts, const int *offsets,
           MPI_Datatype type, MPI_Comm comm)
