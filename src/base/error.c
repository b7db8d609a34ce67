#include "base/error.h"

#include "base/text.h"

#include <string.h>

static _Thread_local char latest[ERROR_CAPACITY];

void error_set(const char *format, ...)
{
    char buffer[ERROR_CAPACITY];
    struct text text = TEXT_OVER(buffer);
    va_list arguments;
    va_start(arguments, format);
    text_add_list(&text, format, arguments);
    va_end(arguments);
    memcpy(latest, buffer, text.length + 1);
}

const char *error_text(void)
{
    return latest;
}

void error_set_mpi(int code, const char *function)
{
    char reason[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    PMPI_Error_string(code, reason, &length);
    error_set("%s failed: %s", function, reason);
}

static cohort_status agree(cohort_status status, MPI_Comm comm, bool names_rank)
{
    int rank = 0;
    int size = 0;
    PMPI_Comm_rank(comm, &rank);
    PMPI_Comm_size(comm, &size);
    struct {
        int rank, status;
    } first = {status == COHORT_OK ? size : rank, (int)status};
    TRY_MPI(MPI_Allreduce, MPI_IN_PLACE, &first, 1, MPI_2INT, MPI_MINLOC, comm);
    if (first.rank == size)
        return COHORT_OK;
    if (names_rank && rank == first.rank && rank > 0)
        error_set("on rank %d: %s", rank, latest);
    TRY_MPI(MPI_Bcast, latest, ERROR_CAPACITY, MPI_CHAR, first.rank, comm);
    return (cohort_status)first.status;
}

cohort_status error_agree(cohort_status status, MPI_Comm comm)
{
    return agree(status, comm, true);
}

cohort_status error_share(cohort_status status, MPI_Comm comm)
{
    return agree(status, comm, false);
}
