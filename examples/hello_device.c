/* hello.c on GPU memory: the same call, this time in the order of a CUDA stream.
 *
 *     mpicc hello_device.c $(pkg-config --cflags --libs cohort) \
 *         -I$CUDA_HOME/include -L$CUDA_HOME/lib64 -lcudart -o hello_device
 *     mpirun -np 4 ./hello_device
 */
#include <cohort.h>
#include <cuda_runtime_api.h>
#include <stdio.h>

static void check(cudaError_t error)
{
    if (error != cudaSuccess) {
        fprintf(stderr, "hello_device: %s\n", cudaGetErrorString(error));
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

int main(void)
{
    /* This also gives each rank a GPU near its cores, so there is no cudaSetDevice to write. */
    cohort_group *world;
    cohort_init(MPI_COMM_WORLD, NULL, &world);

    cudaStream_t stream;
    void *on_gpu;
    check(cudaStreamCreate(&stream));
    check(cudaMalloc(&on_gpu, sizeof(double)));

    const double mine = cohort_rank(world) + 1;
    double sum;
    check(cudaMemcpyAsync(on_gpu, &mine, sizeof mine, cudaMemcpyHostToDevice, stream));
    cohort_allreduce(on_gpu, on_gpu, 1, COHORT_F64, COHORT_SUM, world, cohort_on_stream(stream));
    check(cudaMemcpyAsync(&sum, on_gpu, sizeof sum, cudaMemcpyDeviceToHost, stream));
    check(cudaStreamSynchronize(stream));
    printf("rank %d on GPU %d: the sum is %g, by the %s route\n", cohort_rank(world),
           cohort_device(world), sum, cohort_last_route(world));

    check(cudaFree(on_gpu));
    check(cudaStreamDestroy(stream));
    cohort_finalize(&world);
    return 0;
}
