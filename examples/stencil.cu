/* Heat flow on a periodic grid, with one strip of rows on each GPU.
 *
 *     nvcc -ccbin mpicxx stencil.cu $(pkg-config --cflags --libs cohort) -o stencil
 *     mpirun -np 4 ./stencil
 *
 * Halo updates and kernels go into one stream, so the host never waits between steps. A pair of
 * steps is captured as a CUDA graph and replayed, which needs a GPU for each rank. */
#include <cmath>
#include <cohort.h>
#include <cstdio>
#include <cstdlib>

constexpr int WIDTH = 1024, ROWS = 256; /* of a strip, which also has a ghost row at either end */
constexpr int THREADS = 256, STEPS = 2000;
constexpr double DIFFUSION = 0.2;

static void check(cudaError_t error)
{
    if (error != cudaSuccess) {
        std::fprintf(stderr, "stencil: %s\n", cudaGetErrorString(error));
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

/* A wave keeps its shape as it fades, which gives the run an answer to be checked against. */
struct Wave {
    double per_column, per_row; /* radians */
    int first_row;

    __device__ double at(int column, int row) const
    {
        return sin(per_column * column + per_row * (first_row + row));
    }

    double height_after(int steps) const
    {
        return std::pow(1 - DIFFUSION * (4 - 2 * std::cos(per_column) - 2 * std::cos(per_row)),
                        steps);
    }
};

/* ---- Kernels, with one thread for each cell ---- */

static const dim3 blocks(WIDTH / THREADS, ROWS);

__device__ static int my_column()
{
    return blockIdx.x * THREADS + threadIdx.x;
}

__device__ static int my_row()
{
    return blockIdx.y + 1;
}

__global__ static void fill(double *heat, Wave wave)
{
    heat[my_row() * WIDTH + my_column()] = wave.at(my_column(), my_row());
}

__global__ static void diffuse(const double *heat, double *next)
{
    const int x = my_column();
    const double *row = heat + my_row() * WIDTH;
    const double around =
        row[(x + WIDTH - 1) % WIDTH] + row[(x + 1) % WIDTH] + row[x - WIDTH] + row[x + WIDTH];
    next[my_row() * WIDTH + x] = row[x] + DIFFUSION * (around - 4 * row[x]);
}

__global__ static void add_squared_error(const double *heat, Wave wave, double height, double *sum)
{
    const double miss =
        heat[my_row() * WIDTH + my_column()] - height * wave.at(my_column(), my_row());
    atomicAdd(sum, miss * miss);
}

/* ---- The host enqueues ---- */

/* Columns wrap within the kernel, so only the rows have ghosts. */
static cohort_halo *make_halo(cohort_group *world)
{
    cohort_axis axes[2] = {};
    axes[0].count = WIDTH;
    axes[1].first = ROWS * cohort_rank(world);
    axes[1].count = ROWS;
    axes[1].ghosts = 1;
    axes[1].periodic = 1;
    cohort_halo *halo;
    cohort_halo_grid(axes, 2, COHORT_STAR, 1, COHORT_F64, world, &halo);
    return halo;
}

static void step(double *heat, double *next, cohort_halo *halo, cudaStream_t stream)
{
    void *const fields[] = {heat};
    cohort_halo_update(fields, 1, halo, cohort_on_stream(stream));
    diffuse<<<blocks, THREADS, 0, stream>>>(heat, next);
    check(cudaGetLastError());
}

static void run(double *heat, double *spare, cohort_group *world, cudaStream_t stream)
{
    cohort_halo *halo = make_halo(world);
    const auto two_steps = [&] {
        step(heat, spare, halo, stream);
        step(spare, heat, halo, stream);
    };
    two_steps(); /* a first update allocates and connects; do that before the capture */

    cudaGraph_t graph;
    cudaGraphExec_t replay;
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    two_steps();
    check(cudaStreamEndCapture(stream, &graph));
    check(cudaGraphInstantiate(&replay, graph, 0));
    for (int done = 2; done < STEPS; done += 2)
        check(cudaGraphLaunch(replay, stream));
    cohort_wait_stream(stream, world); /* has a deadline, unlike cudaStreamSynchronize */

    /* A graph must be destroyed before the halo that it uses. */
    check(cudaGraphExecDestroy(replay));
    check(cudaGraphDestroy(graph));
    cohort_halo_free(&halo);
}

int main()
{
    /* Kernels that load on first launch can deadlock against a waiting NCCL kernel. */
    setenv("CUDA_MODULE_LOADING", "EAGER", 0);
    cohort_group *world;
    cohort_init(MPI_COMM_WORLD, nullptr, &world);

    cudaStream_t stream;
    double *heat, *spare, *sum;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    check(cudaMalloc(&heat, (ROWS + 2) * WIDTH * sizeof *heat));
    check(cudaMalloc(&spare, (ROWS + 2) * WIDTH * sizeof *spare));
    check(cudaMalloc(&sum, sizeof *sum));

    const int all_rows = ROWS * cohort_size(world);
    const Wave wave = {2 * M_PI / WIDTH, 2 * M_PI / all_rows, ROWS * cohort_rank(world)};
    fill<<<blocks, THREADS, 0, stream>>>(heat, wave);
    run(heat, spare, world, stream);

    double error;
    check(cudaMemsetAsync(sum, 0, sizeof *sum, stream));
    add_squared_error<<<blocks, THREADS, 0, stream>>>(heat, wave, wave.height_after(STEPS), sum);
    check(cudaGetLastError());
    cohort_allreduce(sum, sum, 1, COHORT_F64, COHORT_SUM, world, cohort_on_stream(stream));
    check(cudaMemcpyAsync(&error, sum, sizeof error, cudaMemcpyDeviceToHost, stream));
    check(cudaStreamSynchronize(stream));
    error = std::sqrt(error / WIDTH / all_rows);
    if (cohort_rank(world) == 0)
        std::printf("%d steps on %d x %d cells: the RMS error is %.1e\n", STEPS, WIDTH, all_rows,
                    error);

    check(cudaFree(heat));
    check(cudaFree(spare));
    check(cudaFree(sum));
    check(cudaStreamDestroy(stream));
    cohort_finalize(&world);
    return error < 1e-10 ? EXIT_SUCCESS : EXIT_FAILURE;
}
