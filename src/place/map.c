/* An assignment of least cost, by successive shortest paths: each rank in turn takes a GPU, and may
 * push a chain of earlier ranks on to other GPUs. Every step leaves the best map of the ranks so
 * far.
 */
#include "place/map.h"

#include "base/error.h"

#include <stdlib.h>

/* Each weight exceeds any sum of the lesser ones over a node's ranks. */
#define WISH_WEIGHT ((int64_t)1 << 18)
#define DISTANCE_WEIGHT ((int64_t)1 << 30)
#define LOAD_WEIGHT ((int64_t)1 << 48)
#define UNREACHED INT64_MAX

struct gpu_state {
    int load;
    int64_t cost;           /* of the cheapest chain that ends with one more rank here */
    struct map_rank *mover; /* that chain's last rank, */
    int option;             /* and which of its options this GPU is */
};

static int64_t cost_of(const struct map_rank *rank, int option)
{
    return rank->options[option].distance * DISTANCE_WEIGHT + (option != rank->wish) * WISH_WEIGHT +
           option;
}

/* Extends a chain that has cost `so_far` by a move of `rank`. True if some GPU got cheaper. */
static bool try_moves(struct gpu_state *gpus, struct map_rank *rank, int64_t so_far)
{
    bool improved = false;
    for (int option = 0; option < rank->option_count; option++) {
        struct gpu_state *gpu = &gpus[rank->options[option].gpu];
        const int64_t cost = so_far + cost_of(rank, option);
        if (cost < gpu->cost) {
            *gpu = (struct gpu_state){gpu->load, cost, rank, option};
            improved = true;
        }
    }
    return improved;
}

static void find_chains(struct gpu_state *gpus, int gpu_count, struct map_rank *ranks, int newcomer)
{
    for (int gpu = 0; gpu < gpu_count; gpu++)
        gpus[gpu].cost = UNREACHED;
    for (bool improved = try_moves(gpus, &ranks[newcomer], 0); improved;) {
        improved = false;
        for (struct map_rank *rank = ranks; rank < ranks + newcomer; rank++) {
            const int64_t reached =
                rank->choice < 0 ? UNREACHED : gpus[rank->options[rank->choice].gpu].cost;
            if (reached != UNREACHED)
                improved |= try_moves(gpus, rank, reached - cost_of(rank, rank->choice));
        }
    }
}

static void take_best_chain(struct gpu_state *gpus, int gpu_count)
{
    struct gpu_state *end = NULL;
    for (struct gpu_state *gpu = gpus; gpu < gpus + gpu_count; gpu++)
        if (gpu->cost != UNREACHED &&
            (!end || (gpu->load - end->load) * LOAD_WEIGHT + gpu->cost < end->cost))
            end = gpu;
    if (end)
        end->load++;
    while (end) {
        struct map_rank *rank = end->mover;
        const int vacated = rank->choice;
        rank->choice = end->option;
        end = vacated < 0 ? NULL : &gpus[rank->options[vacated].gpu];
    }
}

cohort_status map_ranks(struct map_rank *ranks, int rank_count, int gpu_count)
{
    struct gpu_state *gpus = calloc((size_t)gpu_count + 1, sizeof *gpus);
    if (!gpus)
        return FAIL(COHORT_ERR_MEMORY, "no memory to map ranks onto %d GPUs", gpu_count);
    for (int rank = 0; rank < rank_count; rank++) {
        ranks[rank].choice = -1;
        find_chains(gpus, gpu_count, ranks, rank);
        take_best_chain(gpus, gpu_count);
    }
    free(gpus);
    return COHORT_OK;
}
