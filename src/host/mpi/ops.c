/* Which of MPI's ops give the promised result, and cohort's own for the rest. */
#include "host/mpi/collectives.h"

#include <pthread.h>

/* cohort_indexed poses as a complex number of its size. They share no op, so it is told apart. */
static const MPI_Datatype datatypes[TYPE_LIMIT] = {
    [COHORT_I8] = MPI_INT8_T,
    [COHORT_I16] = MPI_INT16_T,
    [COHORT_I32] = MPI_INT32_T,
    [COHORT_I64] = MPI_INT64_T,
    [COHORT_U8] = MPI_UINT8_T,
    [COHORT_U16] = MPI_UINT16_T,
    [COHORT_U32] = MPI_UINT32_T,
    [COHORT_U64] = MPI_UINT64_T,
    [COHORT_F32] = MPI_FLOAT,
    [COHORT_F64] = MPI_DOUBLE,
    [COHORT_COMPLEX_F32] = MPI_C_FLOAT_COMPLEX,
    [COHORT_COMPLEX_F64] = MPI_C_DOUBLE_COMPLEX,
    [COHORT_F64_INDEXED] = MPI_C_DOUBLE_COMPLEX,
};

static const MPI_Op predefined[OP_COUNT] = {MPI_SUM,  MPI_PROD, MPI_MIN,  MPI_MAX, MPI_SUM,
                                            MPI_LAND, MPI_LOR,  MPI_BAND, MPI_BOR, MPI_BXOR};

static void apply(cohort_op op, const void *in, void *in_out, int count, MPI_Datatype datatype)
{
    /* The floating-point types, which are commonest, come last. */
    cohort_type type = TYPE_LIMIT - 1;
    while (datatypes[type] != datatype || !op_suits(op, type))
        type--;
    kernel_for(type, op)(in_out, (const void *[]){in, in_out}, 2, (size_t)count);
}

/* NOLINTBEGIN(readability-non-const-parameter): MPI fixes the signature. */
#define USER_FUNCTION(name, op)                                                  \
    static void name(void *in, void *in_out, int *count, MPI_Datatype *datatype) \
    {                                                                            \
        apply(op, in, in_out, *count, *datatype);                                \
    }
USER_FUNCTION(apply_sum, COHORT_SUM)
USER_FUNCTION(apply_prod, COHORT_PROD)
USER_FUNCTION(apply_min, COHORT_MIN)
USER_FUNCTION(apply_max, COHORT_MAX)
/* NOLINTEND(readability-non-const-parameter) */

static MPI_Op own[COHORT_AVG - COHORT_SUM + 1];

static void create_own_ops(void)
{
    MPI_User_function *const functions[] = {apply_sum, apply_prod, apply_min, apply_max, apply_sum};
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        PMPI_Op_create(functions[i], 1, &own[i]);
}

/* Open MPI's vector code saturates narrow sums, MPIs have compared unsigned values as signed, and
 * MPI says nothing of NaN. A non-blocking call may advance under the program's floating-point
 * modes. Elsewhere MPI's own op is kept: a network may offload it, and MPICH has faster algorithms
 * for it. */
static bool needs_own_kernel(cohort_type type, cohort_op op, bool is_blocking)
{
    if (type > COHORT_U64 && !is_blocking)
        return true;
    if (op == COHORT_MIN || op == COHORT_MAX)
        return type > COHORT_I64;
    return (op == COHORT_SUM || op == COHORT_PROD) && type_size(type) <= 2;
}

void mpi_resolve_reduction(struct reduction *reduction, cohort_op op, bool is_blocking)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const bool is_own = needs_own_kernel(reduction->type, op, is_blocking);
    if (is_own)
        pthread_once(&once, create_own_ops);
    reduction->mpi_type = datatypes[reduction->type];
    reduction->mpi_op = (is_own ? own : predefined)[op - COHORT_SUM];
}
