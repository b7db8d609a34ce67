/* An ordinary MPI and NCCL program: the ranks take GPUs in turn and join in a sum. */
#include <mpi.h>
#include <nccl.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank = 0;
    int size = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    ncclUniqueId id;
    ncclComm_t comm = NULL;
    void *device = NULL;
    int value = rank + 1;
    int gpus = 0;
    int failed = rank == 0 && ncclGetUniqueId(&id);
    MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, MPI_COMM_WORLD);
    failed = failed || cudaGetDeviceCount(&gpus) || cudaSetDevice(rank % gpus) ||
             ncclCommInitRank(&comm, size, id, rank) || cudaMalloc(&device, sizeof value) ||
             cudaMemcpy(device, &value, sizeof value, cudaMemcpyDefault) ||
             ncclAllReduce(device, device, 1, ncclInt, ncclSum, comm, NULL) ||
             cudaMemcpy(&value, device, sizeof value, cudaMemcpyDefault) || ncclCommDestroy(comm);
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    printf("sum %d on %s\n", value, host);
    MPI_Finalize();
    return failed;
}
