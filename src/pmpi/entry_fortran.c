/* The Fortran entry points that would bypass the C ones. In Open MPI that is all of them. In MPICH
 * it is those of mpi_f08 that have no buffer. A handle of mpi_f08 is passed like an integer. */
#include "pmpi/comms.h"
#include "pmpi/intercept.h"

#define ALIAS(name, function) extern __typeof__(function)(name) __attribute__((alias(#function)))
#ifdef OPEN_MPI
#define EXPORT(lower, upper)            \
    ALIAS(mpi_##lower, on_##lower);     \
    ALIAS(mpi_##lower##_, on_##lower);  \
    ALIAS(mpi_##lower##__, on_##lower); \
    ALIAS(MPI_##upper, on_##lower);     \
    ALIAS(mpi_##lower##_f08_, on_##lower)
#else
#define EXPORT(lower, upper) ALIAS(mpi_##lower##_f08_, on_##lower)
#endif

typedef const MPI_Fint *integer;

/* In mpi_f08 the argument is optional. */
static void answer(MPI_Fint *error, int code)
{
    if (error)
        *error = code;
}

static void on_init(MPI_Fint *error)
{
    answer(error, layer_start(PMPI_Init(NULL, NULL)));
}
EXPORT(init, INIT);

static void on_init_thread(integer required, MPI_Fint *provided, MPI_Fint *error)
{
    int level = 0;
    answer(error, layer_start(PMPI_Init_thread(NULL, NULL, *required, &level)));
    *provided = level;
}
EXPORT(init_thread, INIT_THREAD);

static int release_by(int (*release)(MPI_Comm *comm), MPI_Fint *handle)
{
    MPI_Comm comm = PMPI_Comm_f2c(*handle);
    const int code = comm_release(&comm, release);
    if (code == MPI_SUCCESS)
        *handle = PMPI_Comm_c2f(comm);
    return code;
}

static void on_comm_free(MPI_Fint *comm, MPI_Fint *error)
{
    answer(error, release_by(PMPI_Comm_free, comm));
}
EXPORT(comm_free, COMM_FREE);

static void on_comm_disconnect(MPI_Fint *comm, MPI_Fint *error)
{
    answer(error, release_by(PMPI_Comm_disconnect, comm));
}
EXPORT(comm_disconnect, COMM_DISCONNECT);

static void on_barrier(integer comm, MPI_Fint *error)
{
    const struct mpi_call call = {.kind = CALL_BARRIER, .comm = PMPI_Comm_f2c(*comm)};
    answer(error, intercept(&call));
}
EXPORT(barrier, BARRIER);

#ifdef OPEN_MPI

/* Fortran's constants are common blocks, of which libmpi defines the compiler's spelling. */
#define COMMON_BLOCK(lower, upper)                                                                 \
    extern char(lower) __attribute__((weak)), lower##_ __attribute__((weak)),                      \
        lower##__ __attribute__((weak)), (upper) __attribute__((weak));                            \
    static bool is_##lower(const char *address)                                                    \
    {                                                                                              \
        return address && (address == &lower##_ || address == &(lower) || address == &lower##__ || \
                           address == &(upper));                                                   \
    }
COMMON_BLOCK(mpi_fortran_in_place, MPI_FORTRAN_IN_PLACE)
COMMON_BLOCK(mpi_fortran_bottom, MPI_FORTRAN_BOTTOM)

static char *address_of(char *buffer)
{
    if (is_mpi_fortran_in_place(buffer))
        return MPI_IN_PLACE;
    return is_mpi_fortran_bottom(buffer) ? MPI_BOTTOM : buffer;
}

static struct operand operand_of(char *buffer, integer count, integer type)
{
    return (struct operand){address_of(buffer), *count, PMPI_Type_f2c(*type)};
}

static void on_bcast(char *buffer, integer count, integer type, integer root, integer comm,
                     MPI_Fint *error)
{
    const struct operand data = operand_of(buffer, count, type);
    answer(error, intercept_move(CALL_BROADCAST, data, data, *root, PMPI_Comm_f2c(*comm)));
}
EXPORT(bcast, BCAST);

#define REDUCTION char *send, char *recv, integer count, integer type, integer op
#define REDUCE(kind, root)                                                                \
    answer(error, intercept_reduce(kind, address_of(send), operand_of(recv, count, type), \
                                   PMPI_Op_f2c(*op), root, PMPI_Comm_f2c(*comm)))

static void on_allreduce(REDUCTION, integer comm, MPI_Fint *error)
{
    REDUCE(CALL_ALLREDUCE, 0);
}
EXPORT(allreduce, ALLREDUCE);

static void on_reduce(REDUCTION, integer root, integer comm, MPI_Fint *error)
{
    REDUCE(CALL_REDUCE, *root);
}
EXPORT(reduce, REDUCE);

static void on_reduce_scatter_block(REDUCTION, integer comm, MPI_Fint *error)
{
    REDUCE(CALL_REDUCE_SCATTER, 0);
}
EXPORT(reduce_scatter_block, REDUCE_SCATTER_BLOCK);

#define BOTH_SIDES \
    char *send, integer send_count, integer send_type, char *recv, integer count, integer type
#define MOVE(kind, root)                                                        \
    answer(error, intercept_move(kind, operand_of(send, send_count, send_type), \
                                 operand_of(recv, count, type), root, PMPI_Comm_f2c(*comm)))

static void on_allgather(BOTH_SIDES, integer comm, MPI_Fint *error)
{
    MOVE(CALL_ALLGATHER, 0);
}
EXPORT(allgather, ALLGATHER);

static void on_alltoall(BOTH_SIDES, integer comm, MPI_Fint *error)
{
    MOVE(CALL_ALLTOALL, 0);
}
EXPORT(alltoall, ALLTOALL);

static void on_gather(BOTH_SIDES, integer root, integer comm, MPI_Fint *error)
{
    MOVE(CALL_GATHER, *root);
}
EXPORT(gather, GATHER);

static void on_scatter(BOTH_SIDES, integer root, integer comm, MPI_Fint *error)
{
    MOVE(CALL_SCATTER, *root);
}
EXPORT(scatter, SCATTER);

#endif
