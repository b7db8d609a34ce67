/* Calls whose counts and bytes are known, on 3 ranks. Rank r sends to the next rank.
 *
 *   traffic SCENARIO */
#include <cohort.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static int rank, next, previous;
static int out[300], in[300];

static void mpi_messages(void)
{
    /* In the other order, so that the matrix has to translate the ranks. */
    MPI_Comm reversed = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    MPI_Datatype pair = MPI_DATATYPE_NULL;
    MPI_Type_vector(2, 1, 2, MPI_INT, &pair);
    MPI_Type_commit(&pair);
    MPI_Sendrecv(out, 5, pair, 2 - next, 0, in, 100, MPI_INT, 2 - previous, 0, reversed,
                 MPI_STATUS_IGNORE);
    MPI_Send(out, 99, MPI_INT, MPI_PROC_NULL, 0, reversed);

    MPI_Request requests[2];
    MPI_Recv_init(in, 25, MPI_INT, previous, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Send_init(out, 25, MPI_INT, next, 0, MPI_COMM_WORLD, &requests[1]);
    for (int i = 0; i < 4; i++) {
        MPI_Startall(2, requests);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
    MPI_Type_free(&pair);
    MPI_Comm_free(&reversed);
}

static void mpi_calls(void)
{
    mpi_messages();
    MPI_Alltoall(MPI_IN_PLACE, -1, MPI_DATATYPE_NULL, in, 2, MPI_INT, MPI_COMM_WORLD);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Igather(out, 7, MPI_INT, in, rank == 0 ? 7 : -1, rank == 0 ? MPI_INT : MPI_DATATYPE_NULL, 0,
                MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);

    MPI_Win window = MPI_WIN_NULL;
    int *exposed = NULL;
    MPI_Win_allocate(sizeof in, sizeof *in, MPI_INFO_NULL, MPI_COMM_WORLD, &exposed, &window);
    MPI_Win_fence(0, window);
    MPI_Put(out, 11, MPI_INT, next, 0, 11, MPI_INT, window);
    MPI_Put(out, 11, MPI_INT, MPI_PROC_NULL, 0, 11, MPI_INT, window);
    MPI_Fetch_and_op(out, in, MPI_INT, next, 20, MPI_SUM, window);
    MPI_Get_accumulate(NULL, 5, MPI_DATATYPE_NULL, in + 1, 3, MPI_INT, next, 30, 3, MPI_INT,
                       MPI_NO_OP, window);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
}

static void api_calls(void)
{
    cohort_group *world = NULL, *reversed = NULL;
    cohort_init(MPI_COMM_WORLD, NULL, &world);
    cohort_group_split(world, 0, -rank, NULL, &reversed);
    cohort_exchange(&(cohort_outgoing){out, 10, 2 - next, 0}, 1,
                    &(cohort_incoming){in, 10, 2 - previous, 0}, 1, COHORT_I32, reversed,
                    cohort_now());
    cohort_plan *plan = NULL;
    cohort_send(out, 25, COHORT_I32, next, world, cohort_planned(&plan));
    cohort_recv(in, 25, COHORT_I32, previous, world, cohort_planned(&plan));
    cohort_plan_commit(plan);
    for (int i = 0; i < 4; i++)
        cohort_plan_run(plan, cohort_now());
    cohort_halo *halo = NULL;
    cohort_halo_grid(
        &(cohort_axis){.first = 9 * (size_t)rank, .count = 9, .ghosts = 2, .periodic = 1}, 1,
        COHORT_STAR, 1, COHORT_I32, world, &halo);
    cohort_halo_update((void *[]){in}, 1, halo, cohort_now());
    cohort_finalize(&world);
}

/* Rank 1 is late for MPI's call, which must not count against the ranks that wait there. */
static void both(void)
{
    cohort_group *world = NULL;
    cohort_init(MPI_COMM_WORLD, NULL, &world);
    usleep(rank == 1 ? 500000 : 0);
    MPI_Barrier(MPI_COMM_WORLD);
    cohort_broadcast(in, 1, COHORT_I32, 0, world, cohort_now());
    cohort_finalize(&world);
}

static void sub_group(void)
{
    cohort_group *world = NULL, *pair = NULL;
    cohort_init(MPI_COMM_WORLD, NULL, &world);
    cohort_group_split(world, rank > 0 ? 0 : COHORT_NO_COLOR, 0, "stats=on", &pair);
    usleep(rank == 2 ? 500000 : 0);
    if (pair)
        cohort_allreduce(out, in, 3, COHORT_I32, COHORT_SUM, pair, cohort_now());
    if (rank == 1)
        cohort_group_free(&pair);
    cohort_barrier(world, cohort_now());
    usleep(700000);
    cohort_finalize(&world);
}

/* On 6 ranks. Ranks 0 and 1 work the longest, but it is rank 3 that keeps others waiting. */
static void teams(void)
{
    MPI_Comm team = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, rank < 2, 0, &team);
    usleep(rank < 2 ? 800000 : rank == 3 ? 700000 : 0);
    MPI_Barrier(team);
    MPI_Comm_free(&team);
}

static void manager(void)
{
    usleep(rank > 0 ? 1000000 : 0);
    MPI_Barrier(MPI_COMM_WORLD);
}

/* Rank 1 has six times the work, in pieces of 1 us with a probe after each. */
static void probing(void)
{
    for (int piece = 0, found = 0; piece < (rank == 1 ? 360000 : 60000); piece++) {
        for (const double end = MPI_Wtime() + 1e-6; MPI_Wtime() < end;)
            continue;
        MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

static void window_test(void)
{
    MPI_Win window = MPI_WIN_NULL;
    MPI_Group all = MPI_GROUP_NULL;
    int *exposed = NULL;
    MPI_Win_allocate(sizeof in, sizeof *in, MPI_INFO_NULL, MPI_COMM_WORLD, &exposed, &window);
    MPI_Comm_group(MPI_COMM_WORLD, &all);
    MPI_Win_post(all, 0, window);
    MPI_Win_start(all, 0, window);
    usleep(rank == 1 ? 500000 : 0);
    MPI_Win_complete(window);
    for (int done = 0; !done;)
        MPI_Win_test(window, &done);
    MPI_Group_free(&all);
    MPI_Win_free(&window);
}

/* It also leaves its folder, and takes a locale that may have a decimal comma. */
static void two_instances(void)
{
    cohort_group *worlds[2] = {NULL, NULL};
    MPI_Comm reversed = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    for (int i = 0; i < 2; i++) {
        cohort_init(reversed, NULL, &worlds[i]);
        for (int calls = 0; calls <= i; calls++)
            cohort_barrier(worlds[i], cohort_now());
    }
    if (chdir("/") != 0 || !setlocale(LC_ALL, ""))
        abort();
    cohort_finalize(&worlds[1]);
    cohort_finalize(&worlds[0]);
}

static long peak_kib(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

static void long_run(void)
{
    long before = 0;
    for (int i = 0; i < 1010000; i++) {
        before = i == 10000 ? peak_kib() : before;
        MPI_Allreduce(out, in, 1 + i % 50, MPI_INT, MPI_SUM, MPI_COMM_SELF);
    }
    printf("grew by %ld KiB\n", peak_kib() - before);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {{"mpi", mpi_calls},       {"api", api_calls},           {"both", both},
                     {"sub-group", sub_group}, {"instances", two_instances}, {"long", long_run},
                     {"teams", teams},         {"manager", manager},         {"probing", probing},
                     {"window", window_test}};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    next = (rank + 1) % 3;
    previous = (rank + 2) % 3;
    for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++)
        if (strcmp(argv[1], scenarios[i].name) == 0)
            scenarios[i].run();
    return MPI_Finalize();
}
