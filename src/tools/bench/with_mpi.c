#include "base/types.h"
#include "collectives.h"

#include <limits.h>

/* Passes these arguments to one of two MPI functions, and waits if it is the nonblocking one. */
#define CALL(blocking, nonblocking, ...)           \
    do {                                           \
        MPI_Request request;                       \
        if (call->job->later) {                    \
            nonblocking(__VA_ARGS__, &request);    \
            MPI_Wait(&request, MPI_STATUS_IGNORE); \
        } else {                                   \
            blocking(__VA_ARGS__);                 \
        }                                          \
    } while (0)

/* Defines run_NAME, whose call has these arguments and then the communicator. */
#define RUN(name, ...)                              \
    static void run_##name(const struct call *call) \
    {                                               \
        const struct job *job = call->job;          \
        CALL(__VA_ARGS__, MPI_COMM_WORLD);          \
    }
#define OPERANDS call->send, call->recv, (int)job->count, job->mpi_type, job->mpi_op
#define BLOCK(buffer) call->buffer, (int)job->own_count, job->mpi_type
#define UNEVEN(buffer) call->buffer, job->int_counts, job->int_offsets, job->mpi_type

RUN(broadcast, MPI_Bcast, MPI_Ibcast, BLOCK(recv), call->root)
RUN(allreduce, MPI_Allreduce, MPI_Iallreduce, OPERANDS)
RUN(reduce, MPI_Reduce, MPI_Ireduce, OPERANDS, call->root)
RUN(reduce_scatter, MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, OPERANDS)
RUN(scan, MPI_Scan, MPI_Iscan, OPERANDS)
RUN(exscan, MPI_Exscan, MPI_Iexscan, OPERANDS)
RUN(allgather, MPI_Allgather, MPI_Iallgather, BLOCK(send), BLOCK(recv))
RUN(alltoall, MPI_Alltoall, MPI_Ialltoall, BLOCK(send), BLOCK(recv))
RUN(gather, MPI_Gather, MPI_Igather, BLOCK(send), BLOCK(recv), call->root)
RUN(scatter, MPI_Scatter, MPI_Iscatter, BLOCK(send), BLOCK(recv), call->root)
RUN(allgatherv, MPI_Allgatherv, MPI_Iallgatherv, BLOCK(send), UNEVEN(recv))
RUN(alltoallv, MPI_Alltoallv, MPI_Ialltoallv, UNEVEN(send), UNEVEN(recv))
RUN(gatherv, MPI_Gatherv, MPI_Igatherv, BLOCK(send), UNEVEN(recv), call->root)
RUN(scatterv, MPI_Scatterv, MPI_Iscatterv, UNEVEN(send), BLOCK(recv), call->root)

static void run_barrier(const struct call *call)
{
    CALL(MPI_Barrier, MPI_Ibarrier, MPI_COMM_WORLD);
}

/* Each array has the message of the previous rank, and then that of the next. */
static ALWAYS_INLINE void exchange(const struct job *job, void *const sends[2],
                                   void *const recvs[2], size_t count, MPI_Datatype type)
{
    MPI_Request requests[4];
    MPI_Status statuses[4];
    for (size_t side = 0; side < 2; side++)
        MPI_Irecv(recvs[side], (int)count, type, neighbour(job, side), 1 - (int)side,
                  MPI_COMM_WORLD, &requests[side]);
    for (size_t side = 0; side < 2; side++)
        MPI_Isend(sends[side], (int)count, type, neighbour(job, side), (int)side, MPI_COMM_WORLD,
                  &requests[2 + side]);
    MPI_Waitall(4, requests, statuses);
}

static void run_exchange(const struct call *call)
{
    const struct job *job = call->job;
    const size_t half = job->count * type_size(job->type);
    void *const sends[] = {call->send, (char *)call->send + half};
    void *const recvs[] = {call->recv, (char *)call->recv + half};
    exchange(job, sends, recvs, job->count, job->mpi_type);
}

static void run_halo(const struct call *call)
{
    const struct cube *cube = call->job->cube;
    cube_pack(cube, cube->own, call->recv, cube->outgoing);
    run_exchange(&(struct call){.job = call->job, .send = cube->outgoing, .recv = cube->incoming});
    cube_unpack(cube, cube->ghosts, call->recv, cube->incoming);
}

void run_halo_with_datatypes(const struct call *call)
{
    const struct cube *cube = call->job->cube;
    double *field = call->recv;
    void *const sends[] = {field + cube->own[0], field + cube->own[1]};
    void *const recvs[] = {field + cube->ghosts[0], field + cube->ghosts[1]};
    exchange(call->job, sends, recvs, 1, cube->face);
}

/* A plan is timed against cohort's own allreduce instead. */
#define run_plan NULL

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
