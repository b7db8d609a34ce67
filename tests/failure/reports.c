/* Reports on a made-up group of 10,000 ranks, as its rank 0 would word them. */
#include "monitor/report/report.h"
#include "support/suite.h"

#include <stdio.h>
#include <string.h>

enum { SIZE = 10000, PER_NODE = 100, MAX_LINES = 30, LONGEST_LINE = 120, SEQUENCE = 41 };

static struct identity directory[SIZE];
static struct layout layout = {.size = SIZE};
static struct settings settings;
static struct monitor world;
static const struct client client = {.group = "group"};
static struct instance_monitor instance = {
    .world = &world, .directory = directory, .client = &client};
static struct record records[SIZE];

static struct record sum_of(uint64_t sequence, uint64_t count)
{
    const struct call call = {
        .kind = CALL_ALLREDUCE, .type = COHORT_F64, .op = COHORT_SUM, .when = {WHEN_NOW, NULL}};
    struct record record = record_make(&call, SIZE);
    record.label |= label_make(CALL_NONE, sequence);
    record.count = count;
    return record;
}

static void make_world(void)
{
    static int nodes[SIZE];
    static struct recorder_page pages[PER_NODE];
    for (int rank = 0; rank < SIZE; rank++) {
        nodes[rank] = rank - rank % PER_NODE;
        directory[rank].pid = 100000 + rank;
        snprintf(directory[rank].host, HOST_NAME_CAPACITY, "node%03d", rank / PER_NODE);
    }
    layout.node_of = nodes;
    layout_number_nodes(&layout, SIZE);
    settings_load(&settings, "env=off name=world check=all");
    world = (struct monitor){.instance = &instance, .layout = &layout, .settings = &settings};
    world.recorder = (struct recorder){.window = {(void *)pages, sizeof *pages, PER_NODE},
                                       .own = pages,
                                       .rank = 0,
                                       .size = PER_NODE};
    world.watch.shows_ranks = true;
    world.watch.timeout = 1800;
}

/* Every `step`th rank from `first` on is one call behind. */
static void report_late(int first, int step)
{
    static bool has_come[SIZE];
    for (int rank = 0; rank < SIZE; rank++) {
        const uint64_t reached =
            rank >= first && (rank - first) % step == 0 ? SEQUENCE - 1 : SEQUENCE;
        has_come[rank] = reached == SEQUENCE;
        for (uint64_t sequence = 1; rank < PER_NODE && sequence <= reached; sequence++) {
            const struct recorder recorder = {.own = recorder_page(&world.recorder, rank)};
            const struct record record = sum_of(sequence, 4);
            recorder_publish(&recorder, &record);
            recorder.own->presence.label = record.label;
        }
    }
    stragglers_list(&world.query.known, SEQUENCE, has_come, SIZE);
    report_wait(&world, label_make(CALL_ALLREDUCE, SEQUENCE), 1800, true);
}

static bool says(const char *words)
{
    if (!strstr(error_text(), words))
        printf("expected \"%s\" in:\n%s\n", words, error_text());
    return strstr(error_text(), words);
}

static bool is_short(void)
{
    int lines = 0;
    size_t longest = 0;
    for (const char *line = error_text(); line; line = strchr(line + 1, '\n'), lines++)
        longest = max_size(longest, strcspn(line + 1, "\n"));
    return lines <= MAX_LINES && longest <= LONGEST_LINE;
}

static void one_late_rank_splits_the_rest_into_two_ranges(void)
{
    report_late(7654, SIZE);
    CU_ASSERT(says("waiting: ranks 0-7653,7655-9999\n"));
    CU_ASSERT(says("late:    rank 7654 (node076, pid 107654), not heard from"));
    CU_ASSERT(is_short());
}

static void scattered_late_ranks_end_in_a_count(void)
{
    report_late(1, 2);
    CU_ASSERT(says("late:    ranks 1,3,5,7,9,11,13,15,17,19,21,23 and 4988 more, among them:"));
    CU_ASSERT(says("rank 1 (node000, pid 100001), outside cohort since allreduce #40"));
    CU_ASSERT(says("Set COHORT_TIMEOUT=0"));
    CU_ASSERT(is_short());
}

static void a_rank_outside_cohort_comes_before_those_that_it_holds_up(void)
{
    report_late(1, 1);
    for (int rank = 1; rank < PER_NODE; rank++)
        recorder_page(&world.recorder, rank)->presence.label |= rank == 77 ? 0 : LABEL_INSIDE;
    report_wait(&world, label_make(CALL_ALLREDUCE, SEQUENCE), 1800, true);
    CU_ASSERT(says("ranks 1-9999, among them:\n           rank 77 (node000, pid 100077), outside"));
    CU_ASSERT(says("recent calls of rank 77:"));
}

static bool calls_it_deadlock(void)
{
    watch_await_peer(&world.watch, 1);
    report_wait(&world, label_make(CALL_SEND, SEQUENCE), 1800, true);
    return strstr(error_text(), "This is a deadlock");
}

/* Each of the node's ranks waits 65 s for the next. Most of that lies ahead, so that no wait goes
 * stale. Odd ranks are in `group`. */
static bool reports_deadlock(size_t bytes, uint64_t group, bool has_threads)
{
    const uint64_t label = label_make(CALL_SEND, SEQUENCE);
    const double now = clock_seconds();
    for (int rank = 0; rank < PER_NODE; rank++) {
        struct presence *presence = &recorder_page(&world.recorder, rank)->presence;
        presence->label = label | LABEL_INSIDE;
        presence_show_wait(presence, (struct awaited){.rank = (rank + 1) % PER_NODE,
                                                      .has_threads = has_threads,
                                                      .group = rank % 2 ? group : 0,
                                                      .bytes = rank == 50 ? bytes : 8,
                                                      .since = now - 5,
                                                      .seen_at = now + 60});
    }
    return calls_it_deadlock();
}

static void a_ring_of_a_whole_node_is_shown(void)
{
    CU_ASSERT(reports_deadlock(8, 0, false));
    CU_ASSERT(says("each of 100 ranks") && says("    0 -> 1 -> 2 ->") && says("98 -> 99 -> 0\n"));
    CU_ASSERT(says("which waits, through 95 more, for rank 0 "));
    CU_ASSERT(is_short());
}

static void a_ring_whose_messages_may_be_under_way_is_no_deadlock(void)
{
    CU_ASSERT(reports_deadlock(600000000, 0, false));
    CU_ASSERT(!reports_deadlock(700000000, 0, false));
}

static void waits_that_were_never_at_the_same_time_are_no_deadlock(void)
{
    CU_ASSERT(reports_deadlock(8, 0, false));
    struct awaited *third = &recorder_page(&world.recorder, 3)->presence.awaited;
    third->since = third->seen_at + 1;
    third->seen_at += 60;
    CU_ASSERT(!calls_it_deadlock());
}

static void a_wait_that_has_ended_is_not_followed(void)
{
    struct presence *second = &recorder_page(&world.recorder, 2)->presence;
    CU_ASSERT(reports_deadlock(8, 0, false));
    second->label &= ~(uint64_t)LABEL_INSIDE;
    CU_ASSERT(!calls_it_deadlock() && says("late:    rank 2 (node000, pid 100002), outside"));

    CU_ASSERT(reports_deadlock(8, 0, false));
    second->awaited.seen_at = clock_seconds() - 2;
    CU_ASSERT(!calls_it_deadlock() && says("late:    rank 2 (node000, pid 100002), inside send"));
}

static void only_a_ring_across_groups_is_open_to_other_threads(void)
{
    CU_ASSERT(reports_deadlock(8, 0, true) && reports_deadlock(8, 1, false));
    CU_ASSERT(!reports_deadlock(8, 1, true) && says("Unless another thread"));
}

static void the_majority_is_found_behind_many_odd_ranks(void)
{
    for (int rank = 0; rank < SIZE; rank++)
        records[rank] = sum_of(SEQUENCE, rank < 10 ? 100 + (uint64_t)rank : 4);
    CU_ASSERT_EQUAL(report_mismatch(&world, records), COHORT_ERR_MISMATCH);
    CU_ASSERT(says("odd:     rank 0 (node000, pid 100000) called allreduce #41 (count=100,"));
    CU_ASSERT(says("others:  ranks 10-9999 called allreduce #41 (count=4,"));
    CU_ASSERT(says("more:    7 ranks,"));
    CU_ASSERT(is_short());
}

static void without_a_majority_no_rank_is_called_odd(void)
{
    for (int rank = 0; rank < SIZE; rank++)
        records[rank] = sum_of(SEQUENCE, rank < SIZE / 2 ? 4 : 5);
    report_mismatch(&world, records);
    CU_ASSERT(says("some:    ranks 0-4999 called") && says("some:    ranks 5000-9999 called"));
    CU_ASSERT(!strstr(error_text(), "odd:"));

    for (int rank = 0; rank < SIZE; rank++)
        records[rank] = sum_of(SEQUENCE, (uint64_t)rank);
    report_mismatch(&world, records);
    CU_ASSERT(says("more:    9996 ranks,") && says("in the same order."));
    CU_ASSERT(is_short());
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {
        TEST(one_late_rank_splits_the_rest_into_two_ranges),
        TEST(scattered_late_ranks_end_in_a_count),
        TEST(a_rank_outside_cohort_comes_before_those_that_it_holds_up),
        TEST(a_ring_of_a_whole_node_is_shown),
        TEST(a_ring_whose_messages_may_be_under_way_is_no_deadlock),
        TEST(waits_that_were_never_at_the_same_time_are_no_deadlock),
        TEST(a_wait_that_has_ended_is_not_followed),
        TEST(only_a_ring_across_groups_is_open_to_other_threads),
        TEST(the_majority_is_found_behind_many_odd_ranks),
        TEST(without_a_majority_no_rank_is_called_odd),
    };
    make_world();
    return SUITE_RUN(tests, argc, argv);
}
