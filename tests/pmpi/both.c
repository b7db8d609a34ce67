/* A program that uses libcohort, and makes one MPI collective of its own. */
#include "cohort.h"

int main(void)
{
    cohort_group *world = NULL;
    cohort_group *half = NULL;
    cohort_init(MPI_COMM_WORLD, "env=off shm=off", &world);
    cohort_group_split(world, 0, 0, "shm=on", &half);
    int wrong = 0;
    for (int i = 0; i < 100; i++) {
        int sum = 1;
        cohort_allreduce(&sum, &sum, 1, COHORT_I32, COHORT_SUM, i % 2 ? half : world, cohort_now());
        wrong += sum != cohort_size(world);
    }
    MPI_Bcast(&wrong, 1, MPI_INT, 0, MPI_COMM_WORLD);
    cohort_finalize(&world);
    return wrong;
}
