/* A correct program that leaves MPI to a library: guest [pthread_exit]. */
#include "pmpi/owner.h"

#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    (void)argv;
    owner_start();
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        sleep(1);
        puts("the results are written");
    }
    if (argc > 1) {
        MPI_Finalize();
        pthread_exit(NULL);
    }
    return 0;
}
