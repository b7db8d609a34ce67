/* Starts cohort, and prints on one line what the rank got and what CUDA and the kernel say.
 *
 *   probe [mpi-first] [split=N] [choose=DEVICE] [threads] [again=SETTINGS] [elsewhere] [worker]
 *
 * split=N makes N instances, of the ranks with the same remainder. choose= sets a device first.
 * threads starts two instances at once. again= starts a second one, and reports that; with
 * `elsewhere`, a new thread starts it. `worker` has a new thread make a call and report. */
#include "cohort.h"
#include "gpusim/gpusim.h"

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

struct instance {
    MPI_Comm comm;
    const char *settings;
    cohort_group *world;
};

static void *start(void *argument)
{
    struct instance *instance = argument;
    if (cohort_init(instance->comm, instance->settings, &instance->world) != COHORT_OK)
        exit(EXIT_FAILURE);
    return NULL;
}

static const char *option(char **argv, const char *name)
{
    while (*++argv)
        if (strncmp(*argv, name, strlen(name)) == 0)
            return *argv + strlen(name);
    return NULL;
}

static void print_contexts(void)
{
    int count = 0;
    if (cudaGetDeviceCount(&count) != cudaSuccess)
        return;
    void *address = dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "cuDevicePrimaryCtxGetState");
    __typeof__(cuDevicePrimaryCtxGetState) *get_state = NULL;
    memcpy(&get_state, &address, sizeof address);
    for (int device = 0; device < count; device++) {
        unsigned flags = 0;
        int active = 0;
        if (get_state(device, &flags, &active) == CUDA_SUCCESS && active)
            printf("%d", device);
    }
}

static void print_outcome(const cohort_group *world)
{
    const long calls = gpusim_calls("");
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const int device = cohort_device(world);
    char bus_id[32] = "";
    int current = -1;
    if (device >= 0) {
        cudaDeviceGetPCIBusId(bus_id, sizeof bus_id, device);
        cudaGetDevice(&current);
    }
    cpu_set_t cpus;
    sched_getaffinity(0, sizeof cpus, &cpus);
    printf("rank=%d device=%d current=%d bus=%.2s touched=%s cpus=", rank, device, current,
           bus_id + strlen("0000:"), calls > 0 ? "yes" : "no");
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &cpus))
            printf("%zu,", cpu);
    printf(" resets=%ld contexts=", gpusim_calls("cudaDeviceReset"));
    print_contexts();
    printf("\n");
    fflush(stdout);
}

static void *start_and_print(void *argument)
{
    start(argument);
    print_outcome(((const struct instance *)argument)->world);
    return NULL;
}

static void *call_and_print(void *world)
{
    if (cohort_barrier(world, cohort_on_stream(NULL)) != COHORT_OK)
        exit(EXIT_FAILURE);
    print_outcome(world);
    return NULL;
}

static void on_new_thread(void *(*body)(void *), void *argument)
{
    pthread_t thread;
    pthread_create(&thread, NULL, body, argument);
    pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
    const char *split = option(argv, "split=");
    const char *choose = option(argv, "choose=");
    const bool threads = option(argv, "threads");
    const bool elsewhere = option(argv, "elsewhere"), worker = option(argv, "worker");
    const bool any_thread = threads || elsewhere || worker;
    const bool mpi_first = split || any_thread || option(argv, "mpi-first");
    struct instance first = {.comm = MPI_COMM_WORLD};
    struct instance second = {.comm = MPI_COMM_WORLD, .settings = option(argv, "again=")};

    if (choose && *choose && cudaSetDevice(atoi(choose)) != cudaSuccess)
        return EXIT_FAILURE;
    int level = 0;
    if (mpi_first)
        MPI_Init_thread(&argc, &argv, any_thread ? MPI_THREAD_MULTIPLE : MPI_THREAD_FUNNELED,
                        &level);
    if (split) {
        int rank = 0;
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        MPI_Comm_split(MPI_COMM_WORLD, rank % atoi(split), rank, &first.comm);
    }
    if (threads) {
        pthread_t thread;
        MPI_Comm_dup(MPI_COMM_WORLD, &second.comm);
        pthread_create(&thread, NULL, start, &second);
        start(&first);
        pthread_join(thread, NULL);
        if (cohort_device(first.world) != cohort_device(second.world))
            return EXIT_FAILURE;
    } else {
        start(&first);
        if (second.settings && !elsewhere)
            start(&second);
    }
    if (elsewhere)
        on_new_thread(start_and_print, &second);
    else if (worker)
        on_new_thread(call_and_print, first.world);
    else
        print_outcome(second.world ? second.world : first.world);
    cohort_finalize(&second.world);
    cohort_finalize(&first.world);
    if (mpi_first)
        MPI_Finalize();
    return EXIT_SUCCESS;
}
