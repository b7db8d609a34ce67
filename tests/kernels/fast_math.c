/* A plain MPI program for the drop-in layer, linked with -ffast-math, so subnormals count as zero.
 * Rank r gives the float whose bits are r + 1, and then a term of 1 + 2^-30, rounded upwards. */
#include <fenv.h>
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const uint32_t own = (uint32_t)rank + 1;
    uint32_t least, greatest;
    MPI_Allreduce(&own, &least, 1, MPI_FLOAT, MPI_MIN, MPI_COMM_WORLD);
    MPI_Allreduce(&own, &greatest, 1, MPI_FLOAT, MPI_MAX, MPI_COMM_WORLD);
    float sum = rank ? 0x1p-30F : 1;
    fesetround(FE_UPWARD);
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    printf("MIN %u, MAX %u, SUM %a\n", least, greatest, sum);
    MPI_Finalize();
    return 0;
}
