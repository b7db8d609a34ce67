/* Measures what the layer adds to a call, as the difference between two ways to make it:
 *
 *     mpirun -np 2 -x LD_PRELOAD=libcohort_pmpi.so tests/pmpi/overhead
 *
 * The two take turns, in short batches. A root that runs ahead shows the layer's own work best,
 * since no latency hides it. */
#include "base/util.h"
#include "cohort.h"

#include <stdio.h>
#include <stdlib.h>

enum { ROUNDS = 401, BATCH = 2000, MORE_THAN_THE_CAP = 40 };

static cohort_group *world;
static MPI_Comm over_cap;
static MPI_Datatype derived;
static double in, out;
static struct {
    double value;
    int rank;
} pair_in, pair_out;

#define WAY(name, call)                 \
    static void name(void)              \
    {                                   \
        for (int i = 0; i < BATCH; i++) \
            call;                       \
    }
WAY(barrier_layer, MPI_Barrier(MPI_COMM_WORLD))
WAY(barrier_direct, cohort_barrier(world, cohort_now()))
WAY(sum_layer, MPI_Allreduce(&in, &out, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD))
WAY(sum_direct, cohort_allreduce(&in, &out, 1, COHORT_F64, COHORT_SUM, world, cohort_now()))
WAY(sum_plain, PMPI_Allreduce(&in, &out, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD))
WAY(bcast_layer, MPI_Bcast(&in, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD))
WAY(derived_layer, MPI_Bcast(&in, 1, derived, 0, MPI_COMM_WORLD))
WAY(derived_plain, PMPI_Bcast(&in, 1, derived, 0, MPI_COMM_WORLD))
WAY(bcast_direct, cohort_broadcast(&in, 1, COHORT_F64, 0, world, cohort_now()))
WAY(maxloc_layer, MPI_Allreduce(&pair_in, &pair_out, 1, MPI_DOUBLE_INT, MPI_MAXLOC, MPI_COMM_WORLD))
WAY(maxloc_plain,
    PMPI_Allreduce(&pair_in, &pair_out, 1, MPI_DOUBLE_INT, MPI_MAXLOC, MPI_COMM_WORLD))
WAY(capped_layer, MPI_Allreduce(&in, &out, 1, MPI_DOUBLE, MPI_SUM, over_cap))
WAY(capped_plain, PMPI_Allreduce(&in, &out, 1, MPI_DOUBLE, MPI_SUM, over_cap))
WAY(alone_layer, MPI_Allreduce(&in, &out, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_SELF))
WAY(alone_plain, PMPI_Allreduce(&in, &out, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_SELF))

static const struct comparison {
    const char *call, *against;
    void (*ways[2])(void);
} comparisons[] = {
    {"routed barrier", "cohort", {barrier_layer, barrier_direct}},
    {"routed allreduce", "cohort", {sum_layer, sum_direct}},
    {"routed broadcast", "cohort", {bcast_layer, bcast_direct}},
    {"derived broadcast", "cohort", {derived_layer, bcast_direct}},
    {"forwarded MAXLOC", "MPI", {maxloc_layer, maxloc_plain}},
    {"forwarded, over cap", "MPI", {capped_layer, capped_plain}},
    {"forwarded, one rank", "MPI", {alone_layer, alone_plain}},
    {"routed allreduce", "MPI", {sum_layer, sum_plain}},
    {"derived broadcast", "MPI", {derived_layer, derived_plain}},
};

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *values)
{
    qsort(values, ROUNDS, sizeof *values, compare);
    return values[ROUNDS / 2];
}

static void run(const struct comparison *comparison)
{
    double nanoseconds[2][ROUNDS];
    double differences[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        for (int turn = 0; turn < 2; turn++) {
            const int way = (turn + round) % 2;
            PMPI_Barrier(MPI_COMM_WORLD);
            const double start = MPI_Wtime();
            comparison->ways[way]();
            nanoseconds[way][round] = 1e9 * (MPI_Wtime() - start) / BATCH;
        }
        differences[round] = nanoseconds[0][round] - nanoseconds[1][round];
    }
    if (cohort_rank(world) == 0)
        printf("%-20s %10.1f  %-7s %10.1f %+10.1f\n", comparison->call, median(nanoseconds[0]),
               comparison->against, median(nanoseconds[1]), median(differences));
}

int main(void)
{
    cohort_init(MPI_COMM_WORLD, NULL, &world);
    MPI_Type_contiguous(1, MPI_DOUBLE, &derived);
    MPI_Type_commit(&derived);
    for (int i = 0; i < MORE_THAN_THE_CAP; i++) {
        MPI_Comm_dup(MPI_COMM_WORLD, &over_cap);
        capped_layer();
    }
    if (cohort_rank(world) == 0)
        printf("%-20s %10s  %-7s %10s %10s\n", "median ns per call", "layer", "against", "that",
               "added");
    for (size_t i = 0; i < COUNT_OF(comparisons); i++)
        run(&comparisons[i]);
    MPI_Type_free(&derived);
    cohort_finalize(&world);
    return 0;
}
