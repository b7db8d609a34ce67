/* Making, naming and freeing groups. Where the ranks have GPUs, each group is tried on them too. */
#include "trial.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_RANKS = 64, HOST_CAPACITY = 256 };

static char hosts[MAX_RANKS][HOST_CAPACITY];

static bool share_a_node(int a, int b)
{
    return strcmp(hosts[a], hosts[b]) == 0;
}

static int first_on_node(const int *members, int rank)
{
    int first = 0;
    while (!share_a_node(members[first], members[rank]))
        first++;
    return first;
}

static void expect_place(const cohort_group *group, const int *members, int size, int rank)
{
    int local_rank = 0;
    int local_size = 0;
    int node_index = 0;
    int node_count = 0;
    for (int other = 0; other < size; other++) {
        const bool is_local = share_a_node(members[other], world_rank);
        const bool opens_a_node = first_on_node(members, other) == other;
        local_rank += is_local && other < rank;
        local_size += is_local;
        node_index += opens_a_node && other < first_on_node(members, rank);
        node_count += opens_a_node;
    }
    EXPECT_EQUAL(cohort_rank(group), rank);
    EXPECT_EQUAL(cohort_size(group), size);
    EXPECT_EQUAL(cohort_local_rank(group), local_rank);
    EXPECT_EQUAL(cohort_local_size(group), local_size);
    EXPECT_EQUAL(cohort_node_index(group), node_index);
    EXPECT_EQUAL(cohort_node_count(group), node_count);
    EXPECT_EQUAL(cohort_device(group), cohort_device(world));
}

static int position(const int *members, int size, int member)
{
    for (int rank = 0; rank < size; rank++)
        if (members[rank] == member)
            return rank;
    return -1;
}

static void expect_it_works(cohort_group *group, const char *settings)
{
    const struct team team = team_of(group, settings);
    trial_run_each(&team, 9, NOW, HOST);
    if (cohort_device(world) >= 0)
        trial_run(&team, (struct plan[]){plan_for(ALLGATHER, 9, NOW, DEVICE)});
}

/* `members` are ranks of the world, in the group's order. */
static void expect_members(cohort_group *group, const int *members, int size)
{
    const int rank = position(members, size, world_rank);
    if (!EXPECT_EQUAL(group != NULL, rank >= 0) || rank < 0)
        return;
    expect_place(group, members, size, rank);
    for (int other = -1; other <= world_size; other++) {
        EXPECT_EQUAL(cohort_group_translate(world, other, group), position(members, size, other));
        EXPECT_EQUAL(cohort_group_translate(group, other, world),
                     other >= 0 && other < size ? members[other] : -1);
    }
    int gathered[MAX_RANKS];
    EXPECT_OK(cohort_allgather(&world_rank, gathered, 1, COHORT_I32, group, cohort_now()));
    EXPECT(memcmp(gathered, members, (size_t)size * sizeof *members) == 0);
    MPI_Allgather(&world_rank, 1, MPI_INT, gathered, 1, MPI_INT, cohort_comm(group));
    EXPECT(memcmp(gathered, members, (size_t)size * sizeof *members) == 0);
    expect_it_works(group, "");
}

/* The ranks first, first + step, ... as far as the world goes. */
static int progression(int *members, int first, int step)
{
    int size = 0;
    for (int rank = first; rank >= 0 && rank < world_size; rank += step)
        members[size++] = rank;
    return size;
}

static void expect_progression(cohort_group *group, int first, int step)
{
    int members[MAX_RANKS];
    expect_members(group, members, progression(members, first, step));
}

static cohort_group *split(cohort_group *parent, int color, int key, const char *settings)
{
    cohort_group *group = world;
    EXPECT_OK(cohort_group_split(parent, color, key, settings, &group));
    return group;
}

static void release(cohort_group **group)
{
    EXPECT_OK(cohort_group_free(group));
    EXPECT(*group == NULL);
}

static void the_world_has_the_ranks_of_its_communicator(void)
{
    expect_progression(world, 0, 1);
}

static void split_ranks_by_key_and_then_by_parent_rank(void)
{
    cohort_group *group = split(world, world_rank % 2 * 1000000, 5, NULL);
    EXPECT_ROUTE(group, "");
    expect_progression(group, world_rank % 2, 2);
    release(&group);
    group = split(world, 0, -world_rank, NULL);
    expect_progression(group, world_size - 1, -1);
    release(&group);
}

static void a_rank_without_a_color_gets_null(void)
{
    cohort_group *group = split(world, world_rank == 0 ? COHORT_NO_COLOR : 3, 0, NULL);
    expect_progression(group, 1, 1);
    release(&group);
    EXPECT(split(world, COHORT_NO_COLOR, 0, NULL) == NULL);
}

static void a_group_of_one_works(void)
{
    cohort_group *group = split(world, world_rank, 0, NULL);
    expect_members(group, &world_rank, 1);
    release(&group);
}

static void select_keeps_the_order_given(void)
{
    int members[MAX_RANKS];
    int size = progression(members, world_size - 1, -2);
    size += world_size > 1 ? progression(members + size, world_size - 2, -4) : 0;
    cohort_group *group = world;
    EXPECT_OK(cohort_group_select(world, members, size, NULL, &group));
    expect_members(group, members, size);
    release(&group);

    group = world;
    EXPECT_OK(cohort_group_select(world, NULL, 0, NULL, &group));
    EXPECT(group == NULL);
}

static void expect_selection_refused(const int *ranks, int count, const char *word)
{
    cohort_group *group = world;
    EXPECT_REFUSED(cohort_group_select(world, ranks, count, NULL, &group), "group_select", word);
    EXPECT(group == NULL);
}

/* The last rank passes `odd`, and all others `usual`. */
static void expect_lists_shown(const int *ranks, int count, const char *usual, const char *odd)
{
    char words[256];
    snprintf(words, sizeof words, "rank %d: rank 0 passed %s, but rank %d passed %s", world_rank,
             usual, world_size - 1, odd);
    expect_selection_refused(ranks, count, words);
}

static void a_bad_selection_is_refused_on_every_rank(void)
{
    expect_selection_refused((int[]){4321}, 1, "4321");
    expect_selection_refused((int[]){-9}, 1, "-9");
    expect_selection_refused(NULL, 1, "NULL");
    expect_selection_refused((int[]){0}, -5, "-5");
    if (world_size > 1) {
        const bool odd_one = world_rank == world_size - 1;
        expect_selection_refused((int[]){1, 1}, 2, "duplicate");
        expect_lists_shown((int[]){odd_one, !odd_one}, 2, "{0, 1}", "{1, 0}");
        expect_lists_shown((int[]){0, 1}, odd_one ? 1 : 2, "{0, 1}", "{0}");
        expect_lists_shown(odd_one ? (int[]){1} : NULL, odd_one, "{}", "{1}");
        expect_selection_refused((int[]){0, odd_one ? 4321 : 1}, 2, "4321");
    }
    expect_it_works(world, "");
}

static void long_lists_are_shown_where_they_differ(void)
{
    if (world_size < 12)
        return;
    const bool odd_one = world_rank == world_size - 1;
    int ranks[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
    expect_lists_shown(
        ranks, odd_one ? 10 : 12, "{..., 7, 8, 9, 10, 11}",
        "{..., 7, 8, 9}; their counts are 12 and 10, and they first differ at ranks[10]");
    ranks[1] = odd_one ? 11 : 1;
    expect_lists_shown(ranks, 11, "{0, 1, 2, 3, 4, 5, 6, 7, ...}",
                       "{0, 11, 2, 3, 4, 5, 6, 7, ...}; their counts are 11 and 11, and they first "
                       "differ at ranks[1]");
}

static void one_ranks_bad_split_is_refused_on_every_rank(void)
{
    const bool odd_one = world_rank == world_size - 1;
    cohort_group *group = NULL;
    EXPECT_REFUSED(cohort_group_split(world, odd_one ? -44 : 0, 0, NULL, &group), "group_split",
                   "color", "-44");
    EXPECT_REFUSED(cohort_group_split(world, 0, 0, NULL, odd_one ? NULL : &group), "NULL");
    EXPECT_ERROR(cohort_group_split(world, 0, 0, odd_one ? "shm=maybe" : "", &group),
                 COHORT_ERR_SETTING, "shm", "maybe", "off");
    EXPECT_ERROR(cohort_group_split(world, 0, 0, "gpus=none", &group), COHORT_ERR_SETTING, "gpus");
    if (world_size > 1)
        EXPECT_ERROR(cohort_group_split(world, 0, 0, odd_one ? "shm=off" : "", &group),
                     COHORT_ERR_SETTING, "shm", "agree");
    EXPECT(group == NULL);
    expect_it_works(world, "");
}

static void nested_groups_outlive_their_parents(void)
{
    cohort_group *reversed = split(world, 0, -world_rank, NULL);
    cohort_group *half = split(reversed, cohort_rank(reversed) % 2, 0, NULL);
    release(&reversed);
    cohort_group *quarter = split(half, cohort_rank(half) % 2, world_rank, NULL);
    expect_progression(half, world_size - 1 - (world_size - 1 - world_rank) % 2, -2);
    EXPECT_EQUAL(cohort_group_translate(quarter, cohort_rank(quarter), half), cohort_rank(half));
    release(&half);
    expect_progression(quarter, world_rank % 4, 4);
    release(&quarter);
}

static void rows_and_columns_overlap(void)
{
    cohort_group *row = split(world, world_rank / 2, 0, NULL);
    cohort_group *column = split(world, world_rank % 2, 0, NULL);
    expect_it_works(row, "");
    expect_it_works(column, "");
    for (int rank = 0; rank < cohort_size(row); rank++)
        EXPECT_EQUAL(cohort_group_translate(row, rank, column),
                     rank == world_rank % 2 ? world_rank / 2 : -1);
    release(&row);
    release(&column);
}

static void a_name_finds_the_newest_group_that_has_it(void)
{
    cohort_group *older = split(world, 0, 0, "name=Rows");
    cohort_group *newer = split(older, 0, 0, "name=Rows");
    cohort_group *child = split(newer, 0, 0, NULL);
    EXPECT(cohort_group_find(world, "world") == world);
    EXPECT(cohort_group_find(world, "Rows") == newer);
    EXPECT(cohort_group_find(world, "Row") == NULL);
    EXPECT_REFUSED(cohort_broadcast(NULL, 1, COHORT_I8, 0, newer, cohort_now()), "\"Rows\"");
    release(&newer);
    EXPECT(cohort_group_find(world, "Rows") == older);
    release(&older);
    EXPECT(cohort_group_find(world, "Rows") == NULL);
    release(&child);
}

static void settings_are_inherited_and_kept_per_group(void)
{
    cohort_group *plain = split(world, 0, 0, "shm=off");
    cohort_group *heir = split(plain, 0, 0, NULL);
    cohort_group *rebel = split(plain, 0, 0, "shm=on");
    expect_it_works(heir, "shm=off");
    expect_it_works(rebel, "");
    expect_it_works(world, "");

    EXPECT_OK(cohort_set(heir, "log=debug"));
    capture_begin();
    EXPECT_OK(cohort_barrier(plain, cohort_now()));
    EXPECT_OK(cohort_barrier(heir, cohort_now()));
    EXPECT_EQUAL(occurrences(capture_end(), "barrier"), 1);
    EXPECT_OK(cohort_set(heir, "log=warn"));

    cohort_group *by_color = split(world, world_rank % 2, 0, world_rank % 2 ? "shm=off" : "");
    expect_it_works(by_color, world_rank % 2 ? "shm=off" : "");
    /* cohort_finalize frees these four. */
}

static void each_call_ends_only_its_own_kind_of_group(void)
{
    cohort_group *group = world;
    EXPECT_REFUSED(cohort_group_free(&group), "cohort_finalize");
    EXPECT(group == world);
    group = split(world, 0, 0, NULL);
    EXPECT_REFUSED(cohort_finalize(&group), "cohort_group_free");
    release(&group);
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {
        TEST(the_world_has_the_ranks_of_its_communicator),
        TEST(split_ranks_by_key_and_then_by_parent_rank),
        TEST(a_rank_without_a_color_gets_null),
        TEST(a_group_of_one_works),
        TEST(select_keeps_the_order_given),
        TEST(a_bad_selection_is_refused_on_every_rank),
        TEST(long_lists_are_shown_where_they_differ),
        TEST(one_ranks_bad_split_is_refused_on_every_rank),
        TEST(nested_groups_outlive_their_parents),
        TEST(rows_and_columns_overlap),
        TEST(a_name_finds_the_newest_group_that_has_it),
        TEST(settings_are_inherited_and_kept_per_group),
        TEST(each_call_ends_only_its_own_kind_of_group),
    };
    world_start();
    if (world_size > MAX_RANKS)
        return EXIT_FAILURE;
    gethostname(hosts[world_rank], HOST_CAPACITY - 1);
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_BYTE, hosts, HOST_CAPACITY, MPI_BYTE, MPI_COMM_WORLD);
    const int status = SUITE_RUN(tests, argc, argv);
    world_stop();
    return status;
}
