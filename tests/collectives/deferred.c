/* cohort_later on device memory, beyond its results. Needs two ranks or more. */
#include "trial.h"

#include "gpusim/gpusim.h"

static const char *const routes[] = {"log=error memory=device", "backend=mpi memory=device"};

/* All are prepared first, since an allocation waits for the kernels that are pending. */
static void prepare_each(struct trial *trials, const struct team *team, size_t count)
{
    for (enum collective i = 0; i < COLLECTIVE_COUNT; i++) {
        struct plan plan = plan_for(i, count, LATER, DEVICE);
        plan.root = (int)i % team->size;
        trial_prepare(&trials[i], team, &plan);
    }
    stream_wait(NULL);
}

static void finish_each(struct trial *trials)
{
    for (int i = 0; i < COLLECTIVE_COUNT; i++)
        trial_check(&trials[world_rank % 2 ? i : COLLECTIVE_COUNT - 1 - i]);
    for (int i = 0; i < COLLECTIVE_COUNT; i++)
        trial_free(&trials[i]);
}

/* On new groups every call is a first use. Rank 0 starts all, and tests them, before any peer
 * comes, and then waits only in MPI until the peers have finished. */
static void a_start_waits_for_no_peer_and_peers_finish_without_this_rank(void)
{
    for (size_t route = 0; route < COUNT_OF(routes); route++) {
        struct team team = team_make(routes[route]);
        struct trial trials[COLLECTIVE_COUNT];
        prepare_each(trials, &team, 70000);
        if (world_rank > 0)
            MPI_Barrier(MPI_COMM_WORLD);
        for (enum collective i = 0; i < COLLECTIVE_COUNT; i++)
            trial_start(&trials[i]);
        if (world_rank == 0) {
            int done = -1;
            EXPECT_OK(cohort_test(&trials[ALLREDUCE].request, &done));
            EXPECT_EQUAL(done, 0);
            MPI_Barrier(MPI_COMM_WORLD);
        }
        for (enum collective i = 0; i < COLLECTIVE_COUNT && world_rank > 0; i++)
            EXPECT_OK(cohort_wait(&trials[i].request));
        MPI_Barrier(MPI_COMM_WORLD);
        finish_each(trials);
        team_free(&team);
    }
}

/* The peers join the last call only after all others, so it hangs if it overtakes one on rank 0. */
static void later_calls_of_any_kind_stay_behind_a_first_use(void)
{
    for (enum timing timing = NOW; timing <= ON_STREAM; timing++) {
        struct team teams[] = {team_make(routes[0]), team_make(routes[0])};
        const struct plan plan = plan_for(ALLREDUCE, 5, timing, DEVICE);
        trial_run(&teams[1], &plan);
        struct trial first[COLLECTIVE_COUNT], second;
        trial_prepare(&second, &teams[1], &plan);
        prepare_each(first, &teams[0], 100);
        if (world_rank > 0)
            sleep_microseconds(20000);
        for (enum collective i = 0; i < COLLECTIVE_COUNT; i++)
            trial_start(&first[i]);
        for (enum collective i = 0; i < COLLECTIVE_COUNT && world_rank > 0; i++)
            EXPECT_OK(cohort_wait(&first[i].request));
        trial_start(&second);
        trial_check(&second);
        finish_each(first);
        trial_free(&second);
        team_free(&teams[0]);
        team_free(&teams[1]);
    }
}

/* Rank 1 makes its second call, a first use, only once rank 0 has seen the end of the first. */
static void a_call_finishes_while_a_later_one_waits_to_connect(void)
{
    struct team team = team_make(routes[0]);
    struct trial trials[2];
    trial_prepare(&trials[0], &team, (struct plan[]){plan_for(ALLREDUCE, 5, LATER, DEVICE)});
    trial_prepare(&trials[1], &team, (struct plan[]){plan_for(ALLGATHER, 5, LATER, DEVICE)});
    trial_start(&trials[0]);
    if (world_rank == 0)
        trial_start(&trials[1]);
    EXPECT_OK(cohort_wait(&trials[0].request));
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank > 0)
        trial_start(&trials[1]);
    trial_check(&trials[1]);
    trial_check(&trials[0]);
    trial_free(&trials[0]);
    trial_free(&trials[1]);
    team_free(&team);
}

static void freeing_a_group_completes_its_calls(void)
{
    for (size_t route = 0; route < COUNT_OF(routes); route++) {
        struct team team = team_make(routes[route]);
        struct trial trials[COLLECTIVE_COUNT];
        prepare_each(trials, &team, 100);
        for (enum collective i = 0; i < COLLECTIVE_COUNT; i++)
            trial_start(&trials[i]);
        team_free(&team);
        finish_each(trials);
    }
}

static void repeated_calls_make_nothing_new_on_the_gpu(void)
{
    for (size_t route = 0; route < COUNT_OF(routes); route++) {
        struct team team = team_make(routes[route]);
        long live = 0;
        for (int round = 0; round < 3; round++) {
            trial_run_each(&team, 100, LATER, DEVICE);
            EXPECT(round == 0 || gpusim_live("") == live);
            live = gpusim_live("");
        }
        team_free(&team);
    }
}

/* ---- Staged messages ---- */

enum { OF_MANY_PIECES = 1000000 };

static struct buffer message(size_t bytes, int sender)
{
    struct buffer buffer = buffer_make(DEVICE, bytes, 0);
    fill_bytes(buffer.wanted, bytes, (uint64_t)sender);
    if (sender == world_rank)
        fill_bytes(buffer.before, bytes, (uint64_t)sender);
    buffer_load(&buffer, NULL);
    return buffer;
}

static void check_message(struct buffer *buffer)
{
    buffer_fetch(buffer, NULL);
    EXPECT(buffer_difference(buffer) == NO_DIFFERENCE);
    buffer_free(buffer);
}

static cohort_status move(const struct buffer *buffer, cohort_group *group, cohort_when when)
{
    return world_rank == 0 ? cohort_send(buffer->data, buffer->bytes, COHORT_U8, 1, group, when)
                           : cohort_recv(buffer->data, buffer->bytes, COHORT_U8,
                                         world_rank == 1 ? 0 : COHORT_NO_PEER, group, when);
}

static void a_blocking_message_finishes_while_its_deferred_end_sits_in_mpi(void)
{
    for (int run = 0; run < 4; run++) {
        struct team team = team_make(routes[run / 2]);
        struct buffer buffer = message(world_rank < 2 ? OF_MANY_PIECES : 0, 0);
        cohort_request *request = NULL;
        EXPECT_OK(move(&buffer, team.group,
                       world_rank == run % 2 ? cohort_later(&request) : cohort_now()));
        MPI_Barrier(MPI_COMM_WORLD);
        EXPECT_OK(cohort_wait(&request));
        check_message(&buffer);
        team_free(&team);
    }
}

static void staged_receives_may_be_started_before_their_sends(void)
{
    struct team team = team_make(routes[1]);
    const int next = (world_rank + 1) % world_size;
    const int previous = (world_rank + world_size - 1) % world_size;
    struct buffer in = message(OF_MANY_PIECES, previous), out = message(OF_MANY_PIECES, world_rank);
    cohort_request *requests[2];
    EXPECT_OK(
        cohort_recv(in.data, in.bytes, COHORT_U8, previous, team.group, cohort_later(requests)));
    EXPECT_OK(
        cohort_send(out.data, out.bytes, COHORT_U8, next, team.group, cohort_later(&requests[1])));
    EXPECT_OK(cohort_wait_all(requests, 2));
    check_message(&in);
    check_message(&out);
    team_free(&team);
}

static void a_staged_message_of_another_size_is_an_error(void)
{
    static const struct {
        size_t bytes[2];
        const char *words;
    } cases[] = {{{10, 20}, "rank 0 sent 10 bytes, not the 20 expected"},
                 {{20, 10}, "the 10 "},
                 {{100, 400000}, "rank 0 sent 100 bytes, not the 400000 expected"},
                 {{300000, 400000}, "rank 0 sent 300000 bytes, not the 400000 expected"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct team team = team_make(routes[1]);
        struct buffer buffer = message(world_rank < 2 ? cases[i].bytes[world_rank] : 0, 0);
        cohort_request *request = NULL;
        EXPECT_OK(move(&buffer, team.group, cohort_later(&request)));
        if (world_rank != 1)
            EXPECT_OK(cohort_wait(&request));
        MPI_Barrier(MPI_COMM_WORLD);
        if (world_rank == 1)
            EXPECT_ERROR(cohort_wait(&request), COHORT_ERR_MISMATCH, cases[i].words);
        cohort_group_free(&team.group);
        buffer_free(&buffer);
    }
}

/* ---- Failures of NCCL, on the simulator ---- */

/* Its peers would take it for the call that was lost. */
static void nothing_is_launched_after_a_failed_first_use(void)
{
    struct team team = team_make(routes[0]);
    int *data = memory_allocate(DEVICE, 2 * sizeof *data);
    cohort_request *request = NULL;
    EXPECT_OK(cohort_allreduce(data, data, 1, COHORT_I32, COHORT_SUM, team.group, cohort_now()));
    EXPECT_OK(cohort_send(data, 1, COHORT_I32, world_rank, team.group, cohort_later(&request)));
    const long launches = gpusim_calls("ncclAllReduce$");
    EXPECT_ERROR(cohort_allreduce(&data[1], &data[1], 1, COHORT_I32, COHORT_SUM, team.group,
                                  cohort_on_stream(test_stream())),
                 COHORT_ERR_DEVICE, "ncclGroupEnd failed");
    EXPECT_EQUAL(gpusim_calls("ncclAllReduce$"), launches);
    EXPECT_ERROR(cohort_wait(&request), COHORT_ERR_DEVICE, "an earlier call failed");
    cohort_group_free(&team.group);
    memory_free(DEVICE, data);
}

static void an_asynchronous_error_comes_from_the_wait(void)
{
    struct team team = team_make(routes[0]);
    struct trial trial;
    trial_prepare(&trial, &team, (struct plan[]){plan_for(ALLREDUCE, 5, LATER, DEVICE)});
    gpusim_inject("async");
    trial_start(&trial);
    EXPECT_ERROR(cohort_wait_all(&trial.request, 1), COHORT_ERR_DEVICE, "allreduce", "NCCL error");
    gpusim_inject("");
    cohort_group_free(&team.group);
    trial_free(&trial);
}

/* NCCL refuses a send to oneself without its receive, but only once the helper thread gets to it.
 */
static void a_failed_first_use_fails_the_calls_behind_it(void)
{
    struct team team = team_make(routes[0]);
    int *data = memory_allocate(DEVICE, 2 * sizeof *data);
    cohort_request *requests[2];
    EXPECT_OK(cohort_send(data, 1, COHORT_I32, world_rank, team.group, cohort_later(requests)));
    EXPECT_OK(cohort_allreduce(&data[1], &data[1], 1, COHORT_I32, COHORT_SUM, team.group,
                               cohort_later(&requests[1])));
    EXPECT_ERROR(cohort_wait(&requests[1]), COHORT_ERR_DEVICE, "ncclGroupEnd failed");
    EXPECT_ERROR(cohort_wait(&requests[0]), COHORT_ERR_DEVICE, "an earlier call failed");
    cohort_group_free(&team.group);
    memory_free(DEVICE, data);
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {
        TEST(a_start_waits_for_no_peer_and_peers_finish_without_this_rank),
        TEST(later_calls_of_any_kind_stay_behind_a_first_use),
        TEST(a_call_finishes_while_a_later_one_waits_to_connect),
        TEST(freeing_a_group_completes_its_calls),
        TEST(repeated_calls_make_nothing_new_on_the_gpu),
        TEST(a_blocking_message_finishes_while_its_deferred_end_sits_in_mpi),
        TEST(staged_receives_may_be_started_before_their_sends),
        TEST(a_staged_message_of_another_size_is_an_error),
        TEST(a_failed_first_use_fails_the_calls_behind_it),
        TEST(nothing_is_launched_after_a_failed_first_use),
        TEST(an_asynchronous_error_comes_from_the_wait),
    };
    return RUN_IN_WORLD(tests, argc, argv);
}
