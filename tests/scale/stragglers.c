/* The straggler query, with every rank that is not late waiting and polling. */
#include "counts.h"
#include "support/suite.h"
#include "waiting_ranks.h"

#include <stdio.h>
#include <string.h>

enum { SOME_CALL = 41, MAX_ASKERS = 4 };

/* A tick is 1% of the deadline, so a message takes 3 s of the usual 300: far longer than any does.
 * Once the talk has ended, the rest of the deadline passes at once, and all turns have come. */
static void wait_for_deadline(void)
{
    for (int percent = 0; percent < 100; percent++)
        if (!ranks_tick(percent / 100.0) && simulation.messages)
            break;
    CU_ASSERT_FALSE_FATAL(ranks_tick(1));
}

static void start(int ranks, uint64_t sequence, bool (*is_late)(int rank))
{
    ranks_open(ranks, sequence);
    for (int rank = 0; rank < ranks; rank++)
        if (!is_late(rank))
            ranks_arrive(rank);
    wait_for_deadline();
}

/* Their number, and as many of their ranges as a message holds. */
static struct stragglers late_ranks(void)
{
    struct stragglers late = {.sequence = simulation.sequence};
    for (int first = 0, end = 0; first < simulation.size; first = ++end) {
        while (end < simulation.size && !ranks_has_come(end))
            end++;
        late.count += end - first;
        if (end > first && late.range_count < MAX_LATE_RANGES) {
            late.ranges[late.range_count].first = first;
            late.ranges[late.range_count++].last = end - 1;
        }
    }
    return late;
}

static void expect_all_to_know(void)
{
    const struct stragglers late = late_ranks();
    int wrong = 0;
    for (int rank = 0; rank < simulation.size; rank++)
        wrong += ranks_has_come(rank) && memcmp(&ranks_query(rank)->known, &late, sizeof late) != 0;
    CU_ASSERT_EQUAL(wrong, 0);
}

static size_t count_askers(void)
{
    size_t askers = 0;
    for (int rank = 0; rank < simulation.size; rank++)
        askers += ranks_query(rank)->asked == simulation.sequence;
    return askers;
}

static void note_query(const char *what, const char *scenario, double count)
{
    char row[128];
    snprintf(row, sizeof row, "query, %s: %s", scenario, what);
    note(row, simulation.size, count);
}

/* An asker writes to every rank once to ask, and once for each piece of news. For each of those it
 * hears from every node. */
static void expect_little_talk(const char *scenario, size_t news)
{
    const size_t ranks = (size_t)simulation.size, nodes = (ranks + FULL_NODE - 1) / FULL_NODE;
    const size_t askers = count_askers();
    note_query("ranks that ask", scenario, (double)askers);
    note_query("messages per rank", scenario, (double)simulation.messages / simulation.size);
    note_query("bytes per rank", scenario, (double)simulation.bytes / simulation.size);

    const size_t queries = askers * (1 + news) * ranks;
    const size_t answers = askers * news * nodes;
    CU_ASSERT_FATAL(askers >= 1 && askers <= MAX_ASKERS);
    CU_ASSERT(simulation.messages <= queries + answers);
    CU_ASSERT(simulation.bytes <= queries * sizeof(struct stragglers) + answers * (8 + FULL_NODE));
}

static void expect_to_find(const char *scenario, bool (*is_late)(int rank))
{
    for (int ranks = FEWEST_RANKS; ranks <= MAX_RANKS; ranks *= 10) {
        start(ranks, SOME_CALL, is_late);
        expect_all_to_know();
        expect_little_talk(scenario, 1);
        ranks_close();
    }
}

/* ---- Who is late ---- */

static bool is_rank_777(int rank)
{
    return rank == 777;
}

static bool is_on_node_3(int rank)
{
    return rank / FULL_NODE == 3;
}

static bool is_on_first_half_of_nodes(int rank)
{
    return rank / FULL_NODE < simulation.size / FULL_NODE / 2;
}

static bool is_even(int rank)
{
    return rank % 2 == 0;
}

static bool is_777_or_last(int rank)
{
    return rank == 777 || rank == simulation.size - 1;
}

static void one_late_rank_is_found(void)
{
    expect_to_find("one late rank", is_rank_777);
}

static void a_silent_node_is_found(void)
{
    expect_to_find("a silent node", is_on_node_3);
}

static void a_silent_half_of_the_nodes_is_found(void)
{
    expect_to_find("half the nodes silent", is_on_first_half_of_nodes);
}

static void every_other_rank_is_counted_and_the_first_are_listed(void)
{
    expect_to_find("every other rank late", is_even);
}

static void a_rank_that_arrives_is_no_longer_late(void)
{
    for (int ranks = FEWEST_RANKS; ranks <= MAX_RANKS; ranks *= 10) {
        start(ranks, SOME_CALL, is_777_or_last);
        expect_all_to_know();
        ranks_arrive(777);
        for (int ticks = 0; ticks < 10 && ranks_tick(1); ticks++)
            continue;
        expect_all_to_know();
        expect_little_talk("one of two late ranks arrives", 2);
        ranks_close();
    }
}

/* Each call's number gives the ranks other turns. */
static void in_most_calls_one_rank_asks_alone(void)
{
    enum { CALLS = 100, ROUNDS = 2, NODES = FEWEST_RANKS / FULL_NODE + 1 };
    int alone = 0;
    for (uint64_t sequence = 1; sequence <= CALLS; sequence++) {
        start(FEWEST_RANKS, sequence, is_rank_777);
        expect_all_to_know();
        const size_t askers = count_askers();
        alone += askers == 1;
        CU_ASSERT_FATAL(askers <= MAX_ASKERS);
        CU_ASSERT(simulation.messages <= askers * ROUNDS * (FEWEST_RANKS + NODES));
        ranks_close();
    }
    CU_ASSERT(alone >= CALLS * 3 / 4);
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {TEST(one_late_rank_is_found),
                                        TEST(a_silent_node_is_found),
                                        TEST(a_silent_half_of_the_nodes_is_found),
                                        TEST(every_other_rank_is_counted_and_the_first_are_listed),
                                        TEST(a_rank_that_arrives_is_no_longer_late),
                                        TEST(in_most_calls_one_rank_asks_alone)};
    return SUITE_RUN(tests, argc, argv);
}
