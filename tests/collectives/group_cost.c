/* Prints what a group costs, beside a communicator. It is a benchmark, and no test runs it. */
#include <cohort.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/statvfs.h>

enum { ROUNDS = 1001, KEPT_GROUPS = 8, LONGEST = 1 << 20 };

static int compare_times(const void *a, const void *b)
{
    const double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

static double median_microseconds(double *times)
{
    qsort(times, ROUNDS, sizeof *times, compare_times);
    return 1e6 * times[ROUNDS / 2];
}

/* The two take turns, so that they meet the same noise. */
static void print_times(cohort_group *world)
{
    static double of_group[ROUNDS], of_comm[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        cohort_group *group = NULL;
        MPI_Barrier(MPI_COMM_WORLD);
        double start = MPI_Wtime();
        cohort_group_split(world, 0, 0, NULL, &group);
        cohort_group_free(&group);
        of_group[round] = MPI_Wtime() - start;

        MPI_Comm comm = MPI_COMM_NULL;
        MPI_Barrier(MPI_COMM_WORLD);
        start = MPI_Wtime();
        MPI_Comm_split(MPI_COMM_WORLD, 0, 0, &comm);
        MPI_Comm_free(&comm);
        of_comm[round] = MPI_Wtime() - start;
    }
    if (cohort_rank(world) == 0)
        printf("split and free: %.0f us for a group, %.0f us for a communicator\n",
               median_microseconds(of_group), median_microseconds(of_comm));
}

/* Other jobs on the node count too. */
static double free_kib(void)
{
    struct statvfs space = {0};
    MPI_Barrier(MPI_COMM_WORLD);
    statvfs("/dev/shm", &space);
    MPI_Barrier(MPI_COMM_WORLD);
    return (double)space.f_bavail * (double)space.f_frsize / 1024;
}

static void print_memory(cohort_group *world, size_t bytes)
{
    static char data[LONGEST];
    cohort_group *groups[KEPT_GROUPS];
    const double before = free_kib();
    for (int i = 0; i < KEPT_GROUPS; i++) {
        cohort_group_split(world, 0, 0, NULL, &groups[i]);
        cohort_allreduce(data, data, bytes, COHORT_U8, COHORT_MAX, groups[i], cohort_now());
    }
    const double per_rank = (before - free_kib()) / KEPT_GROUPS / cohort_local_size(world);
    if (cohort_rank(world) == 0)
        printf("/dev/shm per rank, after an allreduce of %7zu bytes: %.0f KiB\n", bytes, per_rank);
    for (int i = 0; i < KEPT_GROUPS; i++)
        cohort_group_free(&groups[i]);
}

int main(void)
{
    cohort_group *world = NULL;
    cohort_init(MPI_COMM_WORLD, "memory=host", &world);
    print_times(world);
    for (size_t bytes = 256; bytes <= LONGEST; bytes *= 4)
        print_memory(world, bytes);
    return cohort_finalize(&world) != COHORT_OK;
}
