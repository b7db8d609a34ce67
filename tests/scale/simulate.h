/* For the files that stand in for MPI. The library is linked statically and calls the PMPI_ names,
 * so a test's own definitions take their place. */
#pragma once

#include <mpi.h>
#include <stddef.h>
#include <stdint.h>

/* Defines an MPI function that evaluates `effect` and succeeds. Its parameters follow. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
#define SIMULATE(function, effect, ...)                     \
    int P##function(__VA_ARGS__) /* NOLINT(*-parameter*) */ \
    {                                                       \
        (void)(effect);                                     \
        return MPI_SUCCESS;                                 \
    }

/* Handles are pointers in Open MPI and integers in MPICH. */
#define AS_HANDLE(type, number) ((type)(intptr_t)(number))
#define AS_NUMBER(handle) ((int)(intptr_t)(handle))

/* Of the types that cohort uses for its own data. */
static inline size_t bytes_of_type(MPI_Datatype type)
{
    return type == MPI_BYTE || type == MPI_CHAR ? 1 : type == MPI_INT ? 4 : 8;
}
