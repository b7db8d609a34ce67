/* Stands for another PMPI tool. It takes MPI_Comm_free, and MPI_Init, MPI_Barrier or both. */
#include <mpi.h>

int MPI_Comm_free(MPI_Comm *comm)
{
    return PMPI_Comm_free(comm);
}

#ifndef WITHOUT_INIT
int MPI_Init(int *argc, char ***argv)
{
    return PMPI_Init(argc, argv);
}
#endif

#ifndef WITHOUT_BARRIER
int MPI_Barrier(MPI_Comm comm)
{
    return PMPI_Barrier(comm);
}
#endif
