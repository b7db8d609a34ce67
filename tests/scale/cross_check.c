/* What the cross-node check moves, as the difference that check=all makes to a call. */
#include "core/group.h"
#include "counts.h"
#include "job.h"
#include "support/suite.h"

#include <stdio.h>
#include <string.h>

/* Two ranks' records, at a word for each half word, and a few words more. */
enum { MAX_CHECK_BYTES = 4 * sizeof(struct record) + 8 * sizeof(uint64_t) };

static cohort_group *world;
static int odd_rank;

/* ---- The calls ---- */

static cohort_status broadcast(void)
{
    char data[4] = "";
    return cohort_broadcast(data, sizeof data, COHORT_U8, 0, world, cohort_now());
}

static cohort_status alltoallv(void)
{
    static char send[MAX_RANKS], recv[MAX_RANKS];
    static size_t counts[MAX_RANKS];
    for (int rank = 0; rank < job.size; rank++)
        counts[rank] = 1;
    return cohort_alltoallv(send, counts, NULL, recv, counts, NULL, COHORT_U8, world, cohort_now());
}

/* ---- The other ranks' part in the check ---- */

/* Blocks between two other ranks cancel out, and so are left out. */
static void add_counts(uint64_t *words, int odd)
{
    for (int rank = 1; rank < job.size; rank++)
        words[0] ^=
            hash_term((uint64_t)rank, 0, 1 + (rank == odd)) ^ hash_term(0, (uint64_t)rank, 1);
}

static void same_counts(uint64_t *words)
{
    add_counts(words, -1);
}

static void one_odd_count(uint64_t *words)
{
    add_counts(words, odd_rank);
}

static void raise_count_in_record(int rank, void *block, size_t bytes)
{
    if (rank == odd_rank && bytes == sizeof(struct record))
        ((struct record *)block)->count++;
}

static void raise_announced_count(int rank, void *block, size_t bytes)
{
    if (rank == odd_rank && bytes == sizeof(uint64_t))
        ++*(uint64_t *)block;
}

/* ---- The tests ---- */

struct scenario {
    cohort_status (*call)(void);
    void (*add_to_xor)(uint64_t *words);
    void (*change_block)(int rank, void *block, size_t bytes);
};

static size_t bytes_moved(int ranks, const char *settings, struct scenario scenario,
                          cohort_status expected)
{
    world = job_start(ranks, FULL_NODE, settings);
    job.add_to_xor = scenario.add_to_xor;
    job.change_block = scenario.change_block;
    job.has_higher_word = scenario.change_block == raise_count_in_record;
    job.bytes = 0;
    CU_ASSERT_EQUAL(scenario.call(), expected);
    const size_t bytes = job.bytes;
    job.has_higher_word = false;
    job_end(world);
    return bytes;
}

static void expect_few_bytes(const char *row, struct scenario scenario)
{
    for (int ranks = FEWEST_RANKS; ranks <= MAX_RANKS; ranks *= 10) {
        const size_t bytes = bytes_moved(ranks, "shm=off check=all", scenario, COHORT_OK) -
                             bytes_moved(ranks, "shm=off", scenario, COHORT_OK);
        note(row, ranks, (double)bytes);
        CU_ASSERT(bytes > 0 && bytes <= MAX_CHECK_BYTES);
    }
}

static void ranks_that_agree_reduce_a_few_words(void)
{
    expect_few_bytes("check, bytes: ranks agree", (struct scenario){broadcast, NULL, NULL});
    expect_few_bytes("check, bytes: ranks agree on an alltoallv",
                     (struct scenario){alltoallv, same_counts, NULL});
}

static void expect_odd_rank_named(const char *row, struct scenario scenario, const char *heading,
                                  size_t bytes_per_rank)
{
    for (int ranks = FEWEST_RANKS; ranks <= MAX_RANKS; ranks *= 10) {
        odd_rank = ranks - 7;
        const size_t bytes = bytes_moved(ranks, "shm=off check=all", scenario, COHORT_ERR_MISMATCH);
        note(row, ranks, (double)bytes / ranks);
        CU_ASSERT(bytes <= MAX_CHECK_BYTES + (size_t)ranks * bytes_per_rank);
        char line[64];
        snprintf(line, sizeof line, "%-9srank %d (node%d,", heading, odd_rank,
                 odd_rank / FULL_NODE);
        CU_ASSERT_PTR_NOT_NULL(strstr(cohort_last_error(), line));
    }
}

static void a_rank_with_another_call_is_named(void)
{
    expect_odd_rank_named("check, bytes per rank: a call differs",
                          (struct scenario){broadcast, NULL, raise_count_in_record},
                          "odd:", sizeof(struct record));
}

static void a_rank_with_another_uneven_count_is_named(void)
{
    expect_odd_rank_named("check, bytes per rank: a count of an alltoallv differs",
                          (struct scenario){alltoallv, one_odd_count, raise_announced_count},
                          "from:", sizeof(uint64_t));
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {TEST(ranks_that_agree_reduce_a_few_words),
                                        TEST(a_rank_with_another_call_is_named),
                                        TEST(a_rank_with_another_uneven_count_is_named)};
    return SUITE_RUN(tests, argc, argv);
}
