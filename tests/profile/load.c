/* A ring of halos with a planted fault, in cohort's calls or in MPI's.
 *
 *   load api|mpi FAULT [halos-only|polling]
 *
 * A late rank sleeps for 60 ms in each of 12 steps. The scripts find lines by their marks. */
#include <cohort.h>
#include <string.h>
#include <unistd.h>

enum { STEPS = 12, DELAY = 60000, HALOS = 3, LARGE = 1 << 21 };

static cohort_group *world; /* NULL for MPI's calls */
static int rank, size;
static const char *fault, *style;

static int is(const char *given, const char *name)
{
    return strcmp(given, name) == 0;
}

static int is_on_node02(void)
{
    char host[64] = "";
    gethostname(host, sizeof host - 1);
    return is(host, "node02");
}

static int is_late(int step)
{
    return is(fault, "rank") || is(fault, "hang") ? rank == 2
           : is(fault, "node")                    ? is_on_node02()
           : is(fault, "turns")                   ? rank == step % size
           : is(fault, "mostly")                  ? rank == (step % 4 ? 1 : 3)
                                                  : is(fault, "none");
}

static void halo_by_cohort(const double *out, double *in, int left, int right)
{
    const cohort_outgoing sends[] = {{out, 1, left, 0}, {out, 1, right, 1}};
    const cohort_incoming recvs[] = {{in, 1, right, 0}, {in + 1, 1, left, 1}};
    cohort_request *request = NULL;
    cohort_exchange(sends, 2, recvs, 2, COHORT_F64, world, cohort_later(&request));
    for (int done = !is(style, "polling"); !done;)
        cohort_test(&request, &done);
    cohort_wait(&request); /* api halo */
}

static void halo_by_mpi(const double *out, double *in, int left, int right)
{
    MPI_Request requests[4];
    MPI_Irecv(in, 1, MPI_DOUBLE, right, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(in + 1, 1, MPI_DOUBLE, left, 1, MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(out, 1, MPI_DOUBLE, left, 0, MPI_COMM_WORLD, &requests[2]);
    MPI_Isend(out, 1, MPI_DOUBLE, right, 1, MPI_COMM_WORLD, &requests[3]);
    for (int done = !is(style, "polling"); !done;)
        MPI_Testall(4, requests, &done, MPI_STATUSES_IGNORE);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE); /* mpi halo */
}

int main(int argc, char **argv)
{
    static double large[LARGE];
    fault = argv[2];
    style = argc > 3 ? argv[3] : "";
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (is(argv[1], "api"))
        cohort_init(MPI_COMM_WORLD, NULL, &world);
    const int left = (rank + size - 1) % size, right = (rank + 1) % size;
    double out = 1, in[2];
    for (int step = 0; step < STEPS; step++) {
        if (is_late(step))
            usleep(is(fault, "hang") && step == 3 ? 60000000 : DELAY);
        for (int halo = 0; halo < HALOS; halo++)
            (world ? halo_by_cohort : halo_by_mpi)(&out, in, left, right);
        if (is(fault, "site") && world)
            cohort_allreduce(large, large, LARGE, COHORT_F64, COHORT_MAX, world, /* api site */
                             cohort_now());
        else if (is(fault, "site"))
            MPI_Allreduce(MPI_IN_PLACE, large, LARGE, MPI_DOUBLE, MPI_MAX, /* mpi site */
                          MPI_COMM_WORLD);
        if (is(style, "halos-only"))
            continue;
        if (world)
            cohort_allreduce(&out, in, 1, COHORT_F64, COHORT_SUM, world, /* api sum */
                             cohort_now());
        else
            MPI_Allreduce(&out, in, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); /* mpi sum */
    }
    cohort_finalize(&world);
    return MPI_Finalize();
}
