/* Messages between pairs, on every route that the job has. */
#include "trial.h"

#include <limits.h>
#include <string.h>

enum { MAX_MESSAGES = 8, LARGE = 3 * 1024 * 1024 + 5 };

static struct {
    cohort_group *group;
    enum memory memory;
    enum timing timing;
} way;

/* Messages for one call, each known by a label from which its bytes follow. */
struct post {
    cohort_outgoing sends[MAX_MESSAGES];
    cohort_incoming recvs[MAX_MESSAGES];
    int send_count, recv_count, buffer_count;
    struct buffer buffers[2 * MAX_MESSAGES];
    cohort_request *request;
};

static void *stream(void)
{
    return way.timing == ON_STREAM ? test_stream() : NULL;
}

static cohort_when when(struct post *post)
{
    if (way.timing == LATER)
        return cohort_later(&post->request);
    return way.timing == NOW ? cohort_now() : cohort_on_stream(stream());
}

static struct buffer *add_buffer(struct post *post, size_t bytes)
{
    post->buffers[post->buffer_count] = buffer_make(way.memory, bytes, 0);
    return &post->buffers[post->buffer_count++];
}

static void add_send(struct post *post, size_t bytes, int peer, int tag, int label)
{
    struct buffer *buffer = add_buffer(post, bytes);
    fill_bytes(buffer->before, bytes, mix((uint64_t)world_rank, (uint64_t)label));
    /* NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): add_buffer fills it in */
    memcpy(buffer->wanted, buffer->before, bytes);
    buffer_load(buffer, stream());
    post->sends[post->send_count++] = (cohort_outgoing){buffer->data, bytes, peer, tag};
}

static void add_recv(struct post *post, size_t bytes, int peer, int tag, int label)
{
    struct buffer *buffer = add_buffer(post, bytes);
    if (peer != COHORT_NO_PEER)
        fill_bytes(buffer->wanted, bytes, mix((uint64_t)peer, (uint64_t)label));
    buffer_load(buffer, stream());
    post->recvs[post->recv_count++] = (cohort_incoming){buffer->data, bytes, peer, tag};
}

static void check(struct post *post)
{
    EXPECT_OK(cohort_wait(&post->request));
    for (int i = 0; i < post->buffer_count; i++) {
        buffer_fetch(&post->buffers[i], stream());
        EXPECT_THAT(buffer_difference(&post->buffers[i]) == NO_DIFFERENCE,
                    "buffer %d is wrong at byte %td, with memory %d and timing %d", i,
                    buffer_difference(&post->buffers[i]), way.memory, way.timing);
    }
    for (int i = 0; i < post->buffer_count; i++)
        buffer_free(&post->buffers[i]);
}

static void exchange(struct post *post)
{
    EXPECT_OK(cohort_exchange(post->sends, post->send_count, post->recvs, post->recv_count,
                              COHORT_U8, way.group, when(post)));
    memset(post->sends, 0x55, sizeof post->sends);
    memset(post->recvs, 0x55, sizeof post->recvs);
    check(post);
}

static void send_one(size_t bytes, int peer, int label)
{
    struct post post = {0};
    add_send(&post, bytes, peer, 0, label);
    EXPECT_OK(cohort_send(post.sends[0].data, bytes, COHORT_U8, peer, way.group, when(&post)));
    check(&post);
}

static void recv_one(size_t bytes, int peer, int label)
{
    struct post post = {0};
    add_recv(&post, bytes, peer, 0, label);
    EXPECT_OK(cohort_recv(post.recvs[0].data, bytes, COHORT_U8, peer, way.group, when(&post)));
    check(&post);
}

static int around(int step)
{
    return (world_rank + world_size + step) % world_size;
}

static int along(int step)
{
    const int peer = world_rank + step;
    return peer < 0 || peer >= world_size ? COHORT_NO_PEER : peer;
}

/* On one or two ranks both neighbours are one rank, and only the tags tell the faces apart. */
static void halo(int neighbour(int), size_t bytes)
{
    enum { DOWN, UP };
    struct post post = {0};
    add_send(&post, bytes, neighbour(-1), DOWN, DOWN);
    add_send(&post, bytes, neighbour(1), UP, UP);
    add_recv(&post, bytes, neighbour(-1), UP, UP);
    add_recv(&post, bytes, neighbour(1), DOWN, DOWN);
    exchange(&post);
}

static void a_periodic_halo_is_right(void)
{
    halo(around, 24);
    halo(around, LARGE);
}

static void a_face_without_a_neighbour_is_skipped(void)
{
    halo(along, 100);
    send_one(10, COHORT_NO_PEER, 0);
    recv_one(10, COHORT_NO_PEER, 0);
}

static void messages_match_in_tag_order_then_in_list_order(void)
{
    static const struct {
        int tag;
        size_t bytes;
    } messages[] = {{INT_MAX, 5}, {7, 70000}, {7, 9}, {0, 1}, {7, 9}, {1 << 24, 300}};
    static const int receiving_order[] = {3, 1, 5, 2, 0, 4};
    struct post post = {0};
    for (int i = 0; i < (int)COUNT_OF(messages); i++) {
        const int j = receiving_order[i];
        add_send(&post, messages[i].bytes, around(1), messages[i].tag, i);
        add_recv(&post, messages[j].bytes, around(-1), messages[j].tag, j);
    }
    exchange(&post);
}

static void an_empty_message_needs_no_partner(void)
{
    struct post post = {0};
    add_send(&post, 0, around(1), 0, 0);
    add_send(&post, 8, around(1), 1, 1);
    add_recv(&post, 8, around(-1), 1, 1);
    add_recv(&post, 0, around(1), 2, 2);
    exchange(&post);
    exchange(&(struct post){0});
    send_one(0, around(1), 0);
    recv_one(0, around(2), 0);
}

static void sends_and_receives_match_in_call_order(void)
{
    static const size_t sizes[] = {16, LARGE, 16, 1};
    for (int i = 0; i < (int)COUNT_OF(sizes); i++)
        recv_one(sizes[i], along(-1), i);
    for (int i = 0; i < (int)COUNT_OF(sizes); i++)
        send_one(sizes[i], along(1), i);
}

static void one_exchange_matches_single_calls(void)
{
    if (world_rank > 0) {
        send_one(LARGE, world_rank <= MAX_MESSAGES / 2 ? 0 : COHORT_NO_PEER, 1);
        recv_one(50, world_rank <= MAX_MESSAGES / 2 ? 0 : COHORT_NO_PEER, 2);
        return;
    }
    /* On device memory, a peer must answer an exchange with a single call. */
    struct post post = {0};
    struct post replies = {0};
    const bool is_one_call = way.memory == HOST;
    for (int peer = 1; peer < world_size && peer <= MAX_MESSAGES / 2; peer++) {
        add_send(is_one_call ? &post : &replies, 50, peer, 0, 2);
        add_recv(&post, LARGE, peer, 0, 1);
    }
    exchange(&post);
    if (!is_one_call)
        exchange(&replies);
}

static void all_kinds(const char *settings, enum memory memory, enum timing timing)
{
    struct team team = team_make(settings);
    way.group = team.group;
    way.memory = memory;
    way.timing = timing;
    a_periodic_halo_is_right();
    a_face_without_a_neighbour_is_skipped();
    messages_match_in_tag_order_then_in_list_order();
    an_empty_message_needs_no_partner();
    sends_and_receives_match_in_call_order();
    one_exchange_matches_single_calls();
    /* Ranks have sent different numbers of messages, which must not upset the collectives. */
    trial_run(&team,
              (struct plan[]){plan_for(ALLREDUCE, 5, memory == HOST ? timing : NOW, memory)});
    team_free(&team);
}

static void host_messages(void)
{
    all_kinds("", HOST, NOW);
    all_kinds("check=all", HOST, LATER);
}

static void device_messages(void)
{
    all_kinds("log=error", DEVICE, NOW);
    all_kinds("log=error", DEVICE, ON_STREAM);
    all_kinds("backend=mpi", DEVICE, NOW);
    all_kinds("backend=mpi", MANAGED, ON_STREAM);
    /* The two ends of a message need not pass the same kind of `when`. */
    all_kinds("log=error", DEVICE, world_rank == 1 ? NOW : LATER);
    all_kinds("backend=mpi", DEVICE, world_rank == 1 ? NOW : LATER);
}

/* Each message has one kind of memory at both ends, but the call has both kinds. */
static void both_kinds(const char *settings, enum timing timing)
{
    struct team team = team_make(settings);
    way.group = team.group;
    way.timing = timing;
    struct post post = {0};
    for (way.memory = HOST; way.memory < MIXED; way.memory++) {
        add_send(&post, 100000, around(1), (int)way.memory, (int)way.memory);
        add_recv(&post, 100000, around(-1), (int)way.memory, (int)way.memory);
    }
    exchange(&post);

    /* Rank 0 has only a device message, and its partner has both kinds. */
    struct post chain = {0};
    for (int link = 0; link < 2 && link + 1 < world_size; link++) {
        way.memory = link == 0 ? DEVICE : HOST;
        if (world_rank == link)
            add_send(&chain, 1000, link + 1, 0, 9);
        if (world_rank == link + 1)
            add_recv(&chain, 1000, link, 0, 9);
    }
    exchange(&chain);
    team_free(&team);
}

static void host_and_device_messages_share_an_exchange(void)
{
    both_kinds("log=error", NOW);
    both_kinds("log=error", LATER);
    both_kinds("backend=mpi", LATER);
}

/* Rank 1 has device memory, which is what pinned memory is to the others' calls. */
static void pinned_messages_on_a_stream_meet_device_messages(void)
{
    struct team teams[] = {team_make("log=error"), team_make("backend=mpi")};
    for (size_t i = 0; i < COUNT_OF(teams); i++) {
        way.group = teams[i].group;
        way.memory = world_rank == 1 ? DEVICE : PINNED;
        way.timing = world_rank == 1 ? NOW : ON_STREAM;
        halo(around, 200000);
        EXPECT_ROUTE(way.group, teams[i].nccl ? "nccl" : "staged");
        team_free(&teams[i]);
    }
}

static void the_programs_own_traffic_is_kept_apart(void)
{
    const MPI_Comm comms[] = {cohort_comm(world), MPI_COMM_WORLD};
    MPI_Request requests[2];
    int caught[2] = {0, 0};
    for (int i = 0; i < 2; i++)
        MPI_Irecv(&caught[i], 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comms[i], &requests[i]);
    const struct team team = team_of(world, "");
    trial_run_each(&team, 1, NOW, HOST);
    trial_run_each(&team, 1, LATER, HOST);
    for (int i = 0; i < 2; i++)
        MPI_Send(&(int){42 + i}, 1, MPI_INT, around(1), 0, comms[i]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    EXPECT_EQUAL(caught[0], 42);
    EXPECT_EQUAL(caught[1], 43);
}

static void a_pending_receive_is_kept_apart_from_collectives(void)
{
    int caught = 0;
    cohort_request *request = NULL;
    EXPECT_OK(cohort_recv(&caught, 1, COHORT_I32, around(-1), world, cohort_later(&request)));
    const struct team team = team_of(world, "");
    for (enum collective collective = 0; collective < EXCHANGE; collective++)
        for (enum timing timing = NOW; timing <= LATER; timing++)
            trial_run(&team, (struct plan[]){plan_for(collective, 1, timing, HOST)});
    EXPECT_OK(cohort_send(&(int){42}, 1, COHORT_I32, around(1), world, cohort_now()));
    EXPECT_OK(cohort_wait(&request));
    EXPECT_EQUAL(caught, 42);
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {
        TEST(host_messages),
        TEST(device_messages),
        TEST(host_and_device_messages_share_an_exchange),
        TEST(pinned_messages_on_a_stream_meet_device_messages),
        TEST(the_programs_own_traffic_is_kept_apart),
        TEST(a_pending_receive_is_kept_apart_from_collectives),
    };
    return RUN_IN_WORLD(tests, argc, argv);
}
