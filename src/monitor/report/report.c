#include "monitor/report/report.h"

#include "base/log.h"

#include <string.h>

enum { RECENT_CALLS = 4, LONGEST_CHAIN = 4 };

bool report_can_see(const cohort_group *group, int rank)
{
    const struct layout *layout = &group->layout;
    return rank == layout->rank ||
           (layout->node_of[rank] == layout->node && group->recorder.size == layout->local_size);
}

static int page_of(const cohort_group *group, int rank)
{
    return rank == group->layout.rank ? group->recorder.rank : group->layout.local_rank_of[rank];
}

enum process_state report_state_of(const cohort_group *group, int rank)
{
    const struct member *self = member_of(group, group->layout.rank);
    const struct member *other = member_of(group, rank);
    if (other->node != self->node || !self->pid_namespace ||
        other->pid_namespace != self->pid_namespace)
        return PROCESS_UNKNOWN;
    return process_state(other->pid);
}

/* NULL if it cannot be seen from here. */
static const struct presence *presence_of(const cohort_group *world, int rank)
{
    return report_can_see(world, rank)
               ? &recorder_page(&world->recorder, page_of(world, rank))->presence
               : NULL;
}

bool report_is_away(const cohort_group *group, int rank)
{
    const struct presence *presence = presence_of(group->instance->world, group->world_ranks[rank]);
    return (presence && !(presence->label & LABEL_INSIDE)) ||
           report_state_of(group, rank) == PROCESS_STOPPED;
}

void describe_rank(struct text *text, const cohort_group *group, int rank)
{
    const struct member *member = member_of(group, rank);
    text_add(text, "rank %d (%s, pid %d", rank, member->host, member->pid);
    if (group->world_ranks[rank] != rank)
        text_add(text, ", world rank %d", group->world_ranks[rank]);
    text_add(text, ")");
}

void describe_call(struct text *text, const cohort_group *group, uint64_t label)
{
    label_describe(text, label);
    text_add(text, " on group \"%s\"", group->settings.name);
}

/* Returns the world rank that the rank is waiting for in turn, or -1. */
static int describe_own_presence(struct text *text, const cohort_group *group, int world_rank)
{
    const cohort_group *world = group->instance->world;
    const enum process_state state = report_state_of(world, world_rank);
    if (state == PROCESS_STOPPED || state == PROCESS_GONE)
        text_add(text, state == PROCESS_GONE ? ", dead" : ", stopped by a signal");
    const struct presence *presence = presence_of(world, world_rank);
    if (!presence)
        return -1;

    const uint64_t label = presence->label;
    char name[NAME_CAPACITY] = "";
    for (size_t i = 0; i + 1 < sizeof name; i++)
        name[i] = presence->group_name[i];
    text_add(text, label & LABEL_INSIDE ? ", inside " : ", outside cohort since ");
    label_describe(text, label ? label : label_make(CALL_INIT, 0));
    if (name[0] && strcmp(name, group->settings.name) != 0)
        text_add(text, " on group \"%s\"", name);
    return label & LABEL_INSIDE && label_is_message(label) ? presence->awaited - 1 : -1;
}

void describe_presence(struct text *text, const cohort_group *group, int rank)
{
    const cohort_group *world = group->instance->world;
    const int self = group->world_ranks[group->layout.rank];
    int next = describe_own_presence(text, group, group->world_ranks[rank]);
    for (int links = 0; next >= 0 && links < LONGEST_CHAIN; links++) {
        text_add(text, ",\n           which waits for %s", group == world ? "" : "world ");
        describe_rank(text, world, next);
        next = next == self ? -1 : describe_own_presence(text, group, next);
    }
}

void describe_recent_calls(struct text *text, const cohort_group *group, int rank)
{
    if (!report_can_see(group, rank))
        return;
    const uint64_t latest = recorder_published(&group->recorder, page_of(group, rank));
    if (latest > 0)
        text_add(text, "\n  recent calls of rank %d:", rank);
    for (uint64_t sequence = latest > RECENT_CALLS ? latest - RECENT_CALLS + 1 : 1;
         sequence <= latest; sequence++) {
        struct record record;
        if (!recorder_read(&group->recorder, page_of(group, rank), sequence, &record))
            continue;
        text_add(text, "\n    ");
        record_describe(text, &record);
    }
}

void report_failure(const cohort_group *group, uint64_t label, cohort_status status)
{
    if (strstr(error_text(), "\n  "))
        return;
    char buffer[ERROR_CAPACITY];
    struct text text = TEXT_OVER(buffer);
    text_add(&text, "%s in ", status == COHORT_ERR_MISMATCH ? "mismatch" : "error");
    describe_call(&text, group, label);
    text_add(&text, ": %s\n  failed:  ", error_text());
    describe_rank(&text, group, group->layout.rank);
    describe_recent_calls(&text, group, group->layout.rank);
    if (status == COHORT_ERR_DEVICE && group->nccl && group->settings.log < LOG_DEBUG)
        text_add(&text, "\n  Set COHORT_LOG=debug to see NCCL's own log.");
    error_set("%s", buffer);
}
