#include "base/own_comm.h"

#include "base/error.h"

cohort_status own_comm_explain(cohort_status status)
{
    return status == COHORT_OK
               ? status
               : FAIL(status, "%s; MPI may have run out of communicators", error_text());
}

/* Frees `members`. */
static cohort_status finish(cohort_status status, MPI_Group members, MPI_Comm *made)
{
    PMPI_Group_free(&members);
    if (status == COHORT_OK)
        PMPI_Comm_set_errhandler(*made, MPI_ERRORS_RETURN);
    else
        *made = MPI_COMM_NULL;
    return own_comm_explain(status);
}

static cohort_status make(struct comm_source source, MPI_Group members, MPI_Comm *made)
{
    return finish(CALL_MPI(MPI_Comm_create_group, source.parent, members, source.tag, made),
                  members, made);
}

cohort_status own_comm_first(MPI_Comm comm, MPI_Comm *made)
{
    MPI_Group all = MPI_GROUP_NULL;
    TRY_MPI(MPI_Comm_group, comm, &all);
    return finish(CALL_MPI(MPI_Comm_create, comm, all, made), all, made);
}

cohort_status own_comm_copy(struct comm_source source, MPI_Comm like, MPI_Comm *made)
{
    MPI_Group all = MPI_GROUP_NULL;
    TRY_MPI(MPI_Comm_group, like, &all);
    return make(source, all, made);
}

cohort_status own_comm_select(struct comm_source source, MPI_Comm like, const int *ranks, int count,
                              MPI_Comm *made)
{
    MPI_Group all = MPI_GROUP_NULL;
    MPI_Group some = MPI_GROUP_NULL;
    TRY_MPI(MPI_Comm_group, like, &all);
    const cohort_status status = CALL_MPI(MPI_Group_incl, all, count, ranks, &some);
    PMPI_Group_free(&all);
    return status == COHORT_OK ? make(source, some, made) : status;
}

void own_comm_free(MPI_Comm *comm)
{
    if (*comm != MPI_COMM_NULL)
        PMPI_Comm_free(comm);
}

void own_comm_close(MPI_Comm *comm, bool has_failed)
{
    if (has_failed)
        *comm = MPI_COMM_NULL;
    own_comm_free(comm);
}
