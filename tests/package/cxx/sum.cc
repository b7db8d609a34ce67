#include <cohort.h>
#include <cstdio>

int main()
{
    cohort_group *world;
    cohort_init(MPI_COMM_WORLD, nullptr, &world);
    double sum = cohort_rank(world) + 1;
    cohort_allreduce(&sum, &sum, 1, COHORT_F64, COHORT_SUM, world, cohort_now());
    std::printf("the sum is %g\n", sum);
    cohort_finalize(&world);
}
