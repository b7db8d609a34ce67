/* The profile's judgement of jobs that are too large, or too exact, to run. */
#include "base/buffer.h"
#include "monitor/profile/figures.h"
#include "support/suite.h"

#include <string.h>

enum { RANKS = 10000, PER_NODE = 125, WALL = 100 };

static struct layout layout;
static struct figures figures;

/* In a job whose ranks wait for the whole of `wall` that they do not work. */
static void judge(double (*work)(int rank), double wall)
{
    static struct identity directory[RANKS];
    static struct rank_figures ranks[RANKS];
    layout_free(&layout);
    layout = (struct layout){.size = RANKS, .node_of = allocate(RANKS, sizeof(int))};
    for (int rank = 0; layout.node_of && rank < RANKS; rank++) {
        const int node = layout.node_of[rank] = rank / PER_NODE;
        snprintf(directory[rank].host, sizeof directory->host, "n%d", node);
        ranks[rank] = (struct rank_figures){rank,
                                            node,
                                            wall,
                                            .communication = wall - work(rank),
                                            .waiting = wall - work(rank),
                                            .long_work = work(rank),
                                            .peers_waiting = RANKS * wall};
    }
    CU_ASSERT(layout_number_nodes(&layout, RANKS) == COHORT_OK);
    figures = (struct figures){&layout, directory, ranks, .rank_count = RANKS};
    summary_make(&figures);
    CU_ASSERT(lateness_judge(&figures) == COHORT_OK);
    findings_word(&figures);
}

static int latest(void)
{
    return figures.lateness.latest ? (int)figures.lateness.latest->rank : -1;
}

static bool is_changing(void)
{
    return figures.lateness.waiting_of_all > 0;
}

static double noisy(int rank)
{
    return 60 + (rank * 37 % 100) / 100.0;
}

static double one_slow(int rank)
{
    return rank == 7777 ? WALL : noisy(rank);
}

static double slow_node(int rank)
{
    return noisy(rank) + (rank / PER_NODE == 31 ? 39 : 0);
}

static double slow_leaders(int rank)
{
    return noisy(rank) + (rank % PER_NODE == 0 ? 39 : 0);
}

static double idle_manager(int rank)
{
    return rank == 0 ? 1 : noisy(rank);
}

CASE(one_slow_rank_is_found_among_ten_thousand)
{
    judge(one_slow, WALL);
    CU_ASSERT(latest() == 7777 && figures.lateness.nodes.slowest == -1);
    CU_ASSERT(!is_changing() && figures.findings.count == 1);
    CU_ASSERT_DOUBLE_EQUAL(figures.ranks[7777].late, 40, 0.5);
}

CASE(a_slow_node_is_told_from_a_slow_rank_on_each_node)
{
    judge(slow_node, WALL);
    CU_ASSERT(figures.lateness.nodes.slowest == 31 && latest() / PER_NODE == 31);
    CU_ASSERT(strstr(figures.findings.at[1], "all 125 ranks of n31 are late") != NULL);
    judge(slow_leaders, WALL);
    CU_ASSERT(figures.lateness.nodes.slowest == -1 && latest() % PER_NODE == 0);
    CU_ASSERT(strstr(figures.findings.at[1], "also late") != NULL);
}

CASE(neither_noise_nor_an_idle_manager_gets_a_rank_blamed)
{
    judge(noisy, 61);
    CU_ASSERT(latest() == -1 && !is_changing());
    CU_ASSERT_STRING_EQUAL(figures.findings.at[0], "nobody is late: the load is even");
    judge(idle_manager, 61);
    CU_ASSERT(latest() == -1 && !is_changing());
    CU_ASSERT(strstr(figures.findings.at[0], "less work") != NULL);
}

CASE(even_work_with_long_waits_means_that_the_late_rank_changes)
{
    judge(noisy, WALL);
    CU_ASSERT(latest() == -1 && is_changing());
}

/* Of 100 calls of 16 MB, of which the job's fastest took 10 ms. */
static double waiting_in(double seconds_each, double least)
{
    const struct call_class class = {"call", {.size_class = 24}};
    struct row own = {.class = class,
                      .tally = {100, 0, 100 * seconds_each, seconds_each, 100, 100 * seconds_each}};
    struct row job = {.class = class, .tally.fastest = 0.01};
    double waiting = 0;
    return waiting_estimate(&waiting, &(struct rows){&own, 1}, &(struct rows){&job, 1}, least);
}

CASE(a_transfer_that_varies_is_not_a_wait_unless_the_totals_show_one)
{
    CU_ASSERT_DOUBLE_EQUAL(waiting_in(0.025, 0), 0, 1e-9);
    CU_ASSERT_DOUBLE_EQUAL(waiting_in(0.025, 1.5), 1.5, 1e-9);
    CU_ASSERT_DOUBLE_EQUAL(waiting_in(0.05, 0), 100 * (0.05 - 0.01), 1e-9);
}

CASE(a_full_table_loses_sites_but_no_calls)
{
    static struct table table;
    static const char sites[3 * TABLE_SIZE];
    for (size_t i = 0; i < sizeof sites; i++)
        table_find(&table, &(struct timed_call){&sites[i], .name = "same"})->tally.calls++;
    /* Each of these has a name of its own too. */
    for (size_t i = 0; i < sizeof sites; i++)
        table_find(&table, &(struct timed_call){sites, .name = &sites[i]})->tally.calls++;
    double same = 0, all = 0;
    for (size_t i = 0; i < COUNT_OF(table.entries); i++) {
        same += strcmp(table.entries[i].class.name, "same") == 0 ? table.entries[i].tally.calls : 0;
        all += table.entries[i].tally.calls;
    }
    CU_ASSERT(same == sizeof sites && all == 2 * sizeof sites);
}

CASE(a_call_without_a_time_is_not_the_fastest)
{
    struct window window = {0};
    CU_ASSERT_FATAL(window_open_private(&window, sizeof(struct table)) == COHORT_OK);
    struct profile profile = {.table = window_part(&window, 0)};
    const struct timed_call call = {.name = "call"};
    profile_count_on_gpu(&profile, &call, 0.25);
    profile_count_on_gpu(&profile, &call, 0);
    CU_ASSERT(table_find(profile.table, &call)->tally.fastest == 0.25);
    window_close(&window);
}

/* lld and mold map a small program's code from the file's first page too. */
CASE(a_site_counts_from_the_first_mapping_of_its_module)
{
    const char *map = "1000-2000 r--p 00000000 08:01 7 /bin/other\n"
                      "5000-6000 r--p 00000000 08:01 8      /my apps/app\n"
                      "6000-7000 r-xp 00000000 08:01 8      /my apps/app\n"
                      "7000-8000 rwxp 00000000 00:00 0\n";
    const struct code_address address = code_address_of(map, (const void *)0x6124);
    CU_ASSERT(address.offset == 0x1123);
    CU_ASSERT_STRING_EQUAL(address.module, "/my apps/app");
    CU_ASSERT_STRING_EQUAL(code_address_of(map, (const void *)0x7124).module, "");
}

CASE(the_matrix_has_single_ranks_while_it_can_and_never_more_than_256_blocks)
{
    CU_ASSERT(traffic_shift(1) == 0 && traffic_shift(256) == 0 && traffic_shift(257) == 1);
    for (int ranks = 1; ranks <= 200000; ranks++)
        CU_ASSERT((ranks - 1) >> traffic_shift(ranks) < TRAFFIC_BLOCKS);
}

int main(int argc, char **argv)
{
    return suite_run(suite_cases, suite_case_count, argc, argv);
}
