/* Repeats each call on a stream, for count-instructions to look at. */
#include <cohort.h>
#include <cuda_runtime_api.h>
#include <stdlib.h>

/* Not inlined, since the profile is read by this name. */
__attribute__((noinline)) static void call_each(const double *send, double *recv,
                                                cohort_group *world, cohort_when when)
{
    const size_t counts[2] = {1, 1};
    const int peer = 1 - cohort_rank(world);
    cohort_barrier(world, when);
    cohort_broadcast(recv, 1, COHORT_F64, 0, world, when);
    cohort_allreduce(send, recv, 1, COHORT_F64, COHORT_SUM, world, when);
    cohort_reduce(send, recv, 1, COHORT_F64, COHORT_SUM, 0, world, when);
    cohort_reduce_scatter(send, recv, 1, COHORT_F64, COHORT_SUM, world, when);
    cohort_allgather(send, recv, 1, COHORT_F64, world, when);
    cohort_alltoall(send, recv, 1, COHORT_F64, world, when);
    cohort_gather(send, recv, 1, COHORT_F64, 0, world, when);
    cohort_scatter(send, recv, 1, COHORT_F64, 0, world, when);
    cohort_allgatherv(send, 1, recv, counts, NULL, COHORT_F64, world, when);
    cohort_gatherv(send, 1, recv, counts, NULL, COHORT_F64, 0, world, when);
    cohort_scatterv(send, counts, NULL, recv, 1, COHORT_F64, 0, world, when);
    cohort_alltoallv(send, counts, NULL, recv, counts, NULL, COHORT_F64, world, when);
    cohort_exchange(&(cohort_outgoing){send, 1, peer, 0}, 1, &(cohort_incoming){recv, 1, peer, 0},
                    1, COHORT_F64, world, when);
    if (peer == 1)
        cohort_send(send, 1, COHORT_F64, peer, world, when);
    cohort_recv(recv, 1, COHORT_F64, peer, world, when);
    if (peer == 0)
        cohort_send(send, 1, COHORT_F64, peer, world, when);
}

int main(int argc, char **argv)
{
    cohort_group *world = NULL;
    double *memory = NULL;
    cudaStream_t stream = NULL;
    if (argc != 2 || cohort_init(MPI_COMM_WORLD, NULL, &world) || cohort_size(world) != 2 ||
        cudaMalloc((void **)&memory, 4 * sizeof *memory) || cudaStreamCreate(&stream))
        return 1;
    for (long rounds = strtol(argv[1], NULL, 10); rounds > 0; rounds--) {
        call_each(memory, memory + 2, world, cohort_on_stream(stream));
        /* Ranks that are in step compare their calls, and so take the longer way every time.
         * This wait also empties the ring of tracked calls, whose refill would vary the counts. */
        cohort_wait_stream(stream, world);
    }
    return cohort_finalize(&world) != COHORT_OK;
}
