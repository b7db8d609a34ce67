#include "base/mpi_library.h"

#include "base/error.h"

#include <stdlib.h>
#include <string.h>

/* Open MPI's handles are pointers and MPICH's are integers, so any other call would crash. */
cohort_status mpi_library_check(void)
{
#ifdef OPEN_MPI
    const bool built_with_open_mpi = true;
#else
    const bool built_with_open_mpi = false;
#endif
    enum { LONGEST_VERSION_OF_ANY_MPI = 8192 };
    char version[LONGEST_VERSION_OF_ANY_MPI + MPI_MAX_LIBRARY_VERSION_STRING] = "";
    int length = 0;
    /* Not PMPI_: this asks where the program's own calls go. */
    MPI_Get_library_version(version, &length);
    const bool is_other = built_with_open_mpi
                              ? strstr(version, "MPICH") || strstr(version, "Intel(R) MPI")
                              : strstr(version, "Open MPI") != NULL;
    if (is_other)
        return FAIL(COHORT_ERR_LAUNCH,
                    "cohort was built with %s, but the program runs on \"%.*s\"; build both with "
                    "the same MPI",
                    built_with_open_mpi ? "Open MPI" : "another MPI", (int)strcspn(version, ",\n"),
                    version);
    return COHORT_OK;
}

/* Open MPI yields when it is told to, or else when mpirun knows the node to be oversubscribed. */
bool mpi_library_yields(void)
{
    const char *value = getenv("OMPI_MCA_mpi_yield_when_idle");
    if (!value)
        value = getenv("OMPI_MCA_mpi_oversubscribe");
#ifdef OPEN_MPI
    return value && (strcmp(value, "1") == 0 || strcmp(value, "true") == 0);
#else
    return false;
#endif
}
