/* Says whose fault the waiting is.
 *
 * A rank that passes a wait on is inside a call meanwhile, and only its origin is at work. So a
 * rank is late by as much as it works longer than others. That needs only each rank's own
 * durations. */
#include "base/buffer.h"
#include "monitor/profile/figures.h"

#include <math.h>

/* Less than these is noise: shares of the wall time, and seconds. */
static const double least_late_share = 0.05, least_changing_share = 0.1, least_seconds = 0.02;

static double threshold(const struct figures *figures, double share)
{
    return fmax(share * figures->summary[WALL_TIME].most, least_seconds);
}

/* ---- How late each rank is ---- */

static int by_value(const void *left, const void *right)
{
    return COMPARE(*(const double *)left, *(const double *)right);
}

/* The lower quartile, since a few ranks may be idle, and half of them may be on a slow node. */
static cohort_status find_usual_work(const struct figures *figures, double *usual)
{
    double *works = allocate((size_t)figures->rank_count, sizeof *works);
    if (!works)
        return COHORT_ERR_MEMORY;
    for (int i = 0; i < figures->rank_count; i++)
        works[i] = work_of(&figures->ranks[i]);
    qsort(works, (size_t)figures->rank_count, sizeof *works, by_value);
    *usual = works[(figures->rank_count - 1) / 4];
    free(works);
    return COHORT_OK;
}

/* A rank that ends early waits for the rest. */
static double idle_seconds(const struct figures *figures, const struct rank_figures *rank)
{
    return rank->waiting + figures->summary[WALL_TIME].most - rank->wall;
}

/* If one rank were late in every step, that one would never wait. So the waiting that every rank
 * has is for ranks that take turns, as far as the others' work can account for it. */
static double waiting_of_all(const struct figures *figures, const struct rank_figures *busiest)
{
    double least = INFINITY, others_work = -busiest->long_work;
    for (int i = 0; i < figures->rank_count; i++) {
        least = fmin(least, idle_seconds(figures, &figures->ranks[i]));
        others_work += figures->ranks[i].long_work;
    }
    return fmin(least, others_work);
}

/* The busiest rank has waited for each of the others. What their extra work leaves unexplained is
 * the part that all have in common. */
static void share_out(const struct figures *figures, const struct rank_figures *busiest,
                      double waiting, double usual_work)
{
    double unexplained = waiting + busiest->late;
    for (int i = 0; i < figures->rank_count; i++)
        unexplained -= figures->ranks[i].late;
    const double common = fmin(fmax(unexplained, 0) / (figures->rank_count - 1), usual_work);
    for (int i = 0; i < figures->rank_count; i++)
        figures->ranks[i].late += fmin(common, figures->ranks[i].long_work);
}

/* ---- Findings ---- */

static void add_rank(struct text *text, const struct figures *figures,
                     const struct rank_figures *rank)
{
    const struct identity *identity = &figures->directory[(int)rank->rank];
    text_add(text, "rank %d (%s, pid %d)", (int)rank->rank, identity->host, identity->pid);
}

struct late_ranks {
    bool *chosen; /* by rank */
    struct late_node {
        int count;
        double seconds;
    } * nodes;
    int count;
};

/* A node is slow if all of its ranks are late, and few are on nodes that also have punctual ones.
 */
static void find_slow_nodes(struct figures *figures, const struct late_ranks *late)
{
    const struct layout *layout = figures->layout;
    int slow_nodes = 0, their_ranks = 0, slowest = -1;
    double longest = 0;
    for (int node = 0; node < layout->node_count; node++) {
        const struct late_node *each = &late->nodes[node];
        if (each->count < 2 || each->count < layout_node_size(layout, node))
            continue;
        slow_nodes++;
        their_ranks += each->count;
        if (each->seconds / each->count > longest) {
            longest = each->seconds / each->count;
            slowest = node;
        }
    }
    if (slow_nodes == layout->node_count || 2 * (late->count - their_ranks) >= their_ranks)
        return;
    figures->lateness.node = slowest;
    struct text text = sentences_add(&figures->findings);
    text_add(&text, "a whole node is slow: all %d ranks of %s are late, by %.3f s on average",
             late->nodes[slowest].count,
             figures->directory[layout->by_node[layout->node_start[slowest]]].host, longest);
    if (slow_nodes > 1)
        text_add(&text, "; so are those of %d more node%s", slow_nodes - 1,
                 slow_nodes > 2 ? "s" : "");
}

/* Those that stand out at least half as far as the latest. */
static cohort_status name_other_late_ranks(struct figures *figures,
                                           const struct rank_figures *latest, double usual_work)
{
    const struct layout *layout = figures->layout;
    struct late_ranks late = {allocate((size_t)layout->size, sizeof *late.chosen),
                              allocate((size_t)layout->node_count, sizeof *late.nodes), 0};
    const bool has_memory = late.chosen && late.nodes;
    for (int i = 0; has_memory && i < figures->rank_count; i++) {
        const struct rank_figures *rank = &figures->ranks[i];
        if (work_of(rank) < (usual_work + work_of(latest)) / 2)
            continue;
        late.chosen[(int)rank->rank] = rank != latest;
        late.nodes[(int)rank->node].count++;
        late.nodes[(int)rank->node].seconds += rank->late;
        late.count++;
    }
    if (late.count > 1)
        find_slow_nodes(figures, &late);
    if (late.count > 1 && figures->lateness.node < 0) {
        struct text text = sentences_add(&figures->findings);
        text_add(&text, "also late, by half as long or more: ");
        text_add_ranks(&text, late.chosen, layout->size);
    }
    free(late.chosen);
    free(late.nodes);
    return has_memory ? COHORT_OK : COHORT_ERR_MEMORY;
}

static void name_latest(struct figures *figures, const struct rank_figures *latest)
{
    figures->lateness.rank = (int)latest->rank;
    struct text text = sentences_add(&figures->findings);
    text_add(&text, "waited for most: ");
    add_rank(&text, figures, latest);
    text_add(&text, ", for %.3f s", latest->late);
}

static void say_it_changes(struct figures *figures, double waiting)
{
    struct text text = sentences_add(&figures->findings);
    text_add(&text,
             "%sthe late rank changes from step to step, and every rank waits for %.3f s or more",
             figures->lateness.rank < 0 ? "no single rank is to blame: " : "", waiting);
}

static void name_nobody(struct figures *figures, const struct rank_figures *idlest,
                        double usual_work)
{
    struct text text = sentences_add(&figures->findings);
    if (usual_work - work_of(idlest) < threshold(figures, least_late_share)) {
        text_add(&text, "nobody is late: the load is even");
        return;
    }
    text_add(&text, "nobody is late, but a few ranks have less work than the rest, down to %.3f s ",
             work_of(idlest));
    text_add(&text, "against %.3f s", usual_work);
}

cohort_status lateness_judge(struct figures *figures)
{
    figures->lateness = (struct lateness){.rank = -1, .node = -1};
    if (figures->rank_count < 2)
        return COHORT_OK;
    double usual_work = 0;
    TRY(find_usual_work(figures, &usual_work));
    const struct rank_figures *busiest = figures->ranks, *idlest = figures->ranks;
    for (struct rank_figures *rank = figures->ranks; rank < figures->ranks + figures->rank_count;
         rank++) {
        rank->late = fmax(work_of(rank) - usual_work, 0);
        busiest = work_of(rank) > work_of(busiest) ? rank : busiest;
        idlest = work_of(rank) < work_of(idlest) ? rank : idlest;
    }
    const double waiting = waiting_of_all(figures, busiest);
    /* Ranks that take turns by chance never come out quite even. */
    const bool stands_out =
        busiest->late >= fmax(threshold(figures, least_late_share), waiting / 4);
    figures->lateness.is_changing = waiting >= threshold(figures, least_changing_share);
    if (figures->lateness.is_changing)
        share_out(figures, busiest, waiting, usual_work);

    if (stands_out) {
        name_latest(figures, busiest);
        TRY(name_other_late_ranks(figures, busiest, usual_work));
    }
    if (figures->lateness.is_changing)
        say_it_changes(figures, waiting);
    else if (!stands_out)
        name_nobody(figures, idlest, usual_work);
    return COHORT_OK;
}
