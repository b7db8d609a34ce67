/* What stats=on adds to a call, on two ranks. `make profile-cost` runs it.
 *
 * cohort's calls are timed on a group with stats=on against one without. MPI's are timed through
 * the drop-in layer against MPI alone, so they include the layer's own cost. */
#include <cohort.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROUNDS = 101, BATCH = 2000 };

static cohort_group *groups[2];
static int rank, peer;
static double out, in;

#define MPI_OR_PMPI(function) (is_on ? MPI_##function : PMPI_##function)

static void barrier(int is_on)
{
    cohort_barrier(groups[is_on], cohort_now());
}

static void allreduce(int is_on)
{
    cohort_allreduce(&out, &in, 1, COHORT_F64, COHORT_SUM, groups[is_on], cohort_now());
}

static void exchange_when(int is_on, cohort_when when)
{
    cohort_exchange(&(cohort_outgoing){&out, 1, peer, 0}, 1, &(cohort_incoming){&in, 1, peer, 0}, 1,
                    COHORT_F64, groups[is_on], when);
}

static void exchange(int is_on)
{
    exchange_when(is_on, cohort_now());
}

static void deferred(int is_on)
{
    cohort_request *request = NULL;
    exchange_when(is_on, cohort_later(&request));
    cohort_wait(&request);
}

static void routed(int is_on)
{
    if (is_on)
        MPI_Allreduce(&out, &in, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    else
        allreduce(0);
}

static void ping_pong(int is_on)
{
    for (int turn = 0; turn < 2; turn++) {
        if (turn == rank)
            MPI_OR_PMPI(Send)(&out, 1, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD);
        else
            MPI_OR_PMPI(Recv)(&in, 1, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

static void requests(int is_on)
{
    MPI_Request both[2];
    MPI_OR_PMPI(Irecv)(&in, 1, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, &both[0]);
    MPI_OR_PMPI(Isend)(&out, 1, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, &both[1]);
    MPI_OR_PMPI(Waitall)(2, both, MPI_STATUSES_IGNORE);
}

static void probe(int is_on)
{
    int found = 0;
    MPI_OR_PMPI(Iprobe)(peer, 1, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
}

static const struct pattern {
    const char *name;
    void (*run)(int is_on);
    int calls; /* on each rank */
} patterns[] = {{"cohort_barrier", barrier, 1},
                {"cohort_allreduce", allreduce, 1},
                {"cohort_exchange", exchange, 1},
                {"cohort_exchange, cohort_wait", deferred, 2},
                {"MPI_Allreduce", routed, 1},
                {"MPI_Send, MPI_Recv", ping_pong, 2},
                {"MPI_Irecv, MPI_Isend, MPI_Waitall", requests, 3},
                {"MPI_Iprobe", probe, 1}};

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *values)
{
    qsort(values, ROUNDS, sizeof *values, compare);
    return values[ROUNDS / 2];
}

static void measure(const struct pattern *pattern)
{
    double off[ROUNDS], added[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        double nanoseconds[2];
        for (int turn = 0; turn < 2; turn++) {
            const int is_on = (turn + round) % 2;
            PMPI_Barrier(MPI_COMM_WORLD);
            const double start = MPI_Wtime();
            for (int i = 0; i < BATCH; i++)
                pattern->run(is_on);
            nanoseconds[is_on] = 1e9 * (MPI_Wtime() - start) / BATCH / pattern->calls;
        }
        off[round] = nanoseconds[0];
        added[round] = nanoseconds[1] - nanoseconds[0];
    }
    if (rank == 0)
        printf("%-36s %8.1f %+8.1f\n", pattern->name, median(off), median(added));
}

int main(void)
{
    MPI_Init(NULL, NULL);
    cohort_init(MPI_COMM_WORLD, "stats=off", &groups[0]);
    cohort_init(MPI_COMM_WORLD, "stats=on", &groups[1]);
    if (cohort_size(groups[0]) != 2)
        cohort_abort(1, "this needs two ranks", groups[0]);
    rank = cohort_rank(groups[0]);
    peer = 1 - rank;
    if (rank == 0)
        printf("%-36s %8s %8s\n", "median ns per call", "off", "added");
    for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++)
        measure(&patterns[i]);
    return MPI_Finalize();
}
