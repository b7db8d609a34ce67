/* When calls finish, and what goes on while a rank waits. Needs two ranks or more. */
#include "trial.h"

#include <stdlib.h>

enum { PENDING = 20 * COLLECTIVE_COUNT, TOO_LARGE_TO_BUFFER = 1 << 20 };

static void start_many(struct trial *trials, size_t count, const struct team *team)
{
    for (size_t i = 0; i < count; i++) {
        struct plan plan = plan_for((enum collective)(i % COLLECTIVE_COUNT), i, LATER, HOST);
        /* These need work after MPI's part is over. */
        plan.type = type_of(i % 3 ? COHORT_F64 : COHORT_F16);
        plan.op = COHORT_AVG;
        plan.root = (int)(i % (size_t)team->size);
        trial_prepare(&trials[i], team, &plan);
        trial_start(&trials[i]);
    }
}

static void finish(struct trial *trial)
{
    trial_check(trial);
    trial_free(trial);
}

static void deferred_calls_are_waited_for_in_any_order(void)
{
    static const size_t strides[] = {PENDING - 1, 1, 7, 11}; /* each visits every call */
    struct team team = team_make("");
    struct trial *trials = allocate(PENDING, sizeof *trials);
    start_many(trials, PENDING, &team);
    trial_run_each(&team, 10, NOW, HOST);
    for (size_t i = 0; i < PENDING; i++)
        finish(&trials[i * strides[(size_t)world_rank % COUNT_OF(strides)] % PENDING]);
    free(trials);
    team_free(&team);
}

static void freeing_a_group_completes_its_calls(void)
{
    struct team team = team_make("");
    struct trial trials[2 * COLLECTIVE_COUNT];
    start_many(trials, COUNT_OF(trials), &team);
    team_free(&team);
    for (size_t i = 0; i < COUNT_OF(trials); i++) {
        cohort_request *request = trials[i].request;
        trials[i].request = NULL;
        finish(&trials[i]);
        EXPECT_OK(cohort_wait(&request));
    }
}

/* The others join only after rank 0 has started the call and tested it. */
static void a_deferred_call_does_not_wait_for_its_peers(void)
{
    static const char *const settings[] = {"", "check=all"};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        struct team team = team_make(settings[i]);
        cohort_request *request = NULL;
        int done = -1;
        int sum = 1;
        if (world_rank > 0)
            MPI_Barrier(MPI_COMM_WORLD);
        EXPECT_OK(cohort_allreduce(&sum, &sum, 1, COHORT_I32, COHORT_SUM, team.group,
                                   cohort_later(&request)));
        if (world_rank == 0) {
            EXPECT_OK(cohort_test(&request, &done));
            EXPECT(done == 0 && request != NULL);
            MPI_Barrier(MPI_COMM_WORLD);
        }
        while (done != 1 && EXPECT_OK(cohort_test(&request, &done)))
            sleep_microseconds(10);
        EXPECT(request == NULL);
        EXPECT_EQUAL(sum, world_size);
        team_free(&team);
    }
}

/* Rank 0 waits only in MPI, for word that the last rank's call has finished. */
static void a_deferred_call_progresses_inside_the_programs_mpi_calls(void)
{
    const int last = world_size - 1;
    const struct team team = team_of(world, "");
    for (enum collective collective = 0; collective < COLLECTIVE_COUNT; collective++) {
        struct trial trial;
        trial_prepare(&trial, &team, (struct plan[]){plan_for(collective, 50000, LATER, HOST)});
        trial_start(&trial);
        if (world_rank == 0)
            MPI_Recv(NULL, 0, MPI_BYTE, last, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        finish(&trial);
        if (world_rank == last)
            MPI_Send(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    }
}

/* Rank 1 enters the call only once it has rank 0's message. A synchronous send of data with gaps
 * cannot be copied by the receiver alone, so it needs MPI to be driven on rank 0. */
static void the_programs_own_send_progresses_during_a_wait(void)
{
    char *data = allocate(2, TOO_LARGE_TO_BUFFER);
    MPI_Datatype with_gaps;
    MPI_Type_vector(TOO_LARGE_TO_BUFFER / 1024, 1024, 2048, MPI_BYTE, &with_gaps);
    MPI_Type_commit(&with_gaps);
    const struct team team = team_of(world, "");
    const enum memory memory = cohort_device(world) >= 0 ? DEVICE : HOST;
    for (enum collective collective = 0; collective < COLLECTIVE_COUNT; collective++) {
        struct plan plan = plan_for(collective, 1000, NOW, memory);
        plan.root = collective == REDUCE || collective == GATHER || collective == GATHERV ? 0 : 1;
        MPI_Request request = MPI_REQUEST_NULL;
        if (world_rank == 0)
            MPI_Issend(data, 1, with_gaps, 1, 0, MPI_COMM_WORLD, &request);
        if (world_rank == 1)
            MPI_Recv(data, 1, with_gaps, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        trial_run(&team, &plan);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Type_free(&with_gaps);
    free(data);
}

/* The late rank asks each of the others, which would answer at once if it had left. */
static void hold_at_barrier(cohort_group *group, int late)
{
    if (world_rank == late) {
        sleep_microseconds(5000);
        int has_left = 0;
        for (int probe = 0; probe < 20 && !has_left; probe++)
            MPI_Iprobe(MPI_ANY_SOURCE, late, MPI_COMM_WORLD, &has_left, MPI_STATUS_IGNORE);
        EXPECT(!has_left);
    }
    EXPECT_OK(cohort_barrier(group, cohort_now()));
    if (world_rank != late)
        MPI_Send(NULL, 0, MPI_BYTE, late, late, MPI_COMM_WORLD);
    for (int i = 1; i < world_size && world_rank == late; i++)
        MPI_Recv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, late, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void nobody_leaves_a_barrier_before_the_last_rank_enters(void)
{
    static const char *const settings[] = {"", "check=off", "shm=off"};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        struct team team = team_make(settings[i]);
        for (int late = 0; late < world_size; late++)
            hold_at_barrier(team.group, late);
        team_free(&team);
    }
}

/* More calls than any ring has slots, towards and away from a rank that lags. */
static void a_rank_that_runs_ahead_overwrites_nothing(void)
{
    static const enum collective one_way[] = {BROADCAST, REDUCE, GATHER, SCATTERV, SCAN};
    static const size_t counts[] = {3, 100, 5000};
    const struct team team = team_of(world, "");
    for (size_t i = 0; i < COUNT_OF(one_way) * COUNT_OF(counts); i++) {
        struct plan plan =
            plan_for(one_way[i / COUNT_OF(counts)], counts[i % COUNT_OF(counts)], NOW, HOST);
        const bool to_root = shapes[plan.collective].use[RECV] >= ONE_AT_ROOT;
        for (int call = 0; call < 140; call++, plan.seed++) {
            if (call % 100 == 0 && world_rank == (to_root ? 0 : world_size - 1))
                sleep_microseconds(5000);
            trial_run(&team, &plan);
        }
    }
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {
        TEST(deferred_calls_are_waited_for_in_any_order),
        TEST(freeing_a_group_completes_its_calls),
        TEST(a_deferred_call_does_not_wait_for_its_peers),
        TEST(a_deferred_call_progresses_inside_the_programs_mpi_calls),
        TEST(the_programs_own_send_progresses_during_a_wait),
        TEST(nobody_leaves_a_barrier_before_the_last_rank_enters),
        TEST(a_rank_that_runs_ahead_overwrites_nothing),
    };
    return RUN_IN_WORLD(tests, argc, argv);
}
