#include "nccl/job.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { CELLS = 256 };

cohort_group *world;
int rank, size;
int *cells;
cudaStream_t streams[3];
static atomic_int started;

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved. */
int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                   void *argument)
{
    __typeof__(pthread_create) *create = NULL;
    *(void **)&create = dlsym(RTLD_NEXT, __func__);
    Dl_info caller;
    if (dladdr(__builtin_return_address(0), &caller) && strstr(caller.dli_fname, "libcohort.so"))
        started++;
    return create(thread, attributes, run, argument);
}

int threads_started(void)
{
    return started;
}

void job_start(int level, const char *settings)
{
    MPI_Init_thread(NULL, NULL, level, &level);
    if (cohort_init(MPI_COMM_WORLD, settings, &world) != COHORT_OK)
        exit(EXIT_FAILURE);
    rank = cohort_rank(world);
    size = cohort_size(world);
    int ones[CELLS];
    for (int i = 0; i < CELLS; i++)
        ones[i] = 1;
    cudaMalloc((void **)&cells, sizeof ones);
    cudaMemcpy(cells, ones, sizeof ones, cudaMemcpyDefault);
    cudaDeviceSynchronize();
    for (size_t i = 0; i < sizeof streams / sizeof(cudaStream_t); i++)
        cudaStreamCreateWithFlags(&streams[i], cudaStreamNonBlocking);
}

void job_end(void)
{
    cohort_finalize(&world);
    MPI_Finalize();
}

cohort_status sum(int cell, cohort_group *group, cohort_when when)
{
    return cohort_allreduce(cells + cell, cells + cell, 1, COHORT_I32, COHORT_SUM, group, when);
}

int value_of(int cell)
{
    int value = 0;
    cudaDeviceSynchronize();
    cudaMemcpy(&value, cells + cell, sizeof value, cudaMemcpyDefault);
    return value;
}

cohort_group *split(cohort_group *parent, int color, const char *settings)
{
    cohort_group *group = NULL;
    CU_ASSERT(cohort_group_split(parent, color, 0, settings, &group) == COHORT_OK);
    return group;
}

void expect_sum_by(const char *route, cohort_group *group)
{
    static int cell = CELLS;
    CU_ASSERT(sum(--cell, group, cohort_now()) == COHORT_OK);
    CU_ASSERT(value_of(cell) == cohort_size(group));
    CU_ASSERT_STRING_EQUAL(cohort_last_route(group), route);
}
