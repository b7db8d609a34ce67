/* The staged route on host memory, with more ranks than its usual bounce buffers have room for. */
#include "core/routes.h"
#include "counts.h"
#include "job.h"
#include "support/random.h"
#include "support/suite.h"

#include <string.h>

enum { SHORT_BLOCK = 24, BLOCK_OF_TWO_PIECES = LEAST_PIECE_BYTES + 64 };
static const enum memory_kind in_host[2] = {IN_HOST, IN_HOST};

static cohort_group *start_staging(int ranks)
{
    cohort_group *world = job_start(ranks, FULL_NODE, "shm=off");
    CU_ASSERT_FALSE_FATAL(routes_open_staging(world, -1));
    steps = 0;
    return world;
}

static uint64_t end_staging(cohort_group *world)
{
    const uint64_t taken = steps;
    job_end(world);
    return taken;
}

static char *random_bytes(size_t bytes)
{
    uint64_t state = bytes;
    char *data = malloc(bytes);
    for (size_t i = 0; i < bytes; i++)
        data[i] = (char)random_next(&state);
    return data;
}

/* The last peer's block takes a piece for every ten ranks, long after all others have finished. */
static uint64_t steps_of_transfers(int ranks)
{
    const size_t long_block = (size_t)ranks * LEAST_PIECE_BYTES / 10;
    const size_t total = (size_t)(ranks - 1) * SHORT_BLOCK + long_block;
    char *buffers[2] = {random_bytes(total), calloc(total, 1)};
    struct transfers list = {0};
    for (int peer = ranks; peer-- > 0;)
        for (enum side side = SEND; side <= RECV; side++)
            transfers_add(&list, (struct transfer){buffers[side] + peer * SHORT_BLOCK,
                                                   peer == ranks - 1 ? long_block : SHORT_BLOCK,
                                                   peer, .side = side});

    cohort_group *world = start_staging(ranks);
    CU_ASSERT_FALSE(staging_transfer(&world->device.staging, &list, in_host, TAG_STAGED_BLOCK));
    CU_ASSERT(memcmp(buffers[SEND], buffers[RECV], total) == 0);
    transfers_trim(&list, 0);
    free(buffers[SEND]);
    free(buffers[RECV]);
    return end_staging(world);
}

static void add_rank(int rank, void *block, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        ((unsigned char *)block)[i] += (unsigned char)rank;
}

static uint64_t steps_of_collective(int ranks, enum call_kind kind, size_t block)
{
    const size_t stride = kind == CALL_ALLTOALL ? block : 0;
    char *send = random_bytes((size_t)(ranks - 1) * stride + block);
    char *recv = calloc((size_t)ranks, block);
    const struct call call = {kind,         COHORT_U8,      .send = send,
                              .recv = recv, .count = block, .when = cohort_now()};

    cohort_group *world = start_staging(ranks);
    job.change_block = add_rank;
    CU_ASSERT_FALSE(staging_run(&world->device.staging, &call, in_host));
    size_t wrong = 0;
    for (size_t rank = 0; rank < (size_t)ranks; rank++)
        for (size_t i = 0; i < block; i++)
            wrong += recv[rank * block + i] != (char)((size_t)send[rank * stride + i] + rank);
    CU_ASSERT_EQUAL(wrong, 0);
    free(send);
    free(recv);
    return end_staging(world);
}

static uint64_t steps_of_allgather(int ranks)
{
    return steps_of_collective(ranks, CALL_ALLGATHER, BLOCK_OF_TWO_PIECES);
}

static void transfers_with_every_rank_arrive_in_n_log_n_steps(void)
{
    expect_n_log_n("steps per rank: staged transfers with every rank", steps_of_transfers);
}

static void a_block_from_every_rank_arrives_in_pieces(void)
{
    expect_n_log_n("steps per rank: staged allgather in two pieces", steps_of_allgather);
}

static void short_blocks_take_the_same_steps_at_every_size(void)
{
    const uint64_t usual = steps_of_collective(FEWEST_RANKS, CALL_ALLTOALL, SHORT_BLOCK);
    for (int ranks = FEWEST_RANKS; ranks <= MAX_RANKS; ranks *= 10) {
        const uint64_t taken = steps_of_collective(ranks, CALL_ALLTOALL, SHORT_BLOCK);
        note("steps: staged alltoall of short blocks", ranks, (double)taken);
        CU_ASSERT(taken <= 2 * usual);
    }
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {TEST(transfers_with_every_rank_arrive_in_n_log_n_steps),
                                        TEST(a_block_from_every_rank_arrives_in_pieces),
                                        TEST(short_blocks_take_the_same_steps_at_every_size)};
    return SUITE_RUN(tests, argc, argv);
}
