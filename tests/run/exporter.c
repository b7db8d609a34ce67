/* exporter MODE [COMMAND] calls cohort_export_env, and then has a shell run COMMAND.
 *
 *   world     on all ranks
 *   reverse   and again on a group of them in reverse order
 *   odd       rank 1 calls cohort_barrier instead
 *   absent    rank 1 never calls it
 *   refused   after a refusal for the variable given, and for a NULL group */
#include <cohort.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int is_refused(cohort_group *world)
{
    const int refused = cohort_export_env(NULL) == COHORT_ERR_ARGUMENT &&
                        cohort_export_env(world) == COHORT_ERR_SETTING && !getenv("RANK");
    puts(cohort_last_error());
    fflush(stdout);
    unsetenv("MASTER_PORT");
    return refused;
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "world";
    cohort_group *world = NULL;
    if (cohort_init(MPI_COMM_WORLD, NULL, &world) != COHORT_OK)
        return EXIT_FAILURE;
    const int rank = cohort_rank(world);
    if (strcmp(mode, "refused") == 0 && !is_refused(world))
        return EXIT_FAILURE;
    if (strcmp(mode, "absent") == 0 && rank == 1)
        pause();
    if (strcmp(mode, "odd") == 0 && rank == 1)
        cohort_barrier(world, cohort_now());
    else if (cohort_export_env(world) != COHORT_OK)
        return EXIT_FAILURE;
    if (strcmp(mode, "reverse") == 0) {
        cohort_group *reversed = NULL;
        cohort_group_split(world, 0, -rank, NULL, &reversed);
        cohort_export_env(reversed);
    }
    const int status = argc > 2 ? system(argv[2]) : 0;
    cohort_finalize(&world);
    return status == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
