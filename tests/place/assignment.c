/* map_ranks against a search of every possible map. */
#include "place/map.h"
#include "support/suite.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_RANKS = 6, MAX_GPUS = 4, CASES = 4000 };

struct problem {
    int rank_count, gpu_count;
    struct map_option options[MAX_RANKS][MAX_GPUS];
    struct map_rank ranks[MAX_RANKS];
};

static int below(unsigned *seed, int limit)
{
    return rand_r(seed) % limit;
}

/* Each rank sees some of the GPUs, or none, in an order of its own. */
static void make_problem(struct problem *problem, unsigned seed)
{
    problem->rank_count = 1 + below(&seed, MAX_RANKS);
    problem->gpu_count = 1 + below(&seed, MAX_GPUS);
    for (int rank = 0; rank < problem->rank_count; rank++) {
        const int first = below(&seed, problem->gpu_count);
        int count = 0;
        for (int i = 0; i < problem->gpu_count; i++)
            if (below(&seed, 4) > 0)
                problem->options[rank][count++] =
                    (struct map_option){(first + i) % problem->gpu_count, below(&seed, 5)};
        problem->ranks[rank] =
            (struct map_rank){problem->options[rank], count, .wish = below(&seed, count + 1) - 1};
    }
}

/* Squared loads, then distances, then unmet wishes, as digits in base 100. */
static int score(const struct problem *problem)
{
    int loads[MAX_GPUS] = {0};
    int total = 0;
    for (const struct map_rank *rank = problem->ranks; rank < problem->ranks + problem->rank_count;
         rank++) {
        if (rank->option_count == 0)
            continue;
        loads[rank->options[rank->choice].gpu]++;
        total += 100 * rank->options[rank->choice].distance + (rank->choice != rank->wish);
    }
    for (int gpu = 0; gpu < problem->gpu_count; gpu++)
        total += 10000 * loads[gpu] * loads[gpu];
    return total;
}

static int best_score(struct problem *problem, int rank)
{
    if (rank == problem->rank_count)
        return score(problem);
    problem->ranks[rank].choice = 0;
    int best = best_score(problem, rank + 1);
    while (++problem->ranks[rank].choice < problem->ranks[rank].option_count) {
        const int other = best_score(problem, rank + 1);
        best = other < best ? other : best;
    }
    return best;
}

static void no_map_is_more_even_or_nearer_or_grants_more_wishes(void)
{
    for (unsigned seed = 1; seed <= CASES; seed++) {
        struct problem problem;
        make_problem(&problem, seed);
        CU_ASSERT_EQUAL_FATAL(map_ranks(problem.ranks, problem.rank_count, problem.gpu_count),
                              COHORT_OK);
        for (int rank = 0; rank < problem.rank_count; rank++)
            CU_ASSERT_EQUAL_FATAL(problem.ranks[rank].choice < 0,
                                  problem.ranks[rank].option_count == 0);
        const int found = score(&problem);
        CU_ASSERT_EQUAL_FATAL(found, best_score(&problem, 0));
    }
}

static void equal_choices_are_dealt_out_in_order(void)
{
    enum { RANKS = 300, GPUS = 7 };
    struct map_option options[GPUS];
    for (int i = 0; i < GPUS; i++)
        options[i] = (struct map_option){.gpu = GPUS - 1 - i};
    struct map_rank ranks[RANKS];
    for (int rank = 0; rank < RANKS; rank++)
        ranks[rank] = (struct map_rank){options, GPUS, .wish = -1};
    CU_ASSERT_EQUAL_FATAL(map_ranks(ranks, RANKS, GPUS), COHORT_OK);
    for (int rank = 0; rank < RANKS; rank++)
        CU_ASSERT_EQUAL(ranks[rank].choice, rank % GPUS);
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {
        TEST(no_map_is_more_even_or_nearer_or_grants_more_wishes),
        TEST(equal_choices_are_dealt_out_in_order),
    };
    return SUITE_RUN(tests, argc, argv);
}
