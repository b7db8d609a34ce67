/* The smallest cohort program: add up one number from each rank.
 *
 *     mpicc hello.c $(pkg-config --cflags --libs cohort) -o hello
 *     mpirun -np 4 ./hello
 *
 * No status is checked, because by default an error prints a report and ends the job. */
#include <cohort.h>
#include <stdio.h>

int main(void)
{
    cohort_group *world;
    cohort_init(MPI_COMM_WORLD, NULL, &world);

    const double mine = cohort_rank(world) + 1;
    double sum;
    cohort_allreduce(&mine, &sum, 1, COHORT_F64, COHORT_SUM, world, cohort_now());
    printf("rank %d of %d: the sum is %g\n", cohort_rank(world), cohort_size(world), sum);

    cohort_finalize(&world);
    return 0;
}
