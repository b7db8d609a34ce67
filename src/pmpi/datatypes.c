#include "pmpi/datatypes.h"

struct known_type known_types[1 << KNOWN_TYPE_BITS];
struct known_op known_ops[1 << KNOWN_OP_BITS];

enum { SUM, MAX, MIN, PROD, LAND, LOR, LXOR, BAND, BOR, BXOR };
static const MPI_Op mpi_ops[MPI_OP_COUNT] = {MPI_SUM, MPI_MAX,  MPI_MIN,  MPI_PROD, MPI_LAND,
                                             MPI_LOR, MPI_LXOR, MPI_BAND, MPI_BOR,  MPI_BXOR};

/* The standard's classes of types, and the ops that it allows on each. */
enum class { SIGNED, UNSIGNED, FORTRAN_INTEGER, REAL, COMPLEX, LOGICAL, BYTE, TEXT, CLASS_COUNT };

#define AS(op) [op] = COHORT_##op
#define ARITHMETIC AS(SUM), AS(MAX), AS(MIN), AS(PROD)
#define BITWISE AS(BAND), AS(BOR), AS(BXOR)
static const struct {
    cohort_type smallest; /* the next ones are twice the size each */
    unsigned smallest_size, largest_size;
    cohort_op ops[MPI_OP_COUNT];
} classes[CLASS_COUNT] = {
    [SIGNED] = {COHORT_I8, 1, 8, {ARITHMETIC, BITWISE, AS(LAND), AS(LOR)}},
    [UNSIGNED] = {COHORT_U8, 1, 8, {ARITHMETIC, BITWISE, AS(LAND), AS(LOR)}},
    [FORTRAN_INTEGER] = {COHORT_I8, 1, 8, {ARITHMETIC, BITWISE}},
    [REAL] = {COHORT_F32, 4, 8, {ARITHMETIC}},
    [COMPLEX] = {COHORT_COMPLEX_F32, 8, 16, {AS(SUM), AS(PROD)}},
    /* Bitwise, which keeps whatever pattern the compiler uses for true. */
    [LOGICAL] = {COHORT_U8, 1, 8, {[LAND] = COHORT_BAND, [LOR] = COHORT_BOR, [LXOR] = COHORT_BXOR}},
    [BYTE] = {COHORT_U8, 1, 1, {BITWISE}},
};

/* Open MPI saturates narrow sums and compares unsigned longs as signed, and C's complex product
 * has rules of its own for infinities. A program may have come to rely on any of that. */
static bool result_may_differ(const struct known_type *known, enum class class, int op)
{
    if (op == MIN || op == MAX)
        return known->handle == MPI_UNSIGNED_LONG;
    return (op == PROD && class == COMPLEX) || ((op == SUM || op == PROD) && known->size <= 2);
}

static void learn(MPI_Datatype handle, enum class class)
{
    int size = 0;
    if (handle == MPI_DATATYPE_NULL || PMPI_Type_size(handle, &size) != MPI_SUCCESS || size == 0)
        return;
    struct known_type *known = datatype_entry(handle);
    *known = (struct known_type){.handle = handle, .size = (unsigned)size};
    if (known->size >= classes[class].smallest_size && known->size <= classes[class].largest_size)
        known->type =
            classes[class].smallest + __builtin_ctz(known->size / classes[class].smallest_size);
    for (int op = 0; op < MPI_OP_COUNT; op++) {
        known->ops[op] = (unsigned char)classes[class].ops[op];
        known->reasons[op] = !known->type || !known->ops[op]       ? REASON_TYPE
                             : result_may_differ(known, class, op) ? REASON_RESULT_MAY_DIFFER
                                                                   : REASON_NONE;
    }
}

#define LEARN(class, ...)                              \
    do {                                               \
        const MPI_Datatype handles[] = {__VA_ARGS__};  \
        for (size_t i = 0; i < COUNT_OF(handles); i++) \
            learn(handles[i], class);                  \
    } while (0)

/* NOLINTBEGIN(bugprone-sizeof-expression): Open MPI's handles are pointers. */
void datatypes_start(void)
{
    for (int op = 0; op < MPI_OP_COUNT; op++)
        *op_entry(mpi_ops[op]) = (struct known_op){mpi_ops[op], true, op};
    LEARN(SIGNED, MPI_INT, MPI_LONG, MPI_LONG_LONG, MPI_SHORT, MPI_SIGNED_CHAR, MPI_INT8_T,
          MPI_INT16_T, MPI_INT32_T, MPI_INT64_T);
    LEARN(UNSIGNED, MPI_UNSIGNED, MPI_UNSIGNED_LONG, MPI_UNSIGNED_LONG_LONG, MPI_UNSIGNED_SHORT,
          MPI_UNSIGNED_CHAR, MPI_UINT8_T, MPI_UINT16_T, MPI_UINT32_T, MPI_UINT64_T);
    LEARN(FORTRAN_INTEGER, MPI_INTEGER, MPI_AINT, MPI_COUNT);
    LEARN(REAL, MPI_DOUBLE, MPI_FLOAT, MPI_DOUBLE_PRECISION, MPI_REAL);
    LEARN(COMPLEX, MPI_C_DOUBLE_COMPLEX, MPI_C_FLOAT_COMPLEX, MPI_CXX_DOUBLE_COMPLEX,
          MPI_CXX_FLOAT_COMPLEX, MPI_DOUBLE_COMPLEX, MPI_COMPLEX);
    LEARN(LOGICAL, MPI_LOGICAL, MPI_C_BOOL, MPI_CXX_BOOL);
    LEARN(BYTE, MPI_BYTE);
    LEARN(TEXT, MPI_CHAR, MPI_CHARACTER, MPI_WCHAR, MPI_PACKED);
    /* An MPI that was built without Fortran may lack these. */
#if defined(MPI_INTEGER8) && defined(MPI_REAL8) && defined(MPI_COMPLEX16)
    LEARN(FORTRAN_INTEGER, MPI_INTEGER1, MPI_INTEGER2, MPI_INTEGER4, MPI_INTEGER8);
    LEARN(REAL, MPI_REAL4, MPI_REAL8);
    LEARN(COMPLEX, MPI_COMPLEX8, MPI_COMPLEX16);
#endif
}
/* NOLINTEND(bugprone-sizeof-expression) */

static int combiner_of(MPI_Datatype type)
{
    int combiner = MPI_UNDEFINED;
#if MPI_VERSION >= 4
    MPI_Count counts[4];
    PMPI_Type_get_envelope_c(type, &counts[0], &counts[1], &counts[2], &counts[3], &combiner);
    /* MPI_Type_get_contents refuses a type that was made with large counts. */
    return counts[2] ? MPI_UNDEFINED : combiner;
#else
    int counts[3];
    PMPI_Type_get_envelope(type, &counts[0], &counts[1], &counts[2], &combiner);
    return combiner;
#endif
}

/* Sizes and extents cannot tell, since a type without gaps may still permute its elements. */
static bool keeps_order(MPI_Datatype type) /* NOLINT(misc-no-recursion): types are trees */
{
    const int combiner = combiner_of(type);
    if (combiner != MPI_COMBINER_CONTIGUOUS && combiner != MPI_COMBINER_DUP)
        return combiner == MPI_COMBINER_NAMED;
    int count = 0;
    MPI_Aint unused = 0;
    MPI_Datatype inner = MPI_DATATYPE_NULL;
    PMPI_Type_get_contents(type, combiner == MPI_COMBINER_CONTIGUOUS, 0, 1, &count, &unused,
                           &inner);
    const int inner_combiner = combiner_of(inner);
    const bool keeps = keeps_order(inner);
    if (inner_combiner != MPI_COMBINER_NAMED && inner_combiner != MPI_COMBINER_F90_INTEGER &&
        inner_combiner != MPI_COMBINER_F90_REAL && inner_combiner != MPI_COMBINER_F90_COMPLEX)
        PMPI_Type_free(&inner);
    return keeps;
}

bool datatype_measure(const struct operand *operand, struct footprint *footprint)
{
    /* MPI has no other way to ask whether a type is valid and committed. */
    if (operand->count < 0 || PMPI_Send(operand->base, operand->count > 0, operand->type,
                                        MPI_PROC_NULL, 0, layer.self) != MPI_SUCCESS)
        return false;
    /* MPICH does not look at the type of an empty message. */
    *footprint = (struct footprint){0};
    if (operand->count == 0)
        return true;
    MPI_Count lower_bound = 0;
    PMPI_Type_size_x(operand->type, &footprint->size);
    PMPI_Type_get_extent_x(operand->type, &lower_bound, &footprint->extent);
    PMPI_Type_get_true_extent_x(operand->type, &footprint->first, &footprint->span);
    footprint->is_dense = footprint->size == footprint->extent && keeps_order(operand->type);
    return true;
}
