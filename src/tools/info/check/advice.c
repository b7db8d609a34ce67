#include "tools/info/check/advice.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

/* A few calls are timed, so a smaller difference may be noise. */
static const double clearly_slower = 1.25;

static struct text add_warning(struct results *results)
{
    return text_over(results->warnings[results->warning_count++], ADVICE_CAPACITY);
}

/* NULL unless it has passed. */
static const struct result *allreduce_on(const struct results *results, const char *route)
{
    for (const struct result *result = results->at; result < results->at + results->count; result++)
        if (strcmp(result->name, "allreduce") == 0 && strcmp(result->route, route) == 0)
            return result->outcome == PASSED ? result : NULL;
    return NULL;
}

static void advise_on_speed(struct results *results, const struct result *nccl)
{
    const struct result *staged = allreduce_on(results, "staged");
    if (!staged || nccl->seconds < clearly_slower * staged->seconds)
        return;
    struct text text = add_warning(results);
    text_add(&text, "NCCL is slower than staging: its allreduce took %.1f times as long. ",
             nccl->seconds / staged->seconds);
    if (results->node_count > 1)
        text_add(&text, "It may have fallen back to TCP. Run with NCCL_DEBUG=INFO, and if the log "
                        "has NET/Socket, install libibverbs or your network's NCCL plugin, and "
                        "check NCCL_IB_HCA and NCCL_IB_DISABLE. ");
    else
        text_add(&text, "The GPUs may be unable to reach each other. Run with NCCL_DEBUG=INFO, "
                        "and if the log has SHM or NET/Socket in place of P2P, let every rank see "
                        "all GPUs (srun --gpu-bind=none), and unset NCCL_P2P_DISABLE. ");
    text_add(&text, "Until then, COHORT_BACKEND=mpi makes a program stage its device buffers.");
}

static void advise_on_cores(struct results *results, const struct core_share *shares)
{
    bool *cramped = calloc((size_t)results->rank_count, sizeof *cramped);
    bool any = false;
    for (int rank = 0; cramped && rank < results->rank_count; rank++) {
        cramped[rank] = shares[rank].cores > 0 && shares[rank].cores < 2 * shares[rank].ranks;
        any |= cramped[rank];
    }
    if (any) {
        struct text text = add_warning(results);
        text_add(&text, "NCCL's proxy thread has no core of its own on ");
        text_add_ranks(&text, cramped, results->rank_count);
        text_add(&text, ", so it takes turns with the program. Give each rank two cores or more: "
                        "use srun --cpus-per-task=2 (4 if a core has two hardware threads), or "
                        "mpirun --map-by slot:PE=2.");
    }
    free(cramped);
}

static void advise_on_time(struct results *results)
{
    int late = 0;
    for (int i = 0; i < results->count; i++)
        late += results->at[i].is_out_of_time;
    if (!late)
        return;
    struct text text = add_warning(results);
    text_add(&text,
             "Time ran out before %d of the checks, so they prove nothing. Look for a slow route "
             "in the results, or check fewer ranks at once.",
             late);
}

void advise(struct results *results, const struct core_share *shares)
{
    /* On one rank NCCL only copies, without a network or a proxy. */
    const struct result *nccl = results->rank_count > 1 ? allreduce_on(results, "nccl") : NULL;
    if (nccl) {
        advise_on_speed(results, nccl);
        advise_on_cores(results, shares);
    }
    if (results->shares_gpus && !nccl) {
        struct text text = add_warning(results);
        text_add(&text,
                 "NCCL was not checked, because ranks share a GPU. Start one rank for each GPU: on "
                 "nodes with 4, use mpirun --map-by ppr:4:node or srun --ntasks-per-node=4.");
    }
    advise_on_time(results);
}
