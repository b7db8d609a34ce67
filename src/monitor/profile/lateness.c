/* Works out whose fault the waiting is.
 *
 * A rank that passes a wait on is inside a call meanwhile, and only its origin is at work. So a
 * rank is late by as much as it works longer than others, as far as somebody has waited for it.
 * That needs only each rank's own durations. */
#include "base/buffer.h"
#include "monitor/profile/figures.h"

#include <math.h>

/* Less than these is noise: shares of the wall time, and seconds. */
static const double least_late_share = 0.05, least_changing_share = 0.1, least_seconds = 0.02;

static double threshold(const struct figures *figures, double share)
{
    return fmax(share * figures->summary[WALL_TIME].most, least_seconds);
}

/* ---- Ranks that are late throughout ---- */

/* Sets each rank's excess over `usual_work`, and gives the rank with the most. */
static const struct rank_figures *charge(const struct figures *figures, double usual_work)
{
    const struct rank_figures *latest = figures->ranks;
    for (int i = 0; i < figures->rank_count; i++) {
        struct rank_figures *rank = &figures->ranks[i];
        /* The rank that ends first waits for it too. */
        const double awaited = rank->peers_waiting + rank->wall - figures->summary[WALL_TIME].least;
        rank->late = rank->excess = fmin(fmax(work_of(rank) - usual_work, 0), awaited);
        latest = rank->excess > latest->excess ? rank : latest;
    }
    return latest;
}

struct late_node {
    int count;
    double seconds;
};

/* A node is slow if all of its ranks are late, and few late ranks are on other nodes. */
static void find_slow_nodes(struct figures *figures, const struct rank_figures *latest,
                            struct late_node *nodes)
{
    const struct layout *layout = figures->layout;
    int late_ranks = 0, on_slow_nodes = 0;
    for (int i = 0; i < figures->rank_count; i++) {
        const struct rank_figures *rank = &figures->ranks[i];
        if (is_about_as_late(rank, latest)) {
            nodes[(int)rank->node].count++;
            nodes[(int)rank->node].seconds += rank->excess;
            late_ranks++;
        }
    }
    struct slow_nodes slow = {.slowest = -1};
    for (int node = 0; node < layout->node_count; node++) {
        const int count = nodes[node].count;
        if (count < 2 || count < layout_node_size(layout, node))
            continue;
        slow.count++;
        on_slow_nodes += count;
        if (nodes[node].seconds / count > slow.seconds)
            slow = (struct slow_nodes){slow.count, node, nodes[node].seconds / count};
    }
    if (slow.count < layout->node_count && 2 * (late_ranks - on_slow_nodes) < on_slow_nodes)
        figures->lateness.nodes = slow;
}

/* ---- Ranks that take turns ---- */

/* If one rank were late in every step, that one would never wait. So the waiting that every rank
 * has is for ranks that take turns, as far as the others' work can account for it. */
static double waiting_of_all(const struct figures *figures, const struct rank_figures *latest)
{
    double least = INFINITY, others_work = -latest->long_work;
    for (int i = 0; i < figures->rank_count; i++) {
        const struct rank_figures *rank = &figures->ranks[i];
        least = fmin(least, rank->waiting + figures->summary[WALL_TIME].most - rank->wall);
        others_work += rank->long_work;
    }
    return fmin(least, others_work);
}

/* The latest rank has waited for each of the others. What their excess leaves unexplained is the
 * part that all have in common. */
static void share_out(const struct figures *figures, const struct rank_figures *latest,
                      double waiting)
{
    double unexplained = waiting + latest->excess;
    for (int i = 0; i < figures->rank_count; i++)
        unexplained -= figures->ranks[i].excess;
    const double common = fmax(unexplained, 0) / (figures->rank_count - 1);
    for (int i = 0; i < figures->rank_count; i++) {
        struct rank_figures *rank = &figures->ranks[i];
        rank->late += fmax(fmin(common, rank->long_work - rank->excess), 0);
    }
}

/* ---- The verdict ---- */

static int by_value(const void *left, const void *right)
{
    return COMPARE(*(const double *)left, *(const double *)right);
}

/* Ranks that take turns by chance never come out quite even. */
static bool stands_out(const struct figures *figures, const struct rank_figures *latest)
{
    return latest->excess >=
           fmax(threshold(figures, least_late_share), waiting_of_all(figures, latest) / 4);
}

static void judge(struct figures *figures, double *works, struct late_node *nodes)
{
    struct lateness *lateness = &figures->lateness;
    const int count = figures->rank_count;
    for (int i = 0; i < count; i++)
        works[i] = work_of(&figures->ranks[i]);
    qsort(works, (size_t)count, sizeof *works, by_value);

    /* Slow nodes may hold most of the ranks. Otherwise what most ranks do is usual, and a few that
     * do less, such as a manager, do not make the rest late. */
    const double lower_quartile = works[(count - 1) / 4], median = works[(count - 1) / 2];
    const struct rank_figures *latest = charge(figures, lower_quartile);
    if (stands_out(figures, latest))
        find_slow_nodes(figures, latest, nodes);
    if (lateness->nodes.count == 0)
        latest = charge(figures, median);
    lateness->latest = stands_out(figures, latest) ? latest : NULL;
    lateness->is_even = works[count - 1] - works[0] < 2 * threshold(figures, least_late_share);

    const double waiting = waiting_of_all(figures, latest);
    if (waiting >= threshold(figures, least_changing_share)) {
        lateness->waiting_of_all = waiting;
        share_out(figures, latest, waiting);
    }
}

cohort_status lateness_judge(struct figures *figures)
{
    figures->lateness = (struct lateness){.nodes.slowest = -1};
    double *works = allocate((size_t)figures->rank_count + 1, sizeof *works);
    struct late_node *nodes = allocate((size_t)figures->layout->node_count, sizeof *nodes);
    const bool has_memory = works && nodes;
    if (has_memory && figures->rank_count > 1)
        judge(figures, works, nodes);
    free(works);
    free(nodes);
    return has_memory ? COHORT_OK : COHORT_ERR_MEMORY;
}
