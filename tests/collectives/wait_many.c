/* cohort_wait_all and cohort_wait_any. Needs two ranks or more. */
#include "trial.h"

#include <stdlib.h>
#include <time.h>

enum { CALLS = 4 * COLLECTIVE_COUNT };

static int around(int step)
{
    return (world_rank + world_size + step) % world_size;
}

/* Every collective on two groups, each rank with its own order of the handles, and with gaps. */
static void with_many_calls(void wait(cohort_request **requests, int count))
{
    struct team teams[] = {team_make(""), team_make("check=all")};
    struct trial *trials = allocate(CALLS, sizeof *trials);
    cohort_request *requests[2 * CALLS + 1] = {0};
    for (int i = 0; i < CALLS; i++) {
        const struct plan plan =
            plan_for((enum collective)(i / 4), i % 4 < 2 ? 3 : 40000, LATER, HOST);
        trial_prepare(&trials[i], &teams[i % 2], &plan);
        trial_start(&trials[i]);
        const int place = world_rank % 2 ? CALLS - 1 - i : (i + 5 * world_rank) % CALLS;
        requests[2 * place + 1] = trials[i].request;
        trials[i].request = NULL;
    }
    wait(requests, COUNT_OF(requests));
    for (size_t i = 0; i < COUNT_OF(requests); i++)
        EXPECT(requests[i] == NULL);
    for (int i = 0; i < CALLS; i++) {
        trial_check(&trials[i]);
        trial_free(&trials[i]);
    }
    free(trials);
    team_free(&teams[0]);
    team_free(&teams[1]);
}

static void wait_all(cohort_request **requests, int count)
{
    EXPECT_OK(cohort_wait_all(requests, count));
}

static void wait_one_by_one(cohort_request **requests, int count)
{
    bool is_given[2 * CALLS + 1] = {false};
    for (int left = CALLS, index = -1; left >= 0; left--) {
        EXPECT_OK(cohort_wait_any(requests, count, &index));
        int remaining = 0;
        for (int i = 0; i < count; i++)
            remaining += requests[i] != NULL;
        EXPECT_EQUAL(remaining, left ? left - 1 : 0);
        if (left == 0)
            EXPECT_EQUAL(index, -1);
        else if (EXPECT(index % 2 == 1 && !requests[index] && !is_given[index]))
            is_given[index] = true;
    }
}

static void wait_all_finishes_calls_of_several_groups_in_any_order(void)
{
    with_many_calls(wait_all);
}

static void wait_any_gives_each_call_once(void)
{
    with_many_calls(wait_one_by_one);
}

/* Each message is sent only once the one before it has been answered. */
static void wait_any_gives_the_call_that_has_finished(void)
{
    static const int order[] = {2, 0, 1};
    struct team teams[] = {team_make(""), team_make("shm=off"), team_make("")};
    cohort_request *requests[3] = {0};
    int got[3] = {0};
    for (int i = 0; i < 3 && world_rank == 0; i++)
        EXPECT_OK(
            cohort_recv(&got[i], 1, COHORT_I32, 1, teams[i].group, cohort_later(&requests[i])));
    for (int i = 0; i < 3; i++) {
        int index = -1;
        if (world_rank == 1)
            EXPECT_OK(
                cohort_send(&(int){10 + i}, 1, COHORT_I32, 0, teams[order[i]].group, cohort_now()));
        EXPECT_OK(cohort_wait_any(requests, 3, &index));
        EXPECT_EQUAL(index, world_rank == 0 ? order[i] : -1);
        EXPECT_EQUAL(got[order[i]], world_rank == 0 ? 10 + i : 0);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    for (int i = 0; i < 3; i++)
        team_free(&teams[i]);
}

/* An empty exchange is finished at once, and each is renewed as soon as it is given. */
static void wait_any_starves_no_call(void)
{
    enum { PLACES = 3, ROUNDS = 4 };
    cohort_request *requests[PLACES] = {0};
    int given[PLACES] = {0};
    for (int turn = 0, index = -1; turn < PLACES * ROUNDS; turn++) {
        for (int i = 0; i < PLACES; i++)
            if (!requests[i])
                EXPECT_OK(cohort_exchange(NULL, 0, NULL, 0, COHORT_U8, world,
                                          cohort_later(&requests[i])));
        if (EXPECT_OK(cohort_wait_any(requests, PLACES, &index)))
            given[index]++;
    }
    for (int i = 0; i < PLACES; i++)
        EXPECT_EQUAL(given[i], ROUNDS);
    EXPECT_OK(cohort_wait_all(requests, PLACES));
}

static void nothing_to_wait_for_is_done(void)
{
    cohort_request *requests[2] = {NULL, NULL};
    for (int count = 0; count <= 2; count++) {
        int index = 7;
        EXPECT_OK(cohort_wait_all(count ? requests : NULL, count));
        EXPECT_OK(cohort_wait_any(count ? requests : NULL, count, &index));
        EXPECT_EQUAL(index, -1);
    }
}

static void a_bad_argument_is_named_and_no_handle_is_touched(void)
{
    cohort_request *request = NULL;
    int index = 0;
    EXPECT_OK(cohort_barrier(world, cohort_later(&request)));
    cohort_request *twice[] = {NULL, request, NULL, request};
    EXPECT_REFUSED(cohort_wait_all(twice, 4), "wait_all", "requests[1] and requests[3]");
    EXPECT_REFUSED(cohort_wait_any(twice, 4, &index), "wait_any", "requests[1] and requests[3]");
    EXPECT_EQUAL(index, -1);
    EXPECT_REFUSED(cohort_wait_all(twice, -2), "wait_all", "count is -2");
    EXPECT_REFUSED(cohort_wait_any(twice, -2, &index), "wait_any", "count is -2");
    EXPECT_REFUSED(cohort_wait_all(NULL, 1), "requests is NULL");
    EXPECT_REFUSED(cohort_wait_any(NULL, 1, &index), "requests is NULL");
    EXPECT_REFUSED(cohort_wait_any(twice, 2, NULL), "index is NULL");
    EXPECT(twice[1] == request && twice[3] == request);
    EXPECT_OK(cohort_wait_all(twice, 2));
}

static void the_calls_of_a_freed_group_are_done(void)
{
    struct team team = team_make("");
    cohort_request *requests[3] = {0};
    int sums[3] = {1, 2, 3}, index = -1;
    for (int i = 0; i < 3; i++)
        EXPECT_OK(cohort_allreduce(&sums[i], &sums[i], 1, COHORT_I32, COHORT_SUM, team.group,
                                   cohort_later(&requests[i])));
    team_free(&team);
    EXPECT_OK(cohort_wait_any(requests, 3, &index));
    EXPECT(index >= 0 && !requests[index]);
    EXPECT_OK(cohort_wait_all(requests, 3));
    for (int i = 0; i < 3; i++)
        EXPECT(!requests[i] && sums[i] == (i + 1) * world_size);
}

/* The second receive gets too little. The first can then never finish, and the last comes late. */
static void with_a_failure(bool waits_for_all)
{
    struct team failing = team_make(""), sound = team_make("");
    cohort_request *requests[3] = {0};
    int got[4] = {0}, index = -1;
    EXPECT_OK(
        cohort_recv(&got[0], 2, COHORT_I32, around(-1), failing.group, cohort_later(&requests[1])));
    EXPECT_OK(
        cohort_recv(&got[2], 1, COHORT_I32, around(-1), failing.group, cohort_later(&requests[0])));
    EXPECT_OK(
        cohort_recv(&got[3], 1, COHORT_I32, around(-1), sound.group, cohort_later(&requests[2])));
    EXPECT_OK(cohort_send(&(int){1}, 1, COHORT_I32, around(1), failing.group, cohort_now()));
    MPI_Barrier(MPI_COMM_WORLD);
    if (!waits_for_all) {
        EXPECT_ERROR(cohort_wait_any(requests, 3, &index), COHORT_ERR_MISMATCH, "sent 4 bytes");
        EXPECT(index == 1 && requests[0] && !requests[1] && requests[2]);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    EXPECT_OK(cohort_send(&(int){42}, 1, COHORT_I32, around(1), sound.group, cohort_now()));
    EXPECT_ERROR(cohort_wait_all(requests, 3), COHORT_ERR_MISMATCH,
                 waits_for_all ? "sent 4 bytes" : "an earlier call failed");
    EXPECT(!requests[0] && !requests[1] && !requests[2]);
    EXPECT_EQUAL(got[3], 42);
    team_free(&sound);
    cohort_group_free(&failing.group);
}

static void wait_all_gives_the_first_error_and_still_finishes_the_rest(void)
{
    with_a_failure(true);
}

static void wait_any_gives_the_call_that_has_failed(void)
{
    with_a_failure(false);
}

/* Only a look at the flight recorder can end this wait, and its group is not the first. */
static void a_mismatch_in_any_group_ends_the_wait(void)
{
    struct team sound = team_make(""), failing = team_make("shm=off");
    cohort_request *requests[2] = {0};
    int got = 0, data = 0, index = -1;
    EXPECT_OK(cohort_recv(&got, 1, COHORT_I32, around(-1), sound.group, cohort_later(requests)));
    EXPECT_OK(cohort_broadcast(&data, 1, COHORT_I32, around(1), failing.group,
                               cohort_later(&requests[1])));
    EXPECT_ERROR(cohort_wait_any(requests, 2, &index), COHORT_ERR_MISMATCH, "broadcast");
    EXPECT_EQUAL(index, 1);
    MPI_Barrier(MPI_COMM_WORLD);
    EXPECT_OK(cohort_send(&(int){42}, 1, COHORT_I32, around(1), sound.group, cohort_now()));
    EXPECT_OK(cohort_wait_all(requests, 2));
    EXPECT_EQUAL(got, 42);
    team_free(&sound);
    cohort_group_free(&failing.group);
}

static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void a_long_wait_sleeps(void)
{
    cohort_request *requests[2] = {0};
    if (world_rank == 0)
        sleep_microseconds(1000000);
    for (int i = 0; i < 2; i++)
        EXPECT_OK(cohort_barrier(world, cohort_later(&requests[i])));
    const double before = cpu_seconds();
    EXPECT_OK(cohort_wait_all(requests, 2));
    EXPECT(cpu_seconds() - before < 0.25);
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {
        TEST(wait_all_finishes_calls_of_several_groups_in_any_order),
        TEST(wait_any_gives_each_call_once),
        TEST(wait_any_gives_the_call_that_has_finished),
        TEST(wait_any_starves_no_call),
        TEST(nothing_to_wait_for_is_done),
        TEST(a_bad_argument_is_named_and_no_handle_is_touched),
        TEST(the_calls_of_a_freed_group_are_done),
        TEST(wait_all_gives_the_first_error_and_still_finishes_the_rest),
        TEST(wait_any_gives_the_call_that_has_failed),
        TEST(a_mismatch_in_any_group_ends_the_wait),
        TEST(a_long_wait_sleeps),
    };
    return RUN_IN_WORLD(tests, argc, argv);
}
