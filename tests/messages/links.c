/* Messages within a node, where shared memory and MPI take turns. It needs three ranks or more. */
#include "collectives/harness.h"

#include <dlfcn.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { KIB = 1024, LONGEST_SHARED = 128 * KIB, BURST = 300 };

static unsigned char byte_of(int label, size_t place)
{
    return (unsigned char)(mix((uint64_t)label, place / 8) >> 8 * (place % 8));
}

static unsigned char *message_make(int label, size_t bytes)
{
    unsigned char *data = allocate(bytes, 1);
    for (size_t place = 0; place < bytes; place++)
        data[place] = byte_of(label, place);
    return data;
}

static void message_check(unsigned char *data, int label, size_t bytes)
{
    size_t place = 0;
    while (place < bytes && data[place] == byte_of(label, place))
        place++;
    EXPECT_THAT(place == bytes, "message %d is wrong at byte %zu of %zu", label, place, bytes);
    free(data);
}

static void send_now(cohort_group *group, int peer, int label, size_t bytes)
{
    unsigned char *data = message_make(label, bytes);
    EXPECT_OK(cohort_send(data, bytes, COHORT_U8, peer, group, cohort_now()));
    free(data);
}

static void recv_now(cohort_group *group, int peer, int label, size_t bytes)
{
    unsigned char *data = allocate(bytes, 1);
    EXPECT_OK(cohort_recv(data, bytes, COHORT_U8, peer, group, cohort_now()));
    message_check(data, label, bytes);
}

static void pass(cohort_group *group, int from, int to, size_t bytes)
{
    if (world_rank == from)
        send_now(group, to, 7, bytes);
    if (world_rank == to)
        recv_now(group, from, 7, bytes);
}

static void short_messages_take_shared_memory_and_long_ones_mpi(void)
{
    struct team team = team_make(""), without = team_make("shm=off");
    for (size_t bytes = 1; bytes <= LONGEST_SHARED + 1; bytes += bytes < 300 ? 1 : bytes / 3) {
        pass(team.group, 0, 1, bytes);
        if (world_rank < 2)
            EXPECT_ROUTE(team.group, "shm");
    }
    pass(team.group, 0, 1, LONGEST_SHARED + 1);
    pass(without.group, 0, 1, 8);
    if (world_rank < 2) {
        EXPECT_ROUTE(team.group, "mpi");
        EXPECT_ROUTE(without.group, "mpi");
    }
    team_free(&without);
    team_free(&team);
}

/* ---- Bursts: more messages, and more bytes, than a ring holds ---- */

static size_t burst_bytes(int label)
{
    static const size_t limits[] = {40, 300, 5000, 100 * KIB, 200 * KIB};
    return 1 + mix(1, (uint64_t)label) % limits[mix(2, (uint64_t)label) % COUNT_OF(limits)];
}

struct burst {
    unsigned char *data[BURST];
    cohort_request *requests[BURST];
};

/* From rank 0 to rank 1. */
static void burst_start(struct burst *burst, cohort_group *group)
{
    for (int i = 0; i < BURST; i++) {
        const size_t bytes = burst_bytes(i);
        const cohort_when later = cohort_later(&burst->requests[i]);
        burst->data[i] = world_rank == 0 ? message_make(i, bytes) : allocate(bytes, 1);
        EXPECT_OK(world_rank == 0 ? cohort_send(burst->data[i], bytes, COHORT_U8, 1, group, later)
                                  : cohort_recv(burst->data[i], bytes, COHORT_U8, 0, group, later));
    }
}

static void burst_finish_out_of_order(struct burst *burst)
{
    for (int n = 1; n <= BURST; n++) {
        const int i = n * 7 % BURST;
        EXPECT_OK(cohort_wait(&burst->requests[i]));
        message_check(burst->data[i], i, burst_bytes(i));
    }
}

static void burst_beside_a_barrier(int deferring_rank)
{
    struct team team = team_make("");
    for (int round = 0; round < 2; round++) { /* without a ring, and with one */
        struct burst burst;
        if (world_rank == deferring_rank)
            burst_start(&burst, team.group);
        MPI_Barrier(MPI_COMM_WORLD);
        for (int i = 0; i < BURST && world_rank == 1 - deferring_rank; i++)
            (world_rank == 0 ? send_now : recv_now)(team.group, deferring_rank, i, burst_bytes(i));
        MPI_Barrier(MPI_COMM_WORLD);
        if (world_rank == deferring_rank)
            burst_finish_out_of_order(&burst);
    }
    team_free(&team);
}

static void sends_finish_while_their_receiver_sits_in_mpi(void)
{
    burst_beside_a_barrier(1);
}

static void receives_finish_while_their_sender_sits_in_mpi(void)
{
    burst_beside_a_barrier(0);
}

static void deferred_bursts_are_waited_for_in_any_order(void)
{
    struct team team = team_make("");
    for (int round = 0; round < 3 && world_rank < 2; round++) {
        struct burst burst;
        burst_start(&burst, team.group);
        burst_finish_out_of_order(&burst);
    }
    team_free(&team);
}

/* Rank 2 sends only once rank 1's send has finished, which a full ring has left to MPI. */
static void an_exchange_receives_from_all_peers_at_once(void)
{
    enum { FILLERS = 40, BYTES = 100 * KIB };
    struct team team = team_make("");
    pass(team.group, 2, 0, 8);
    for (int i = 0; i < FILLERS && world_rank == 1; i++)
        send_now(team.group, 0, i, 1);
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank == 0) {
        cohort_incoming recvs[FILLERS + 2] = {{allocate(8, 1), 8, 2, 0}};
        for (int i = 0; i <= FILLERS; i++)
            recvs[i + 1] = (cohort_incoming){allocate(BYTES, 1), i < FILLERS ? 1 : BYTES, 1, 0};
        EXPECT_OK(
            cohort_exchange(NULL, 0, recvs, FILLERS + 2, COHORT_U8, team.group, cohort_now()));
        for (int i = 0; i < FILLERS + 2; i++)
            message_check(recvs[i].data, i - 1, recvs[i].count);
    }
    if (world_rank == 1)
        send_now(team.group, 0, FILLERS, BYTES);
    pass(team.group, 1, 2, 8);
    if (world_rank == 2)
        send_now(team.group, 0, -1, 8);
    team_free(&team);
}

static long probes;

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int PMPI_Iprobe(int source, int tag, MPI_Comm comm, int *found, MPI_Status *status)
{
    void *const address = dlsym(RTLD_NEXT, "PMPI_Iprobe");
    __typeof__(PMPI_Iprobe) *next = NULL;
    memcpy(&next, &address, sizeof next);
    probes++;
    return next(source, tag, comm, found, status);
}

static void a_loop_of_tests_keeps_mpi_moving(void)
{
    enum { TESTS = 5000 };
    struct team team = team_make("");
    pass(team.group, 0, 1, 8);
    cohort_request *request = NULL;
    char byte = 0;
    if (world_rank == 1) {
        EXPECT_OK(cohort_recv(&byte, 1, COHORT_U8, 0, team.group, cohort_later(&request)));
        probes = 0;
        for (int i = 0, done = 0; i < TESTS; i++)
            cohort_test(&request, &done);
        EXPECT_THAT(probes > TESTS / 2, "%d tests made %ld probes", TESTS, probes);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank == 0)
        send_now(team.group, 1, 0, 1);
    EXPECT_OK(cohort_wait(&request));
    team_free(&team);
}

static void a_message_outlives_its_senders_group(void)
{
    struct team team = team_make("");
    if (world_rank == 0) {
        send_now(team.group, 1, 3, 2000);
        team_free(&team);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank == 1)
        recv_now(team.group, 0, 3, 2000);
    if (world_rank != 0)
        team_free(&team);
}

/* ---- Faults ---- */

static void another_count_is_an_error_whichever_way_each_end_expects(void)
{
    static const struct {
        size_t sent, expected;
        const char *words;
    } cases[] = {{16, 8, "rank 0 sent 16 bytes, not the 8 expected"},
                 {8, 5000, "rank 0 sent 8 bytes, not the 5000 expected"},
                 {8, 300000, "rank 0 sent 8 bytes, not the 300000 expected"},
                 {200000, 300000, "rank 0 sent 200000 bytes, not the 300000 expected"},
                 {200000, 8, "rank 0 sent more than the 8 bytes expected"}};
    char *data = allocate(300000, 1);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct team team = team_make("");
        if (world_rank == 0)
            send_now(team.group, 1, 0, cases[i].sent);
        if (world_rank == 1)
            EXPECT_ERROR(
                cohort_recv(data, cases[i].expected, COHORT_U8, 0, team.group, cohort_now()),
                COHORT_ERR_MISMATCH, cases[i].words);
        MPI_Barrier(MPI_COMM_WORLD);
        team_free(&team);
    }
    free(data);
}

/* MPI gives the identity of a freed communicator to the next, with any message that comes late. */
static void a_message_of_a_failed_group_never_reaches_the_next_group(void)
{
    int values[2] = {1, 1};
    struct team team = team_make("shm=off");
    cohort_request *request = NULL;
    if (world_rank == 0)
        EXPECT_OK(cohort_send(values, 1, COHORT_I32, 1, team.group, cohort_now()));
    if (world_rank == 1) {
        EXPECT_ERROR(cohort_recv(values, 2, COHORT_I32, 0, team.group, cohort_now()),
                     COHORT_ERR_MISMATCH, "sent 4 bytes");
        cohort_group_free(&team.group);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank == 2)
        EXPECT_OK(cohort_send(values, 1, COHORT_I32, 1, team.group, cohort_later(&request)));
    cohort_wait(&request);
    cohort_group_free(&team.group);

    team = team_make("shm=off");
    values[0] = world_rank;
    if (world_rank == 2)
        EXPECT_OK(cohort_send(values, 1, COHORT_I32, 1, team.group, cohort_now()));
    if (world_rank == 1)
        EXPECT_OK(cohort_recv(values, 1, COHORT_I32, 2, team.group, cohort_now()));
    EXPECT_EQUAL(values[0], world_rank == 0 ? 0 : 2);
    team_free(&team);
}

static int warnings_of_tags(int sent_tag, int expected_tag)
{
    int sent = 41 + sent_tag, got = 0, warnings = 0;
    const int peer = world_rank < 2 ? 1 - world_rank : COHORT_NO_PEER;
    const cohort_outgoing send = {&sent, 1, peer, sent_tag};
    const cohort_incoming recv = {&got, 1, peer, expected_tag};
    capture_begin();
    EXPECT_OK(sent_tag < 0 ? cohort_send(&sent, 1, COHORT_I32, peer, world, cohort_now())
                           : cohort_exchange(&send, 1, NULL, 0, COHORT_I32, world, cohort_now()));
    EXPECT_OK(cohort_exchange(NULL, 0, &recv, 1, COHORT_I32, world, cohort_now()));
    const char *text = capture_end();
    warnings = occurrences(text, "call order");
    EXPECT(!warnings || (strstr(text, "with tag 6 has got") && strstr(text, "sent with tag 5")));
    EXPECT_EQUAL(got, world_rank < 2 ? sent : 0);
    MPI_Allreduce(MPI_IN_PLACE, &warnings, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    return warnings;
}

static void another_tag_still_matches_and_gives_one_warning(void)
{
    EXPECT_EQUAL(warnings_of_tags(5, 5), 0);
    EXPECT_EQUAL(warnings_of_tags(-1, 6), 0); /* cohort_send has no tag */
    EXPECT_EQUAL(warnings_of_tags(5, 6), 1);
    EXPECT_EQUAL(warnings_of_tags(5, 6), 0);
}

/* ---- Memory ---- */

/* Of the file that the instance keeps open in /dev/shm. All ranks are at rest meanwhile. */
static long shared_kib(void)
{
    glob_t files = {0};
    long kib = 0;
    MPI_Barrier(MPI_COMM_WORLD);
    EXPECT_EQUAL(glob("/proc/self/fd/*", 0, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        char target[64] = "";
        struct stat status;
        if (readlink(files.gl_pathv[i], target, sizeof target - 1) > 0 &&
            strstr(target, "/dev/shm/cohort") && stat(files.gl_pathv[i], &status) == 0)
            kib += status.st_blocks / 2;
    }
    globfree(&files);
    MPI_Barrier(MPI_COMM_WORLD);
    return kib;
}

static void shared_memory_grows_with_the_peers_in_use_and_is_given_back(void)
{
    const long at_first = shared_kib();
    struct team team = team_make("");
    EXPECT_EQUAL(shared_kib(), at_first);
    pass(team.group, 0, 1, 8);
    const long one_link = shared_kib() - at_first;
    EXPECT(one_link > 0 && one_link <= 64);
    pass(team.group, 2, 1, 8);
    EXPECT_EQUAL(shared_kib() - at_first, 2 * one_link);
    for (int i = 0; i < 100; i++) {
        pass(team.group, 0, 1, 50 * KIB);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    EXPECT(shared_kib() - at_first <= 2 * one_link + 4 * 64);
    if (world_rank == 1) /* a message that is never received */
        send_now(team.group, 2, 0, 1000);
    MPI_Barrier(MPI_COMM_WORLD);
    team_free(&team);
    EXPECT_EQUAL(shared_kib(), at_first);
}

static void without_room_messages_take_mpi(void)
{
    struct rlimit usual;
    struct team team = team_make("");
    pass(team.group, 0, 2, 8); /* a ring that will be unable to grow */
    const long at_first = shared_kib();
    EXPECT_EQUAL(getrlimit(RLIMIT_FSIZE, &usual), 0);
    EXPECT_EQUAL(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 20, usual.rlim_max}), 0);
    for (size_t bytes = 1; bytes < LONGEST_SHARED; bytes *= 5) {
        pass(team.group, 0, 1, bytes);
        pass(team.group, 0, 2, bytes);
    }
    EXPECT_EQUAL(setrlimit(RLIMIT_FSIZE, &usual), 0);
    EXPECT_EQUAL(shared_kib(), at_first);
    team_free(&team);
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {
        TEST(short_messages_take_shared_memory_and_long_ones_mpi),
        TEST(sends_finish_while_their_receiver_sits_in_mpi),
        TEST(receives_finish_while_their_sender_sits_in_mpi),
        TEST(deferred_bursts_are_waited_for_in_any_order),
        TEST(an_exchange_receives_from_all_peers_at_once),
        TEST(a_loop_of_tests_keeps_mpi_moving),
        TEST(a_message_outlives_its_senders_group),
        TEST(another_count_is_an_error_whichever_way_each_end_expects),
        TEST(another_tag_still_matches_and_gives_one_warning),
        TEST(a_message_of_a_failed_group_never_reaches_the_next_group),
        TEST(shared_memory_grows_with_the_peers_in_use_and_is_given_back),
        TEST(without_room_messages_take_mpi),
    };
    return RUN_IN_WORLD(tests, argc, argv);
}
