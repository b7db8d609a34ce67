/* Words the verdict on who was late. */
#include "monitor/profile/figures.h"

#include <stdlib.h>

static void name_latest(struct figures *figures, const struct rank_figures *latest)
{
    const struct identity *identity = &figures->directory[(int)latest->rank];
    struct text text = sentences_add(&figures->findings);
    text_add(&text, "waited for most: rank %d (%s, pid %d), for %.3f s", (int)latest->rank,
             identity->host, identity->pid, latest->late);
    if (latest->peers_waiting < latest->excess / 2)
        text_add(&text, ", at the end of the run");
}

static void name_slow_nodes(struct figures *figures, struct slow_nodes slow)
{
    struct text text = sentences_add(&figures->findings);
    text_add(&text, "a whole node is slow: all %d ranks of %s are late, by %.3f s on average",
             layout_node_size(figures->layout, slow.slowest), host_of_node(figures, slow.slowest),
             slow.seconds);
    if (slow.count > 1)
        text_add(&text, "; so are those of %d more node%s", slow.count - 1,
                 slow.count > 2 ? "s" : "");
}

static void name_other_late_ranks(struct figures *figures, const struct rank_figures *latest)
{
    bool *chosen = calloc((size_t)figures->layout->size, sizeof *chosen), has_any = false;
    for (int i = 0; chosen && i < figures->rank_count; i++) {
        const struct rank_figures *rank = &figures->ranks[i];
        has_any |= chosen[(int)rank->rank] = rank != latest && is_about_as_late(rank, latest);
    }
    if (has_any) {
        struct text text = sentences_add(&figures->findings);
        text_add(&text, "also late, by half as long or more: ");
        text_add_ranks(&text, chosen, figures->layout->size);
    }
    free(chosen);
}

void findings_word(struct figures *figures)
{
    const struct lateness *lateness = &figures->lateness;
    if (lateness->latest)
        name_latest(figures, lateness->latest);
    if (lateness->nodes.count > 0)
        name_slow_nodes(figures, lateness->nodes);
    else if (lateness->latest)
        name_other_late_ranks(figures, lateness->latest);

    if (lateness->waiting_of_all > 0) {
        struct text text = sentences_add(&figures->findings);
        text_add(
            &text,
            "%sthe late rank changes from step to step, and every rank waits for %.3f s or more",
            lateness->latest ? "others are late too: " : "no single rank is to blame: ",
            lateness->waiting_of_all);
    } else if (!lateness->latest && figures->rank_count > 1) {
        struct text text = sentences_add(&figures->findings);
        text_add(&text, lateness->is_even
                            ? "nobody is late: the load is even"
                            : "nobody is late, but some ranks have less work than the rest");
    }
}
