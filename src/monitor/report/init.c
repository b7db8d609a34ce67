/* Who has not come to cohort_init. There is no recorder yet, and nothing may be sent on the
 * program's communicator, so the ranks of this node are looked up in /proc. */
#include "monitor/report/report.h"

#include <string.h>
#include <unistd.h>

enum { MAX_NEIGHBOURS = 1024 };

struct roster {
    struct local_process ranks[MAX_NEIGHBOURS];
    int count;
};

/* Keeps the communicator's ranks, and numbers them as it does. */
static void take_roster(struct roster *roster, const struct instance_monitor *instance)
{
    const int *renumbered = instance->arrivals.ranks;
    const int found = processes_find_neighbours(roster->ranks, MAX_NEIGHBOURS);
    roster->count = 0;
    for (int i = 0; i < found; i++) {
        struct local_process neighbour = roster->ranks[i];
        if (renumbered)
            neighbour.rank =
                neighbour.rank < instance->arrivals.job_size ? renumbered[neighbour.rank] : -1;
        if (neighbour.rank >= 0)
            roster->ranks[roster->count++] = neighbour;
    }
}

static bool is_late(const struct instance_monitor *instance, struct local_process neighbour)
{
    return (!neighbour.is_joining && !instance->arrivals.are_complete) ||
           process_state(neighbour.pid) == PROCESS_STOPPED;
}

enum insight report_init_insight(const struct instance_monitor *instance)
{
    struct roster roster;
    take_roster(&roster, instance);
    enum insight insight = KNOWS_NO_CULPRIT;
    bool has_speaker = false;
    for (int i = 0; i < roster.count; i++) {
        const struct local_process neighbour = roster.ranks[i];
        if (is_late(instance, neighbour))
            insight = KNOWS_CULPRIT;
        else if (!has_speaker && neighbour.is_joining && !neighbour.is_self)
            return LEAVES_IT_TO_ANOTHER;
        has_speaker = has_speaker || neighbour.is_self;
    }
    return insight;
}

static void add_ranks(struct text *text, const struct roster *roster, const bool *late, bool wanted)
{
    int size = 1;
    for (int i = 0; i < roster->count; i++)
        size = roster->ranks[i].rank < size ? size : roster->ranks[i].rank + 1;
    bool *chosen = calloc((size_t)size, sizeof *chosen);
    if (!chosen)
        return;
    for (int i = 0; i < roster->count; i++)
        chosen[roster->ranks[i].rank] = late[i] == wanted;
    text_add_ranks(text, chosen, size);
    free(chosen);
}

static void describe_unheard(struct text *text, const struct roster *roster, int size,
                             const char *advice)
{
    bool *elsewhere = roster->count < size ? malloc((size_t)size * sizeof *elsewhere) : NULL;
    if (!elsewhere)
        return;
    memset(elsewhere, true, (size_t)size);
    for (int i = 0; i < roster->count; i++)
        if (roster->ranks[i].rank < size)
            elsewhere[roster->ranks[i].rank] = false;
    text_add(text, "\n  unheard: ");
    text_add_ranks(text, elsewhere, size);
    text_add(text, "; %s", advice);
    free(elsewhere);
}

void describe_init_wait(struct text *text, const struct instance_monitor *instance)
{
    const struct client *client = instance->client;
    char host[HOST_NAME_CAPACITY] = "";
    gethostname(host, sizeof host - 1);
    struct roster roster;
    take_roster(&roster, instance);
    bool late[MAX_NEIGHBOURS];
    int late_count = 0;
    for (int i = 0; i < roster.count; i++)
        late_count += late[i] = is_late(instance, roster.ranks[i]);

    if (roster.count > 0) {
        text_add(text, "\n  waiting: ");
        add_ranks(text, &roster, late, false);
        text_add(text, " on %s", host);
    }
    if (late_count > MAX_RANKS_DETAILED) {
        text_add(text, "\n  late:    ");
        add_ranks(text, &roster, late, true);
        text_add(text, ", among them:");
    }
    for (int i = 0, shown = 0; i < roster.count && shown < MAX_RANKS_DETAILED; i++) {
        const struct local_process neighbour = roster.ranks[i];
        if (!late[i])
            continue;
        text_add(text, "\n  %-9srank %d (%s, pid %d)%s, %s",
                 late_count > MAX_RANKS_DETAILED ? "" : "late:", neighbour.rank, host,
                 neighbour.pid,
                 process_state(neighbour.pid) == PROCESS_STOPPED ? ", stopped by a signal" : "",
                 neighbour.is_joining ? client->inside_init : client->outside_init);
        shown++;
    }

    if (instance->arrivals.are_complete && late_count == 0)
        text_add(text,
                 "\n  Every rank has made the call, so the network or a GPU is holding it up.");
    if (instance->arrivals.are_complete)
        return;
    const bool is_elsewhere = roster.count > 0 && late_count == 0;
    if (is_elsewhere && client->unheard_advice)
        describe_unheard(text, &roster, instance->arrivals.job_size, client->unheard_advice);
    text_add(text, "\n  %s%s", client->init_advice,
             is_elsewhere && !client->unheard_advice ? " All ranks on this node have called it."
                                                     : "");
}
