/* A channel that has found no room, on nodes too large to run as processes here. */
#include "host/reduce/kernels.h"
#include "node.h"
#include "support/suite.h"

enum { MAX_RANKS = 40, COUNT = 5 };

static bool has_kept_to_its_memory(const struct channel *channel)
{
    const struct mailbox *mailbox = channel_mailbox(channel, channel->rank);
    for (size_t at = channel_chunk_bytes(channel->capacity); at < sizeof mailbox->chunks; at++)
        if (mailbox->chunks[at])
            return false;
    return true;
}

/* Of the widest elements, which leave the least room in a post. */
static void reduce_and_scatter(struct shm *shm, void *context)
{
    struct channel *channel = &shm->channel;
    const int rank = channel->rank, size = channel->size;
    channel->capacity = shm_least_capacity(size);
    channel->lacks_room = true;
    double send[MAX_RANKS * 2 * COUNT], recv[2 * COUNT] = {0};
    for (int i = 0; i < size * 2 * COUNT; i++)
        send[i] = 1 + rank + i;
    const struct reduction sum = {.combine = kernel_for(COHORT_COMPLEX_F64, COHORT_SUM)};
    const struct call call = {CALL_REDUCE_SCATTER, COHORT_COMPLEX_F64, COHORT_SUM,
                              .send = send,        .recv = recv,       .count = COUNT,
                              .reduction = &sum};
    bool is_right = shm_run(shm, &call) == COHORT_OK && has_kept_to_its_memory(channel);
    for (int i = 0; i < 2 * COUNT; i++)
        is_right = is_right && 2 * (int)recv[i] == size * (size + 1 + 2 * (rank * 2 * COUNT + i));
    ((bool *)context)[rank] = is_right;
}

static void the_least_capacity_holds_an_element_for_each_peer(void)
{
    static const int sizes[] = {2, 32, 33, MAX_RANKS};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        bool is_right[MAX_RANKS] = {false};
        node_run(sizes[i], reduce_and_scatter, is_right);
        for (int rank = 0; rank < sizes[i]; rank++)
            CU_ASSERT(is_right[rank]);
    }
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {TEST(the_least_capacity_holds_an_element_for_each_peer)};
    return SUITE_RUN(tests, argc, argv);
}
