#include "with_nccl.h"

#include "base/library.h"
#include "base/types.h"
#include "fatal.h"

#include <nccl.h>
#include <string.h>

#define NCCL_FUNCTIONS(X) \
    X(ncclAllGather)      \
    X(ncclAllReduce)      \
    X(ncclBroadcast)      \
    X(ncclCommDestroy)    \
    X(ncclCommInitRank)   \
    X(ncclGetErrorString) \
    X(ncclGetUniqueId)    \
    X(ncclGroupEnd)       \
    X(ncclGroupStart)     \
    X(ncclRecv)           \
    X(ncclReduce)         \
    X(ncclReduceScatter)  \
    X(ncclSend)

#define AS_POINTER(function) __typeof__(function) *(function);
#define AS_SYMBOL(function) {#function, &loaded.function},
static struct {
    NCCL_FUNCTIONS(AS_POINTER)
} loaded;

static const struct gpu_runtime *gpu;
static ncclComm_t comm;

static void require_nccl(ncclResult_t code, const char *function)
{
    if (code != ncclSuccess)
        fatal("%s failed: %s", function, loaded.ncclGetErrorString(code));
}
#define NCCL(function, ...) require_nccl(loaded.function(__VA_ARGS__), #function)

#define NO_NCCL_TYPE ((ncclDataType_t)-1)

static ncclDataType_t nccl_type(const struct job *job)
{
    static const ncclDataType_t types[TYPE_LIMIT] = {
        [COHORT_I8] = ncclInt8,
        [COHORT_I16] = NO_NCCL_TYPE,
        [COHORT_I32] = ncclInt32,
        [COHORT_I64] = ncclInt64,
        [COHORT_U8] = ncclUint8,
        [COHORT_U16] = NO_NCCL_TYPE,
        [COHORT_U32] = ncclUint32,
        [COHORT_U64] = ncclUint64,
        [COHORT_F16] = ncclFloat16,
        [COHORT_BF16] = (ncclDataType_t)9, /* older headers name ncclBfloat16 only for C++ */
        [COHORT_F32] = ncclFloat32,
        [COHORT_F64] = ncclFloat64,
        [COHORT_COMPLEX_F32] = NO_NCCL_TYPE,
        [COHORT_COMPLEX_F64] = NO_NCCL_TYPE,
        [COHORT_F64_INDEXED] = NO_NCCL_TYPE,
    };
    return types[job->type];
}

static ncclRedOp_t nccl_op(const struct job *job)
{
    static const ncclRedOp_t ops[] = {ncclSum, ncclProd, ncclMin, ncclMax, ncclAvg};
    return ops[job->op - COHORT_SUM];
}

/* What NCCL has no call for is a group of sends and receives, as in nccl-tests. */
static void run_as_messages(const struct call *call)
{
    const struct job *job = call->job;
    const struct collective *shape = &collective_table[job->kind];
    const size_t size = type_size(job->type);
    NCCL(ncclGroupStart, );
    for (size_t block = 0; block < job->blocks && call_send_count(call); block++) {
        const int peer = shape->receivers == NEIGHBOURS ? neighbour(job, block) : (int)block;
        const size_t offset = shape->splits_send ? job->offsets[block] : 0;
        const size_t count = shape->splits_send ? job->counts[block] : job->own_count;
        if (shape->receivers != THE_ROOT || peer == call->root)
            NCCL(ncclSend, (char *)call->send + offset * size, count * size, ncclUint8, peer, comm,
                 gpu->stream);
    }
    /* Backwards, which pairs an exchange's two messages rightly on one or two ranks. */
    for (size_t block = call_piece_count(call); block-- > 0;) {
        const struct piece piece = call_piece(call, block);
        NCCL(ncclRecv, (char *)call->recv + piece.offset * size, piece.count * size, ncclUint8,
             piece.source, comm, gpu->stream);
    }
    NCCL(ncclGroupEnd, );
}

static void run_with_nccl(const struct call *call)
{
    const struct job *job = call->job;
    const size_t bytes = job->count * type_size(job->type);
#define OPERANDS call->send, call->recv, job->count, nccl_type(job), nccl_op(job)
    if (job->kind == KIND_allreduce)
        NCCL(ncclAllReduce, OPERANDS, comm, gpu->stream);
    else if (job->kind == KIND_reduce)
        NCCL(ncclReduce, OPERANDS, call->root, comm, gpu->stream);
    else if (job->kind == KIND_reduce_scatter)
        NCCL(ncclReduceScatter, OPERANDS, comm, gpu->stream);
    else if (job->kind == KIND_broadcast)
        NCCL(ncclBroadcast, call->recv, call->recv, bytes, ncclUint8, call->root, comm,
             gpu->stream);
    else if (job->kind == KIND_allgather)
        NCCL(ncclAllGather, call->send, call->recv, bytes, ncclUint8, comm, gpu->stream);
    else
        run_as_messages(call);
    if (!job->stream)
        gpu->wait();
}

runner *runner_nccl(const struct job *job)
{
    const enum combination combines = collective_table[job->kind].combines;
    const bool can_combine =
        combines == ALL_RANKS && nccl_type(job) != NO_NCCL_TYPE && job->op <= COHORT_AVG;
    const bool has_call = job->kind != KIND_barrier && job->kind != KIND_halo;
    return comm && has_call && (!combines || can_combine) ? run_with_nccl : NULL;
}

void plain_nccl_stop(void)
{
    if (comm)
        NCCL(ncclCommDestroy, comm);
}

/* Where ranks share a GPU, starting NCCL would fail on some and hang the rest. */
static bool cohort_uses_nccl(cohort_group *world)
{
    const int32_t zero = 0;
    void *probe = gpu->allocate(sizeof zero);
    gpu->copy(probe, &zero, sizeof zero);
    require(cohort_allreduce(probe, probe, 1, COHORT_I32, COHORT_SUM, world, cohort_now()));
    gpu->release(probe);
    return strcmp(cohort_last_route(world), "nccl") == 0;
}

void plain_nccl_start(const struct gpu_runtime *runtime, cohort_group *world)
{
    static const char *const soname = "libnccl.so.2";
    static const struct symbol symbols[] = {NCCL_FUNCTIONS(AS_SYMBOL)};
    gpu = runtime;
    if (!cohort_uses_nccl(world))
        return;
    if (!library_bind(library_open(&soname, 1, NCCL_LIBDIR), symbols, COUNT_OF(symbols)))
        fatal("cannot load the NCCL library, %s", soname);
    ncclUniqueId id = {{0}};
    if (cohort_rank(world) == 0)
        NCCL(ncclGetUniqueId, &id);
    MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, MPI_COMM_WORLD);
    NCCL(ncclCommInitRank, &comm, cohort_size(world), id, cohort_rank(world));
}
