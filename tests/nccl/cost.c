/* Repeats one call on a stream, for count-instructions to look at. */
#include <cohort.h>
#include <cuda_runtime_api.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv)
{
    cohort_group *world = NULL;
    double *send = NULL;
    cudaStream_t stream = NULL;
    if (argc != 3 || cohort_init(MPI_COMM_WORLD, NULL, &world) || cohort_size(world) != 2 ||
        cudaMalloc((void **)&send, 4 * sizeof *send) || cudaStreamCreate(&stream))
        return 1;
    double *recv = send + 2;
    const int peer = 1 - cohort_rank(world);
    const size_t counts[2] = {1, 1};
    const cohort_when when = cohort_on_stream(stream);
    const char *name = argv[1];

    for (long calls = strtol(argv[2], NULL, 10); calls > 0; calls--) {
        if (strcmp(name, "allreduce") == 0)
            cohort_allreduce(send, recv, 1, COHORT_F64, COHORT_SUM, world, when);
        else if (strcmp(name, "reduce") == 0)
            cohort_reduce(send, recv, 1, COHORT_F64, COHORT_SUM, 0, world, when);
        else if (strcmp(name, "reduce_scatter") == 0)
            cohort_reduce_scatter(send, recv, 1, COHORT_F64, COHORT_SUM, world, when);
        else if (strcmp(name, "broadcast") == 0)
            cohort_broadcast(send, 1, COHORT_F64, 0, world, when);
        else if (strcmp(name, "allgather") == 0)
            cohort_allgather(send, recv, 1, COHORT_F64, world, when);
        else if (strcmp(name, "alltoall") == 0)
            cohort_alltoall(send, recv, 1, COHORT_F64, world, when);
        else if (strcmp(name, "alltoallv") == 0)
            cohort_alltoallv(send, counts, NULL, recv, counts, NULL, COHORT_F64, world, when);
        else
            cohort_exchange(&(cohort_outgoing){send, 1, peer, 0}, 1,
                            &(cohort_incoming){recv, 1, peer, 0}, 1, COHORT_F64, world, when);
    }
    return cohort_finalize(&world) != COHORT_OK;
}
