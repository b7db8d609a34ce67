#include "pmpi/mpi_call.h"

#include "pmpi/layer.h"

#define BOTH_SIDES \
    send->base, (count_type)send->count, send->type, recv->base, (count_type)recv->count, recv->type
#define REDUCTION send->base, recv->base, (count_type)recv->count, recv->type, call->op

#define FORWARD(name, suffix, counts)                                                              \
    static inline int name(const struct mpi_call *call)                                            \
    {                                                                                              \
        typedef counts count_type;                                                                 \
        const struct operand *send = &call->sides[SEND], *recv = &call->sides[RECV];               \
        switch (call->kind) {                                                                      \
        case CALL_BROADCAST:                                                                       \
            return PMPI_Bcast##suffix(recv->base, (count_type)recv->count, recv->type, call->root, \
                                      call->comm);                                                 \
        case CALL_ALLREDUCE:                                                                       \
            return PMPI_Allreduce##suffix(REDUCTION, call->comm);                                  \
        case CALL_REDUCE:                                                                          \
            return PMPI_Reduce##suffix(REDUCTION, call->root, call->comm);                         \
        case CALL_REDUCE_SCATTER:                                                                  \
            return PMPI_Reduce_scatter_block##suffix(REDUCTION, call->comm);                       \
        case CALL_ALLGATHER:                                                                       \
            return PMPI_Allgather##suffix(BOTH_SIDES, call->comm);                                 \
        case CALL_ALLTOALL:                                                                        \
            return PMPI_Alltoall##suffix(BOTH_SIDES, call->comm);                                  \
        case CALL_GATHER:                                                                          \
            return PMPI_Gather##suffix(BOTH_SIDES, call->root, call->comm);                        \
        case CALL_SCATTER:                                                                         \
            return PMPI_Scatter##suffix(BOTH_SIDES, call->root, call->comm);                       \
        default:                                                                                   \
            return PMPI_Barrier(call->comm);                                                       \
        }                                                                                          \
    }

FORWARD(forward_small, , int)
#if MPI_VERSION >= 4
FORWARD(forward_large, _c, MPI_Count)
#endif

int mpi_call_forward(const struct mpi_call *call)
{
#if MPI_VERSION >= 4
    if (call->sides[SEND].count != (int)call->sides[SEND].count ||
        call->sides[RECV].count != (int)call->sides[RECV].count)
        return forward_large(call);
#endif
    return forward_small(call);
}

int mpi_call_alone(const struct mpi_call *call)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    struct mpi_call alone = *call;
    alone.comm = layer.self;
    alone.root = 0;
    pthread_mutex_lock(&lock);
    const int code = mpi_call_forward(&alone);
    pthread_mutex_unlock(&lock);
    return code;
}
