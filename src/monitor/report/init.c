/* Who has not come to cohort_init. There is no recorder yet, and nothing may be sent on the
 * program's communicator, so the ranks of this node are looked up in /proc. */
#include "monitor/report/report.h"

#include <string.h>
#include <unistd.h>

enum { MAX_NEIGHBOURS = 1024 };

struct roster {
    struct neighbour ranks[MAX_NEIGHBOURS];
    int count;
};

/* Keeps the communicator's ranks, and numbers them as it does. */
static void take_roster(struct roster *roster, const struct instance *instance)
{
    const int *invitation = instance->invitation;
    const int found = processes_find_neighbours(roster->ranks, MAX_NEIGHBOURS);
    roster->count = 0;
    for (int i = 0; i < found; i++) {
        struct neighbour neighbour = roster->ranks[i];
        if (invitation)
            neighbour.rank = neighbour.rank < instance->job_size ? invitation[neighbour.rank] : -1;
        if (neighbour.rank >= 0)
            roster->ranks[roster->count++] = neighbour;
    }
}

static bool is_late(const struct instance *instance, struct neighbour neighbour)
{
    return (!neighbour.is_joining && !instance->all_have_come) ||
           process_state(neighbour.pid) == PROCESS_STOPPED;
}

enum insight report_init_insight(const struct instance *instance)
{
    struct roster roster;
    take_roster(&roster, instance);
    enum insight insight = KNOWS_NO_CULPRIT;
    bool has_speaker = false;
    for (int i = 0; i < roster.count; i++) {
        const struct neighbour neighbour = roster.ranks[i];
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

static void describe_missing_layer(struct text *text, const struct instance *instance,
                                   const struct roster *roster, int late_count)
{
    const int size = instance->job_size;
    bool *elsewhere = late_count == 0 && roster->count > 0 && roster->count < size
                          ? calloc((size_t)size, sizeof *elsewhere)
                          : NULL;
    if (elsewhere) {
        memset(elsewhere, true, (size_t)size);
        for (int i = 0; i < roster->count; i++)
            if (roster->ranks[i].rank < size)
                elsewhere[roster->ranks[i].rank] = false;
        text_add(text, "\n  unheard: ");
        text_add_ranks(text, elsewhere, size);
        text_add(text, "; those that no node lists as waiting are without the drop-in layer");
        free(elsewhere);
    }
    text_add(text, "\n  Load libcohort_pmpi.so on every rank, as with mpirun -x LD_PRELOAD.");
}

void describe_init_wait(struct text *text, const struct instance *instance)
{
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
        const struct neighbour neighbour = roster.ranks[i];
        if (!late[i])
            continue;
        text_add(
            text, "\n  %-9srank %d (%s, pid %d)%s, %s",
            late_count > MAX_RANKS_DETAILED ? "" : "late:", neighbour.rank, host, neighbour.pid,
            process_state(neighbour.pid) == PROCESS_STOPPED ? ", stopped by a signal" : "",
            instance->is_drop_in
                ? (neighbour.is_joining ? "inside MPI_Init" : "without the drop-in layer")
                : (neighbour.is_joining ? "inside cohort_init" : "has not called cohort_init"));
        shown++;
    }

    if (instance->all_have_come && late_count == 0)
        text_add(text, "\n  Every rank has made the call, so a link or a GPU is holding it up.");
    else if (!instance->all_have_come && instance->is_drop_in)
        describe_missing_layer(text, instance, &roster, late_count);
    else if (!instance->all_have_come)
        text_add(text, "\n  Every rank of the communicator must call cohort_init.%s",
                 roster.count > 0 && late_count == 0 ? " All on this node have." : "");
}
