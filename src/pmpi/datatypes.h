/* What the layer knows of MPI's types and ops. */
#ifndef PMPI_DATATYPES_H
#define PMPI_DATATYPES_H

#include "pmpi/layer.h"
#include "pmpi/mpi_call.h"
#include "pmpi/reasons.h"

enum { MPI_OP_COUNT = 10, KNOWN_TYPE_BITS = 8 };

/* A predefined type without gaps. */
struct known_type {
    MPI_Datatype handle;
    unsigned size; /* 0 in an empty entry */
    cohort_type type;
    /* By the op's place in mpi_ops. */
    unsigned char ops[MPI_OP_COUNT], reasons[MPI_OP_COUNT];
};

extern struct known_type known_types[1 << KNOWN_TYPE_BITS];
extern const MPI_Op mpi_ops[MPI_OP_COUNT];

void datatypes_start(void);

/* The type's entry, or else an empty one. */
static inline struct known_type *datatype_entry(MPI_Datatype handle)
{
    size_t at = HANDLE_HASH(handle, KNOWN_TYPE_BITS);
    while (known_types[at].handle != handle && known_types[at].size)
        at = (at + 1) % COUNT_OF(known_types);
    return &known_types[at];
}

/* Sets the call's type and op, unless there is a reason to leave the reduction to MPI. */
static inline enum reason datatype_reduction(MPI_Datatype handle, MPI_Op op, struct call *call)
{
    int at = 0;
    while (at < MPI_OP_COUNT && mpi_ops[at] != op)
        at++;
    if (at == MPI_OP_COUNT)
        return REASON_OP;
    const struct known_type *known = datatype_entry(handle);
    call->type = known->type;
    call->op = (cohort_op)known->ops[at];
    return known->size ? (enum reason)known->reasons[at] : REASON_TYPE;
}

/* Where one element's bytes lie, relative to its address. */
struct footprint {
    MPI_Count size, extent, first, span;
    bool is_dense; /* an array of them holds its bytes in order, from its address on, and no more */
};

/* For any type. False if MPI would refuse the operand. */
bool datatype_measure(const struct operand *operand, struct footprint *footprint);

#endif
