/* Makes halos on every rank of a large job. */
#include "counts.h"
#include "dispatch/halo/pattern.h"
#include "halo/decomposition.h"
#include "support/suite.h"
#include "turns.h"

#include <math.h>
#include <stdio.h>

enum { MAX_TURNS = 10000 };
static const struct point point = {1, COHORT_F64};

/* ---- The patterns are right where most ranks never hear of each other ---- */

static const struct decomposition *all;
static struct pattern patterns[MAX_TURNS];

static void make_part(cohort_group *group)
{
    const struct part *part = &all->parts[group->layout.rank];
    struct pattern *pattern = &patterns[group->layout.rank];
    if (all->axis_count) {
        CU_ASSERT_FALSE(
            pattern_of_grid(pattern, part->axes, all->axis_count, all->stencil, point, group));
        return;
    }
    const struct mesh mesh = {part->ids, part->ids + part->owned_count, part->owned_count,
                              part->points - part->owned_count};
    CU_ASSERT_FALSE(pattern_of_mesh(pattern, &mesh, point, group));
}

static size_t point_at(const struct pattern *pattern, const struct points *points, size_t place)
{
    if (points->indices)
        return points->indices[place];
    for (const struct box *box = points->boxes;; box++) {
        size_t index = box->first, rest = place, count = 1;
        for (int axis = 0; axis < MAX_AXES; axis++) {
            index += rest % box->counts[axis] * pattern->strides[axis];
            rest /= box->counts[axis];
            count *= box->counts[axis];
        }
        if (place < count)
            return index;
        place -= count;
    }
}

static const struct neighbour *neighbour_of(int rank, int other)
{
    static const struct neighbour stranger;
    for (int i = 0; i < patterns[rank].neighbour_count; i++)
        if (patterns[rank].neighbours[i].rank == other)
            return &patterns[rank].neighbours[i];
    return rank == other ? &patterns[rank].self : &stranger;
}

/* It clears each origin that it finds, so a ghost that comes twice is wrong the second time. */
static size_t count_wrong_ghosts(int rank, const struct neighbour *neighbour)
{
    const struct neighbour *back = neighbour_of(neighbour->rank, rank);
    if (back->own.count != neighbour->ghosts.count || back->ghosts.count != neighbour->own.count)
        return 1;
    size_t wrong = 0;
    for (size_t i = 0; i < back->own.count; i++) {
        struct origin *origin =
            &all->parts[rank].origins[point_at(&patterns[rank], &neighbour->ghosts, i)];
        wrong += origin->rank != neighbour->rank ||
                 origin->index != point_at(&patterns[neighbour->rank], &back->own, i);
        wrong += i > 0 && back->own.indices && back->own.indices[i] < back->own.indices[i - 1];
        origin->rank = NO_OWNER;
    }
    return wrong;
}

static void expect_right_patterns(struct decomposition *decomposition)
{
    all = decomposition;
    turns_run(all->size, make_part);
    size_t wrong = 0;
    for (int rank = 0; rank < all->size; rank++) {
        wrong += count_wrong_ghosts(rank, &patterns[rank].self);
        for (int i = 0; i < patterns[rank].neighbour_count; i++)
            wrong += count_wrong_ghosts(rank, &patterns[rank].neighbours[i]);
        for (size_t i = 0; i < all->parts[rank].points; i++)
            wrong += all->parts[rank].origins[i].rank != NO_OWNER;
    }
    if (wrong)
        fprintf(stderr, "%s has %zu wrong ghosts\n", all->name, wrong);
    CU_ASSERT_EQUAL(wrong, 0);
    for (int rank = 0; rank < all->size; rank++)
        pattern_free(&patterns[rank]);
    decomposition_free(decomposition);
}

static void random_patterns_are_right(void)
{
    for (uint64_t seed = 0; seed < 64; seed++)
        expect_right_patterns(random_grid(70 + (int)seed, seed));
    for (uint64_t seed = 0; seed < 8; seed++)
        expect_right_patterns(random_mesh(100, seed));
}

/* ---- Their cost ---- */

/* A torus of 10 x 10 x (size / 100) cubes. Each neighbour takes one box each way. */
static void make_cube(cohort_group *group)
{
    enum { EDGE = 100, FACES = 6 };
    const size_t rank = (size_t)group->layout.rank;
    const cohort_axis axes[] = {{rank % 10 * EDGE, EDGE, 2, 0, 1},
                                {rank / 10 % 10 * EDGE, EDGE, 2, 0, 1},
                                {rank / 100 * EDGE, EDGE, 2, 0, 1}};
    struct pattern pattern = {0};
    CU_ASSERT_FALSE(pattern_of_grid(&pattern, axes, 3, COHORT_STAR, point, group));
    CU_ASSERT_EQUAL(pattern.neighbour_count, FACES);
    for (int i = 0; i < pattern.neighbour_count; i++)
        CU_ASSERT(pattern.neighbours[i].own.box_count == 1 &&
                  pattern.neighbours[i].ghosts.count == 2UL * EDGE * EDGE);
    pattern_free(&pattern);
}

enum { OWNED = 128, GHOSTS = 8 };

/* A ring of consecutive ids, with ghosts of the next rank's first ones. */
static void make_rows(cohort_group *group)
{
    int64_t ids[OWNED + GHOSTS];
    for (int i = 0; i < OWNED + GHOSTS; i++)
        ids[i] = (group->layout.rank * OWNED + i) % (group->layout.size * OWNED);
    struct pattern pattern = {0};
    CU_ASSERT_FALSE(
        pattern_of_mesh(&pattern, &(struct mesh){ids, ids + OWNED, OWNED, GHOSTS}, point, group));
    CU_ASSERT_EQUAL(pattern.neighbour_count, 2);
    pattern_free(&pattern);
}

/* Homes are drawn by a hash, so the busiest of more ranks is a little busier. */
static struct costs expect_steady_cost(const char *name, void (*program)(cohort_group *group))
{
    static const char *const units[COST_COUNT] = {"messages", "bytes", "steps"};
    const struct costs few = turns_run(FEWEST_RANKS, program), many = turns_run(MAX_TURNS, program);
    for (enum cost cost = 0; cost < COST_COUNT; cost++) {
        char row[80];
        snprintf(row, sizeof row, "making a halo of a %s, %s per rank", name, units[cost]);
        note(row, FEWEST_RANKS, round(few.mean[cost]));
        note(row, MAX_TURNS, round(many.mean[cost]));
        snprintf(row, sizeof row, "making a halo of a %s, %s of the busiest rank", name,
                 units[cost]);
        note(row, FEWEST_RANKS, few.most[cost]);
        note(row, MAX_TURNS, many.most[cost]);
        CU_ASSERT(few.mean[cost] >= 1 && many.mean[cost] <= 1.25 * few.mean[cost]);
        CU_ASSERT(many.most[cost] <= 2 * few.most[cost]);
    }
    return many;
}

static void a_halo_costs_what_its_neighbours_cost(void)
{
    expect_steady_cost("grid", make_cube);
    /* Consecutive ids share their homes. */
    CU_ASSERT(expect_steady_cost("mesh", make_rows).mean[MESSAGES] * 4 < OWNED);
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {TEST(random_patterns_are_right),
                                        TEST(a_halo_costs_what_its_neighbours_cost)};
    return SUITE_RUN(tests, argc, argv);
}
