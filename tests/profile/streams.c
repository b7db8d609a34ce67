/* Calls on device memory. Rank 1's GPU is busy for 60 ms before each of 10 sums, while its host
 * runs ahead.
 *
 *   streams stream|unfinished|now|later|graph|reset|barrier|mpi */
#include <cohort.h>
#include <cuda_runtime_api.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { STEPS = 10, COUNT = 1024 };

#define CHECK(call) ((call) == cudaSuccess ? (void)0 : abort())

static void stand_in_for_kernel(void *unused)
{
    (void)unused;
    usleep(60000);
}

static void sum_by_cohort(const char *how, cohort_group **world, float *data)
{
    cudaStream_t stream = cudaStreamLegacy;
    if (strcmp(how, "now") != 0 && strcmp(how, "later") != 0)
        CHECK(cudaStreamCreate(&stream));
    if (strcmp(how, "graph") == 0)
        CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int step = 0; step < STEPS; step++) {
        if (cohort_rank(*world) == 1 && strcmp(how, "graph") != 0)
            CHECK(cudaLaunchHostFunc(stream, stand_in_for_kernel, NULL));
        cohort_request *request = NULL;
        cohort_allreduce(data, data, COUNT, COHORT_F32, COHORT_MAX, *world,
                         stream != cudaStreamLegacy ? cohort_on_stream(stream)
                         : strcmp(how, "now") == 0  ? cohort_now()
                                                    : cohort_later(&request));
        cohort_wait(&request);
    }
    if (strcmp(how, "graph") == 0) {
        cudaGraph_t graph = NULL;
        CHECK(cudaStreamEndCapture(stream, &graph));
        CHECK(cudaGraphDestroy(graph));
    }
    if (strcmp(how, "unfinished") == 0)
        cohort_finalize(world);
    CHECK(cudaStreamSynchronize(stream));
    if (stream != cudaStreamLegacy)
        CHECK(cudaStreamDestroy(stream));
}

int main(int argc, char **argv)
{
    cohort_group *world = NULL;
    int rank = 0;
    float *data = NULL;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (strcmp(argv[1], "mpi") == 0)
        CHECK(cudaSetDevice(rank));
    else
        cohort_init(MPI_COMM_WORLD, NULL, &world);
    if (strcmp(argv[1], "barrier") == 0) {
        cohort_barrier(world, cohort_on_stream(NULL));
        cohort_finalize(&world);
        return MPI_Finalize();
    }
    CHECK(cudaMalloc((void **)&data, COUNT * sizeof *data));
    CHECK(cudaMemset(data, 0, COUNT * sizeof *data));
    CHECK(cudaDeviceSynchronize());
    if (world)
        sum_by_cohort(argv[1], &world, data);
    for (int step = 0; strcmp(argv[1], "mpi") == 0 && step < STEPS; step++)
        MPI_Sendrecv_replace(data, COUNT, MPI_FLOAT, 1 - rank, 0, 1 - rank, 0, MPI_COMM_WORLD,
                             MPI_STATUS_IGNORE);
    CHECK(cudaFree(data));
    if (strcmp(argv[1], "reset") == 0)
        CHECK(cudaDeviceReset());
    else
        cohort_finalize(&world);
    CHECK(cudaGetLastError());
    return MPI_Finalize();
}
