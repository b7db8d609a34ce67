/* Remedies for what has cost the job enough to matter. */
#include "monitor/profile/figures.h"

static const double least_share = 0.01; /* of the wall time */

static bool matters(const struct figures *figures, double seconds_of_all_ranks)
{
    return seconds_of_all_ranks / figures->rank_count >=
           least_share * figures->summary[WALL_TIME].mean;
}

static void advise_on_staging(struct figures *figures)
{
    const struct call_figures *costliest = NULL;
    double seconds = 0;
    for (int i = figures->calls.count - 1; i >= 0; i--) {
        if (figures->calls.at[i].route == ROUTE_STAGED) {
            costliest = &figures->calls.at[i];
            seconds += costliest->cost.seconds;
        }
    }
    if (!costliest || !matters(figures, seconds))
        return;
    struct text text = sentences_add(&figures->advice);
    text_add(
        &text,
        "Calls that staged device buffers through the host took %.3f s; the costliest was %s. %s",
        seconds / figures->rank_count, costliest->name,
        costliest->is_mpi_function
            ? "A CUDA-aware MPI would move them directly."
            : "NCCL would move them directly, but only if each rank has a GPU of its own and "
              "passes device memory, and if NCCL supports the type and the op.");
}

static void advise_on_reductions(struct figures *figures)
{
    enum { MANY = 100 };
    double calls = 0, seconds = 0;
    for (int i = 0; i < figures->rank_count; i++) {
        calls += figures->ranks[i].reductions_in_a_row;
        seconds += figures->ranks[i].their_seconds;
    }
    if (calls / figures->rank_count < MANY || !matters(figures, seconds))
        return;
    struct text text = sentences_add(&figures->advice);
    text_add(&text,
             "%.0f small reductions came straight after another one, and took %.3f s. Reduce their "
             "values in one call, or put the calls in a cohort_plan.",
             calls / figures->rank_count, seconds / figures->rank_count);
}

static void advise_on_placement(struct figures *figures)
{
    int far = 0, first_far = 0, oversubscribed = 0;
    for (int i = figures->rank_count - 1; i >= 0; i--) {
        const struct rank_figures *rank = &figures->ranks[i];
        far += rank->is_far_from_gpu > 0;
        first_far = rank->is_far_from_gpu > 0 ? (int)rank->rank : first_far;
        oversubscribed += rank->is_oversubscribed > 0;
    }
    if (far > 0) {
        struct text text = sentences_add(&figures->advice);
        text_add(&text,
                 "%d of %d ranks ran on cores far from their GPU, the first being rank %d. "
                 "cohort-info shows the binding that a launch command gives.",
                 far, figures->rank_count, first_far);
    }
    if (oversubscribed > 0) {
        struct text text = sentences_add(&figures->advice);
        text_add(&text,
                 "%d of %d ranks had no core of their own, so they also waited for their turn on "
                 "one. Run fewer ranks on each node, or give the job more cores.",
                 oversubscribed, figures->rank_count);
    }
}

void advice_give(struct figures *figures)
{
    advise_on_staging(figures);
    advise_on_reductions(figures);
    advise_on_placement(figures);
}
