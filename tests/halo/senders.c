/* cohort_find_senders, on any number of ranks. Every rank can work out what each other one sends.
 */
#include "collectives/harness.h"

#include <limits.h>
#include <stdlib.h>

enum { MAX_COUNT = 3 };
static const int rising_tags[] = {INT_MIN, -1, 0, 5, INT_MAX};

/* Some rounds have no messages, and some more than one step in shared memory takes. */
static int send_count(uint64_t round, int rank)
{
    const uint64_t most = round % 16 == 7 ? 1 : round % 64 == 9 ? 3000 : 8;
    return (int)(mix(round, (uint64_t)rank) % most);
}

static cohort_outgoing send_at(uint64_t round, int rank, int index)
{
    const uint64_t bits = mix(mix(round, (uint64_t)rank), (uint64_t)index);
    const int peer = (int)((bits >> 32) % (uint64_t)(world_size + 1));
    return (cohort_outgoing){NULL, bits % (MAX_COUNT + 1),
                             peer < world_size ? peer : COHORT_NO_PEER,
                             rising_tags[(bits >> 8) % COUNT_OF(rising_tags)]};
}

/* `indices` gets each message's place in its sender's array. */
static bool expect_found(uint64_t round, const cohort_incoming *recvs, int count, int *indices)
{
    int next = 0, wrong = 0;
    for (int rank = 0; rank < world_size; rank++)
        for (const int *tag = rising_tags; tag < rising_tags + COUNT_OF(rising_tags); tag++)
            for (int i = 0; i < send_count(round, rank); i++) {
                const cohort_outgoing sent = send_at(round, rank, i);
                if (sent.peer != world_rank || sent.tag != *tag || !sent.count || next++ >= count)
                    continue;
                const cohort_incoming *got = &recvs[next - 1];
                wrong +=
                    got->data || got->peer != rank || got->tag != *tag || got->count != sent.count;
                indices[next - 1] = i;
            }
    return EXPECT_THAT(next == count && !wrong,
                       "round %d found %d messages of %d, and %d are wrong", (int)round, count,
                       next, wrong);
}

/* Each message holds its place in the sender's array. */
static void exchange(cohort_outgoing *sends, int count, cohort_incoming *recvs, int recv_count,
                     const int *indices, cohort_group *group)
{
    int(*data)[MAX_COUNT] = allocate((size_t)count + (size_t)recv_count, sizeof *data);
    for (int i = 0; i < count; i++) {
        data[i][0] = i;
        sends[i].data = data[i];
    }
    for (int i = 0; i < recv_count; i++)
        recvs[i].data = data[count + i];
    EXPECT_OK(cohort_exchange(sends, count, recvs, recv_count, COHORT_I32, group, cohort_now()));
    int wrong = 0;
    for (int i = 0; i < recv_count; i++)
        wrong += data[count + i][0] != indices[i];
    EXPECT_EQUAL(wrong, 0);
    free(data);
}

static void run_round(uint64_t round, cohort_group *group, bool exchanges)
{
    const int count = send_count(round, world_rank);
    cohort_outgoing *sends = allocate((size_t)count, sizeof *sends);
    for (int i = 0; i < count; i++)
        sends[i] = send_at(round, world_rank, i);
    cohort_incoming *recvs = NULL;
    int recv_count = -1;
    if (!EXPECT_OK(cohort_find_senders(count ? sends : NULL, count, &recvs, &recv_count, group)))
        _Exit(EXIT_FAILURE);
    int *indices = allocate((size_t)recv_count, sizeof *indices);
    if (!expect_found(round, recvs, recv_count, indices))
        _Exit(EXIT_FAILURE);
    if (exchanges)
        exchange(sends, count, recvs, recv_count, indices, group);
    free(indices);
    free(sends);
}

static void with_each_route(void (*test)(cohort_group *group))
{
    static const char *const settings[] = {"", "shm=off", "check=all"};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        struct team team = team_make(settings[i]);
        test(team.group);
        team_free(&team);
    }
}

static void find_and_exchange(cohort_group *group)
{
    for (uint64_t round = 0; round < 20; round++)
        run_round(round, group, true);
}

static void what_is_found_matches_in_an_exchange(void)
{
    with_each_route(find_and_exchange);
}

static void find_back_to_back(cohort_group *group)
{
    for (uint64_t round = 0; round < 200; round++) {
        if (mix(round, (uint64_t)world_rank + 99) % 16 == 0)
            sleep_microseconds(200);
        run_round(round, group, false);
    }
}

static void back_to_back_rounds_never_mix(void)
{
    with_each_route(find_back_to_back);
}

/* The other ranks' messages of the refused round must not turn up in the next. */
static void refuse_on_the_last_rank(cohort_group *group)
{
    static const char *const words[] = {
        "sends[1].peer is 99", "sends[1].count is 18446744073709551615",
        "send_count is -2",    "sends is NULL",
        "recvs is NULL",       "recv_count is NULL"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        const size_t fault = world_rank == world_size - 1 ? i : COUNT_OF(words);
        const cohort_outgoing sends[] = {
            {NULL, 1, world_size - 1, 77},
            {NULL, fault == 1 ? SIZE_MAX : 1, fault == 0 ? 99 : 0, 77}};
        cohort_incoming *recvs = NULL;
        int count = 5;
        EXPECT_REFUSED(cohort_find_senders(fault == 3 ? NULL : sends, fault == 2 ? -2 : 2,
                                           fault == 4 ? NULL : &recvs, fault == 5 ? NULL : &count,
                                           group),
                       "cohort_find_senders", words[i]);
        EXPECT(fault == 5 || count == 0);
        run_round(i, group, false);
    }
}

static void a_bad_argument_on_one_rank_is_named_on_all(void)
{
    with_each_route(refuse_on_the_last_rank);
    EXPECT_REFUSED(cohort_find_senders(NULL, 0, &(cohort_incoming *){NULL}, &(int){0}, NULL),
                   "group is NULL");
}

/* Between nodes only check=all can tell. */
static void a_rank_in_another_call_is_named(void)
{
    for (int checks = cohort_node_count(world) > 1; checks < 2 && world_size > 1; checks++) {
        struct team team = team_make(checks ? "check=all" : "");
        cohort_incoming *recvs = NULL;
        int count = 0;
        EXPECT_ERROR(world_rank == 0 ? cohort_barrier(team.group, cohort_now())
                                     : cohort_find_senders(NULL, 0, &recvs, &count, team.group),
                     COHORT_ERR_MISMATCH, "find_senders", "barrier");
        team_free(&team);
    }
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {
        TEST(what_is_found_matches_in_an_exchange), TEST(back_to_back_rounds_never_mix),
        TEST(a_bad_argument_on_one_rank_is_named_on_all), TEST(a_rank_in_another_call_is_named)};
    return RUN_IN_WORLD(tests, argc, argv);
}
