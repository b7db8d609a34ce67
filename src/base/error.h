/* This thread's latest error. Code that fails says why here and returns a status; core/failure.h
 * adds the call's name, and then prints it or hands it back. */
#pragma once

#include "base/util.h"
#include "cohort.h"

enum { ERROR_CAPACITY = 4096 };

/* Either may quote error_text() among its arguments. */
PRINTF_LIKE(1) COLD void error_set(const char *format, ...);
#define FAIL(status, ...) (error_set(__VA_ARGS__), (cohort_status)(status))

const char *error_text(void);

/* Tells the compiler that a function which words an error never gives COHORT_OK. */
static ALWAYS_INLINE cohort_status known_failure(cohort_status status)
{
    ASSUME(status != COHORT_OK);
    return status;
}

COLD void error_set_mpi(int code, const char *function);

static inline cohort_status status_of_mpi(int code, const char *function)
{
    if (code == MPI_SUCCESS)
        return COHORT_OK;
    error_set_mpi(code, function);
    return COHORT_ERR_MPI;
}

/* cohort's own calls take their PMPI_ names, which the program's profiler does not see. */
#define CALL_MPI(function, ...) status_of_mpi(P##function(__VA_ARGS__), #function)
#define TRY_MPI(function, ...) TRY(status_of_mpi(P##function(__VA_ARGS__), #function))

/* Collective: if any rank failed, all get the status and the text of the lowest one that did. */
cohort_status error_agree(cohort_status status, MPI_Comm comm);

/* The same for an error that names the ranks at fault itself, whichever rank has found it. */
cohort_status error_share(cohort_status status, MPI_Comm comm);
