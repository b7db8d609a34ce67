#include "base/types.h"
#include "collectives.h"

#include <limits.h>

/* Defines run_NAME, which passes these arguments and then the communicator to an MPI function. */
#define RUN(name, function, ...)                    \
    static void run_##name(const struct call *call) \
    {                                               \
        const struct job *job = call->job;          \
        function(__VA_ARGS__, MPI_COMM_WORLD);      \
    }
#define OPERANDS call->send, call->recv, (int)job->count, job->mpi_type, job->mpi_op
#define BLOCK(buffer) call->buffer, (int)job->own_count, job->mpi_type
#define UNEVEN(buffer) call->buffer, job->int_counts, job->int_offsets, job->mpi_type

RUN(broadcast, MPI_Bcast, BLOCK(recv), call->root)
RUN(allreduce, MPI_Allreduce, OPERANDS)
RUN(reduce, MPI_Reduce, OPERANDS, call->root)
RUN(reduce_scatter, MPI_Reduce_scatter_block, OPERANDS)
RUN(scan, MPI_Scan, OPERANDS)
RUN(exscan, MPI_Exscan, OPERANDS)
RUN(allgather, MPI_Allgather, BLOCK(send), BLOCK(recv))
RUN(alltoall, MPI_Alltoall, BLOCK(send), BLOCK(recv))
RUN(gather, MPI_Gather, BLOCK(send), BLOCK(recv), call->root)
RUN(scatter, MPI_Scatter, BLOCK(send), BLOCK(recv), call->root)
RUN(allgatherv, MPI_Allgatherv, BLOCK(send), UNEVEN(recv))
RUN(alltoallv, MPI_Alltoallv, UNEVEN(send), UNEVEN(recv))
RUN(gatherv, MPI_Gatherv, BLOCK(send), UNEVEN(recv), call->root)
RUN(scatterv, MPI_Scatterv, UNEVEN(send), BLOCK(recv), call->root)

static void run_barrier(const struct call *call)
{
    (void)call;
    MPI_Barrier(MPI_COMM_WORLD);
}

static void run_exchange(const struct call *call)
{
    const struct job *job = call->job;
    const size_t half = job->count * type_size(job->type);
    MPI_Request requests[4];
    MPI_Status statuses[4];
    for (size_t side = 0; side < 2; side++)
        MPI_Irecv((char *)call->recv + side * half, (int)job->count, job->mpi_type,
                  neighbour(job, side), 1 - (int)side, MPI_COMM_WORLD, &requests[side]);
    for (size_t side = 0; side < 2; side++)
        MPI_Isend((char *)call->send + side * half, (int)job->count, job->mpi_type,
                  neighbour(job, side), (int)side, MPI_COMM_WORLD, &requests[2 + side]);
    MPI_Waitall(4, requests, statuses);
}

runner *runner_mpi(struct job *job)
{
#define AS_ENTRY(name) run_##name,
    static runner *const table[] = {COLLECTIVES(AS_ENTRY)};
    /* The types that MPI lacks move as another of their size. */
    const MPI_Datatype types[TYPE_LIMIT] = {
        [COHORT_I8] = MPI_INT8_T,
        [COHORT_I16] = MPI_INT16_T,
        [COHORT_I32] = MPI_INT32_T,
        [COHORT_I64] = MPI_INT64_T,
        [COHORT_U8] = MPI_UINT8_T,
        [COHORT_U16] = MPI_UINT16_T,
        [COHORT_U32] = MPI_UINT32_T,
        [COHORT_U64] = MPI_UINT64_T,
        [COHORT_F16] = MPI_UINT16_T,
        [COHORT_BF16] = MPI_UINT16_T,
        [COHORT_F32] = MPI_FLOAT,
        [COHORT_F64] = MPI_DOUBLE,
        [COHORT_COMPLEX_F32] = MPI_C_FLOAT_COMPLEX,
        [COHORT_COMPLEX_F64] = MPI_C_DOUBLE_COMPLEX,
        [COHORT_F64_INDEXED] = MPI_C_DOUBLE_COMPLEX,
    };
    const MPI_Op ops[OP_COUNT] = {MPI_SUM,  MPI_PROD, MPI_MIN,  MPI_MAX, MPI_OP_NULL,
                                  MPI_LAND, MPI_LOR,  MPI_BAND, MPI_BOR, MPI_BXOR};
    job->mpi_type = types[job->type];
    job->mpi_op = ops[job->op - COHORT_SUM];

    const bool can_combine =
        job->op != COHORT_AVG && !type_is_half(job->type) && job->type != COHORT_F64_INDEXED;
    if (job->blocks * job->count > INT_MAX ||
        (collective_table[job->kind].combines && !can_combine))
        return NULL;
    return table[job->kind];
}
