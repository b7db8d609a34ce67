/* Ranks that wait for each other in a ring, and ranks that only seem to. */
#include "failure/faults/faults.h"

#include <stdlib.h>

/* A send of this many doubles does not finish until it is received. */
enum { LARGE = 1 << 17 };

static int next_rank(void)
{
    return (job.rank + 1) % job.size;
}

static cohort_status receive(int peer, cohort_group *group, cohort_when when)
{
    return cohort_recv(job.recv, COUNT, COHORT_F64, peer, group, when);
}

static cohort_group *copy_world(const char *settings)
{
    cohort_group *copy = NULL;
    EXPECT(!cohort_set(job.world, "timeout=0 warn_after=0"));
    EXPECT(!cohort_group_split(job.world, 0, 0, settings, &copy));
    MPI_Barrier(MPI_COMM_WORLD);
    EXPECT(!cohort_set(job.world, getenv("DEADLINES")) && !cohort_set(copy, getenv("DEADLINES")));
    return copy;
}

static void ring(void)
{
    static double large[LARGE];
    cohort_request *request = NULL;
    if (variant_is("send")) {
        cohort_send(large, LARGE, COHORT_F64, next_rank(), job.world, cohort_now());
    } else if (variant_is("cohort_wait")) {
        receive((job.rank + job.size - 1) % job.size, job.world, cohort_later(&request));
        cohort_wait(&request);
    } else if (variant_is("cohort_wait_all")) {
        cohort_request *requests[2] = {NULL, NULL};
        receive(next_rank(), job.world, cohort_later(&requests[0]));
        receive(next_rank(), job.world, cohort_later(&requests[1]));
        cohort_wait_all(requests, 2);
    } else if (variant_is("groups")) {
        cohort_group *rows = copy_world("name=rows");
        receive(next_rank(), job.rank % 2 ? rows : job.world, cohort_now());
    } else if (variant_is("self") && job.is_culprit) {
        receive(job.rank, job.world, cohort_now());
    }
    stay_away();
}

/* Only rank 0 has a deadline. It waits for the ring of ranks 1 and 2 from outside. */
static void beside_ring(void)
{
    if (job.rank == 0 && variant_is("recv"))
        receive(2, job.world, cohort_now());
    if (job.rank > 0)
        EXPECT(!cohort_set(job.world, "timeout=0"));
    if (job.rank == 1 || job.rank == 2)
        receive(3 - job.rank, job.world, cohort_now());
    sum(job.world, cohort_now());
}

static void poll_until(cohort_request **request, double seconds)
{
    const double until = MPI_Wtime() + seconds;
    for (int done = 0; MPI_Wtime() < until;)
        EXPECT(!cohort_test(request, &done) && !done);
}

/* Rank 0 waits for rank 1, which wants a message from it too, but is free to go on without. */
static void open_ring(void)
{
    static const double seconds = 2;
    cohort_request *requests[2] = {NULL, NULL};
    if (job.rank == 0) {
        EXPECT(!receive(1, job.world, cohort_now()));
        EXPECT(!cohort_send(job.send, COUNT, COHORT_F64, 1, job.world, cohort_now()));
    } else if (job.rank == 1) {
        EXPECT(!receive(0, job.world, cohort_later(&requests[0])));
        EXPECT(!receive(2, job.world, cohort_later(&requests[1])));
        int index = 1;
        if (variant_is("cohort_wait_any"))
            EXPECT(!cohort_wait_any(requests, 2, &index) && index == 1);
        else
            poll_until(&requests[0], seconds);
        EXPECT(!cohort_send(job.send, COUNT, COHORT_F64, 0, job.world, cohort_now()));
        EXPECT(!cohort_wait(&requests[0]) && !cohort_wait(&requests[1]));
    } else if (job.rank == 2) {
        nap(seconds);
        EXPECT(!cohort_send(job.send, COUNT, COHORT_F64, 1, job.world, cohort_now()));
    }
    EXPECT(!cohort_set(job.world, "warn_after=0"));
}

const struct scenario ring_scenarios[] = {
    {"ring", ring, false},
    {"beside-ring", beside_ring, false},
    {"open-ring", open_ring, false},
    {0},
};
