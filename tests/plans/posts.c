/* Small deferred reductions and barriers on one node. */
#include "collectives/trial.h"

#include <stdlib.h>

/* Far more than an outbox holds. */
enum { PENDING = 400 };

static struct plan call_number(int i)
{
    static const enum collective collectives[] = {ALLREDUCE, ALLREDUCE, REDUCE, BARRIER};
    static const size_t bytes[] = {16, 48, 64, 128, 1008, 4096};
    for (uint64_t seed = mix((uint64_t)i, 0);; seed = mix(seed, 0)) {
        struct plan call = plan_for(collectives[seed % 4], 0, LATER, HOST);
        call.type = &types[mix(seed, 1) % TYPE_COUNT];
        call.op = (cohort_op)(COHORT_SUM + mix(seed, 2) % (COHORT_BXOR - COHORT_SUM + 1));
        call.count = max_size(bytes[mix(seed, 3) % COUNT_OF(bytes)] / call.type->size, 1);
        call.root = (int)(mix(seed, 4) % (uint64_t)world_size);
        call.in_place = mix(seed, 5) % 2;
        call.seed = seed;
        if (plan_is_valid(&call))
            return call;
    }
}

static void start(struct trial *trials, const struct team *team, int i)
{
    trial_prepare(&trials[i], team, (struct plan[]){call_number(i)});
    trial_start(&trials[i]);
}

/* In an order of each rank's own. */
static void finish_all(struct trial *trials)
{
    for (int i = 0; i < PENDING; i++) {
        struct trial *trial = &trials[(i * 7 + 131 * (world_rank + 1)) % PENDING];
        trial_check(trial);
        trial_free(trial);
    }
}

/* Rank 0 starts all of its calls before any other rank starts one, and looks at none of them until
 * the others have finished. So nothing that it posts is read in time, and it reads nothing. */
static void peers_finish_hundreds_of_calls_while_a_rank_sits_in_mpi(void)
{
    const struct team team = team_of(world, "");
    struct trial *trials = allocate(PENDING, sizeof *trials);
    if (world_rank > 0)
        MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; i < PENDING; i++)
        start(trials, &team, i);
    if (world_rank == 0)
        MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank > 0)
        finish_all(trials);
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank == 0)
        finish_all(trials);
    free(trials);
}

/* Rank 0 finishes first, and then stays outside MPI until rank 1 has. */
static void a_rank_that_has_finished_owes_its_peers_nothing(void)
{
    enum { CALLS = 12, COUNT = 512 };
    static double values[CALLS][COUNT];
    cohort_request *requests[CALLS];
    _Atomic int *has_finished = NULL, *own = NULL;
    MPI_Win window;
    MPI_Win_allocate_shared(sizeof *own, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &own, &window);
    MPI_Win_shared_query(window, 1, &(MPI_Aint){0}, &(int){0}, &has_finished);
    *own = 0;
    for (int turn = 0; turn < world_size; turn++) {
        for (int i = 0; i < CALLS && turn == world_rank; i++) {
            values[i][COUNT - 1] = i;
            EXPECT_OK(cohort_allreduce(values[i], values[i], COUNT, COHORT_F64, COHORT_SUM, world,
                                       cohort_later(&requests[i])));
        }
        MPI_Barrier(MPI_COMM_WORLD);
    }
    if (world_rank == 0)
        EXPECT_OK(cohort_wait_all(requests, CALLS));
    MPI_Barrier(MPI_COMM_WORLD);
    while (world_rank == 0 && !*has_finished)
        sleep_microseconds(1000);
    EXPECT_OK(cohort_wait_all(requests, CALLS));
    *own = 1;
    EXPECT_EQUAL(values[CALLS - 1][COUNT - 1], (CALLS - 1) * world_size);
    MPI_Win_free(&window);
}

/* Each rank lags by another number of calls, so their outboxes fill and drain at other times. */
static void deferred_calls_mix_with_blocking_ones(void)
{
    const struct team team = team_of(world, "");
    struct trial *trials = allocate(PENDING, sizeof *trials);
    for (int i = 0; i < PENDING; i++) {
        start(trials, &team, i);
        if (i % 50 == 0)
            trial_run(&team, (struct plan[]){plan_for(ALLREDUCE, (size_t)i + 1, NOW, HOST)});
        if (i % (3 + 60 * world_rank) == 0)
            EXPECT_OK(cohort_wait(&trials[i].request));
    }
    finish_all(trials);
    free(trials);
}

/* Rank 0 frees the group while what it has sent through MPI is still on its way. */
static void freeing_the_group_completes_its_calls(void)
{
    struct team team = team_make("");
    struct trial *trials = allocate(PENDING, sizeof *trials);
    for (int i = 0; i < PENDING; i++)
        start(trials, &team, i);
    if (world_rank > 0)
        sleep_microseconds(50000);
    struct team freed = team;
    team_free(&freed);
    finish_all(trials);
    free(trials);
}

/* Rank 1 starts only once it has rank 0's message, which MPI must be driven on rank 0 to send. */
static void waiting_for_a_post_drives_mpi(void)
{
    enum { BLOCKS = 2048, BLOCK = 1024 };
    char *data = allocate(2 * BLOCKS, BLOCK);
    MPI_Datatype with_gaps;
    MPI_Type_vector(BLOCKS, BLOCK, 2 * BLOCK, MPI_BYTE, &with_gaps);
    MPI_Type_commit(&with_gaps);
    cohort_request *request = NULL;
    MPI_Request sending = MPI_REQUEST_NULL;
    if (world_rank == 0)
        MPI_Issend(data, 1, with_gaps, 1, 0, MPI_COMM_WORLD, &sending);
    if (world_rank == 1)
        MPI_Recv(data, 1, with_gaps, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    EXPECT_OK(cohort_barrier(world, cohort_later(&request)));
    EXPECT_ROUTE(world, "shm");
    EXPECT_OK(cohort_wait(&request));
    if (world_rank == 0)
        MPI_Wait(&sending, MPI_STATUS_IGNORE);
    MPI_Type_free(&with_gaps);
    free(data);
}

/* The root starts only once rank 1 has finished, as MPI lets it for so short a call. */
static void a_reduce_can_finish_before_its_root_starts(void)
{
    int one = 1, sum = 0;
    cohort_request *request = NULL;
    if (world_size > 2)
        return;
    if (world_rank == 0)
        MPI_Barrier(MPI_COMM_WORLD);
    EXPECT_OK(
        cohort_reduce(&one, &sum, 1, COHORT_I32, COHORT_SUM, 0, world, cohort_later(&request)));
    EXPECT_OK(cohort_wait(&request));
    if (world_rank == 1)
        MPI_Barrier(MPI_COMM_WORLD);
    EXPECT_EQUAL(sum, world_rank == 0 ? 2 : 0);
}

/* Past a full outbox too, where the posts come through MPI. */
static void ranks_in_different_calls_take_nothing_from_each_other(void)
{
    for (int before = 0; before <= PENDING; before += PENDING) {
        struct team team = team_make("");
        cohort_request *requests[PENDING + 1];
        int one = 1, result = -1;
        for (int i = 0; i < before; i++)
            EXPECT_OK(cohort_barrier(team.group, cohort_later(&requests[i])));
        EXPECT_OK(cohort_allreduce(&one, &result, 1, COHORT_I32,
                                   world_rank == 0 ? COHORT_MAX : COHORT_SUM, team.group,
                                   cohort_later(&requests[before])));
        MPI_Barrier(MPI_COMM_WORLD);
        EXPECT_ERROR(cohort_wait(&requests[before]), COHORT_ERR_MISMATCH, "MAX", "SUM");
        EXPECT_EQUAL(result, -1);
        for (int i = 0; i < before; i++)
            cohort_wait(&requests[i]);
        MPI_Barrier(MPI_COMM_WORLD);
        cohort_group_free(&team.group);
    }
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {
        TEST(peers_finish_hundreds_of_calls_while_a_rank_sits_in_mpi),
        TEST(a_rank_that_has_finished_owes_its_peers_nothing),
        TEST(deferred_calls_mix_with_blocking_ones),
        TEST(freeing_the_group_completes_its_calls),
        TEST(waiting_for_a_post_drives_mpi),
        TEST(a_reduce_can_finish_before_its_root_starts),
        TEST(ranks_in_different_calls_take_nothing_from_each_other),
    };
    return RUN_IN_WORLD(tests, argc, argv);
}
