/* A message or a collective that a thread may wait for, as the watcher needs to know it. */
#pragma once

#include "pmpi/datatypes.h"
#include "pmpi/mpi_call.h"
#include "pmpi/watch/context.h"

struct operation {
    const struct mpi_function *function;
    struct context *context; /* NULL if it is not known */
    uint64_t context_id;     /* the context has been recycled if it now has another */
    MPI_Count count;         /* of this rank's elements */
    MPI_Count derived_size;  /* of one element, if its type is derived and its size is known */
    MPI_Datatype type;       /* 0 if there is no data. A derived one may have been freed. */
    int peers[2], tags[2]; /* of a message, by side; MPI_PROC_NULL on one that is not waited for */
    uint64_t sequence;     /* of a collective, among the context's, from 1; or 0 */
    int root;              /* or the target of a call with ANY_PEER; negative if there is none */
};

#define OPERATION_MEMBERS(X) \
    X(function)              \
    X(context)               \
    X(context_id)            \
    X(count)                 \
    X(derived_size)          \
    X(type) X(peers[SEND]) X(peers[RECV]) X(tags[SEND]) X(tags[RECV]) X(sequence) X(root)

static ALWAYS_INLINE bool function_is_message(const struct mpi_function *function)
{
    return call_shapes[function->kind].is_message;
}

static ALWAYS_INLINE struct operation operation_on(const struct mpi_function *function,
                                                   struct context *context)
{
    return (struct operation){
        .function = function,
        .context = context,
        .context_id = context ? atomic_load_explicit(&context->id, memory_order_relaxed) : 0};
}

/* NULL if it is not known, or has been closed since. */
static inline const struct context *operation_context(const struct operation *operation)
{
    const struct context *context = operation->context;
    return context && context->id == operation->context_id ? context : NULL;
}

static inline MPI_Count operation_bytes(const struct operation *operation)
{
    return operation->count * (operation->derived_size + datatype_entry(operation->type)->size);
}

/* Numbers a collective that this rank begins. */
static ALWAYS_INLINE struct operation operation_of_collective(const struct mpi_function *function,
                                                              struct context *context)
{
    struct operation operation = operation_on(function, context);
    if (context && !has_trait(function, UNNUMBERED)) {
        operation.sequence = atomic_load_explicit(&context->collectives, memory_order_relaxed) + 1;
        atomic_store_explicit(&context->collectives, operation.sequence, memory_order_relaxed);
    }
    return operation;
}
