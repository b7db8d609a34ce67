/* The Fortran entry points that would bypass the C ones. In Open MPI that is all of them. In MPICH
 * and its relatives it is those of mpi_f08 that have no buffer. A handle of mpi_f08 is passed like
 * an integer. */
#include "pmpi/entry/arguments.h"
#include "pmpi/entry/fortran_values.h"
#include "pmpi/watch/activity.h"

#define ALIAS(name, function) extern __typeof__(function)(name) __attribute__((alias(#function)))
#ifdef OPEN_MPI
#define EXPORT(lower, upper)            \
    ALIAS(mpi_##lower, on_##lower);     \
    ALIAS(mpi_##lower##_, on_##lower);  \
    ALIAS(mpi_##lower##__, on_##lower); \
    ALIAS(MPI_##upper, on_##lower);     \
    ALIAS(mpi_##lower##_f08_, on_##lower);
#define WITH_ADDRESS FUNCTION
#else
#define EXPORT(lower, upper) ALIAS(mpi_##lower##_f08_, on_##lower);
#define WITH_ADDRESS(...)
#endif

static void on_init(MPI_Fint *error)
{
    fortran_answer(error, layer_start(PMPI_Init(NULL, NULL)));
}
EXPORT(init, INIT)

static void on_init_thread(const MPI_Fint *required, MPI_Fint *provided, MPI_Fint *error)
{
    int level = 0;
    fortran_answer(error, layer_start(PMPI_Init_thread(NULL, NULL, (int)*required, &level)));
    *provided = level;
}
EXPORT(init_thread, INIT_THREAD)

/* Arrays of integers, and integers that a call sets, are passed on as they are. So where Fortran's
 * are wider than an int, only the calls at the end of this file are exported. */
#if SIZEOF_MPI_FINT == SIZEOF_INT
#define EXPORT_ROW EXPORT
#else
#define EXPORT_ROW(...)
#endif

/* Only a call with a string has a `length`. */
#define FUNCTION(name, lower, upper, path, kind, traits, ...)                            \
    __typeof__(PMPI_##name) entry_##name;                                                \
    __attribute__((unused)) static void on_##lower(LIST(FORTRAN_PARAMETER, __VA_ARGS__), \
                                                   MPI_Fint *error, size_t length)       \
    {                                                                                    \
        activity_own()->caller = CALL_SITE();                                            \
        (void)length;                                                                    \
        struct fortran_results results;                                                  \
        results.count = 0;                                                               \
        fortran_answer(error, entry_##name(LIST(FROM_FORTRAN, __VA_ARGS__)));            \
        if (results.count)                                                               \
            fortran_return(&results);                                                    \
    }                                                                                    \
    EXPORT_ROW(lower, upper)
#define WITH_COUNTS WITH_ADDRESS
#define ONLY_IN_C(...)
#define COUNT_TYPE int
#define DISPLACEMENT_TYPE int
#include "pmpi/entry/functions.h"

#if SIZEOF_MPI_FINT != SIZEOF_INT
EXPORT(comm_free, COMM_FREE)
EXPORT(comm_disconnect, COMM_DISCONNECT)
EXPORT(barrier, BARRIER)
#ifdef OPEN_MPI
EXPORT(bcast, BCAST)
EXPORT(allreduce, ALLREDUCE)
EXPORT(reduce, REDUCE)
EXPORT(reduce_scatter_block, REDUCE_SCATTER_BLOCK)
EXPORT(allgather, ALLGATHER)
EXPORT(alltoall, ALLTOALL)
EXPORT(gather, GATHER)
EXPORT(scatter, SCATTER)
#endif
#endif
