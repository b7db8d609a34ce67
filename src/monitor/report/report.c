#include "monitor/report/report.h"

#include "base/debug_info.h"
#include "base/log.h"
#include "launch/launcher.h"

#include <string.h>
#include <unistd.h>

enum { RECENT_CALLS = 4 };

bool report_can_see(const struct monitor *monitor, int rank)
{
    const struct layout *layout = monitor->layout;
    return rank == layout->rank ||
           (layout->node_of[rank] == layout->node && monitor->recorder.size == layout->local_size);
}

int report_page_of(const struct monitor *monitor, int rank)
{
    return rank == monitor->layout->rank ? monitor->recorder.rank
                                         : layout_local_rank(monitor->layout, rank);
}

enum process_state report_state_of(const struct monitor *monitor, int rank)
{
    const struct identity *self = identity_of(monitor, monitor->layout->rank);
    const struct identity *other = identity_of(monitor, rank);
    if (monitor->layout->node_of[rank] != monitor->layout->node || !self->pid_namespace ||
        other->pid_namespace != self->pid_namespace)
        return PROCESS_UNKNOWN;
    return process_state(other->pid);
}

struct presence *report_presence_of(const struct monitor *world, int rank)
{
    return report_can_see(world, rank)
               ? &recorder_page(&world->recorder, report_page_of(world, rank))->presence
               : NULL;
}

bool report_is_inside(const struct monitor *monitor, int rank, uint64_t label)
{
    const struct presence *presence =
        report_presence_of(monitor->instance->world, layout_world_rank(monitor->layout, rank));
    return presence && presence->label == (label | LABEL_INSIDE);
}

bool report_is_away(const struct monitor *monitor, int rank)
{
    const struct presence *presence =
        report_presence_of(monitor->instance->world, layout_world_rank(monitor->layout, rank));
    return (presence && !(presence->label & LABEL_INSIDE)) ||
           report_state_of(monitor, rank) == PROCESS_STOPPED;
}

void describe_rank(struct text *text, const struct monitor *monitor, int rank)
{
    const struct identity *identity = identity_of(monitor, rank);
    text_add(text, "rank %d (%s, pid %d", rank, identity->host, identity->pid);
    if (layout_world_rank(monitor->layout, rank) != rank)
        text_add(text, ", world rank %d", layout_world_rank(monitor->layout, rank));
    text_add(text, ")");
}

void describe_group(struct text *text, const struct monitor *monitor, const char *name)
{
    text_add(text, " on %s \"%s\"", monitor->instance->client->group, name);
}

void describe_call(struct text *text, const struct monitor *monitor, uint64_t label)
{
    label_describe(text, monitor->instance->client, label);
    describe_group(text, monitor, monitor->settings->name);
}

void describe_record(struct text *text, const struct monitor *monitor, int rank,
                     const struct record *record)
{
    const unsigned alias = report_can_see(monitor, rank)
                               ? recorder_alias(&monitor->recorder, report_page_of(monitor, rank),
                                                label_sequence(record->label))
                               : 0;
    record_describe(text, monitor->instance->client, record, alias);
}

void describe_own_presence(struct text *text, const struct monitor *monitor, int world_rank)
{
    const struct monitor *world = monitor->instance->world;
    const enum process_state state = report_state_of(world, world_rank);
    if (state == PROCESS_STOPPED || state == PROCESS_GONE)
        text_add(text, state == PROCESS_GONE ? ", dead" : ", stopped by a signal");
    const struct presence *presence = report_presence_of(world, world_rank);
    if (!presence)
        return;

    const uint64_t label = presence->label;
    char name[NAME_CAPACITY] = "";
    for (size_t i = 0; i + 1 < sizeof name; i++)
        name[i] = presence->group_name[i];
    text_add(text, label & LABEL_INSIDE ? ", inside " : ", outside cohort since ");
    label_describe(text, monitor->instance->client, label ? label : label_make(CALL_INIT, 0));
    if (name[0] && strcmp(name, monitor->settings->name) != 0)
        describe_group(text, monitor, name);
}

void describe_presence(struct text *text, const struct monitor *monitor, int rank)
{
    struct chain chain;
    chain_follow(&chain, monitor, rank);
    describe_chain(text, monitor, &chain, chain.length);
}

void describe_site(struct text *text, const struct monitor *monitor, int world_rank)
{
    const struct monitor *world = monitor->instance->world;
    const struct presence *presence = report_presence_of(world, world_rank);
    const bool is_self = world_rank == world->layout->rank;
    if (!presence || (!is_self && report_state_of(world, world_rank) == PROCESS_UNKNOWN))
        return;
    const struct code_address site =
        code_address_in(is_self ? 0 : identity_of(world, world_rank)->pid, presence->site);
    text_add_site(text, "\n           at ", &site);
}

void describe_own_site(struct text *text, const struct monitor *monitor, uint64_t label)
{
    /* The host may have gone on from a call on a stream. */
    if (report_is_inside(monitor, monitor->layout->rank, label))
        describe_site(text, monitor, monitor->instance->world->layout->rank);
}

void describe_recent_calls(struct text *text, const struct monitor *monitor, int rank)
{
    if (!report_can_see(monitor, rank))
        return;
    const uint64_t latest = recorder_published(&monitor->recorder, report_page_of(monitor, rank));
    if (latest > 0)
        text_add(text, "\n  recent calls of rank %d:", rank);
    for (uint64_t sequence = latest > RECENT_CALLS ? latest - RECENT_CALLS + 1 : 1;
         sequence <= latest; sequence++) {
        struct record record;
        if (!recorder_read(&monitor->recorder, report_page_of(monitor, rank), sequence, &record))
            continue;
        text_add(text, "\n    ");
        describe_record(text, monitor, rank, &record);
    }
}

bool report_is_worded(void)
{
    return strstr(error_text(), "\n  ");
}

void report_failure(const struct monitor *monitor, uint64_t label, cohort_status status)
{
    if (report_is_worded())
        return;
    char buffer[ERROR_CAPACITY];
    struct text text = TEXT_OVER(buffer);
    text_add(&text, "%s in ", status == COHORT_ERR_MISMATCH ? "mismatch" : "error");
    describe_call(&text, monitor, label);
    text_add(&text, ": %s\n  failed:  ", error_text());
    describe_rank(&text, monitor, monitor->layout->rank);
    describe_recent_calls(&text, monitor, monitor->layout->rank);
    if (status == COHORT_ERR_DEVICE && monitor->watch.nccl && monitor->settings->log < LOG_DEBUG)
        text_add(&text, "\n  Set COHORT_LOG=debug to see NCCL's own log.");
    error_set("%s", buffer);
}

/* Without a group, only the launcher knows the rank. */
static void describe_process(struct text *text)
{
    char host[HOST_NAME_CAPACITY] = "";
    gethostname(host, sizeof host - 1);
    const int rank = launcher_detect().rank;
    text_add(text, "rank %d (%s, pid %d)", rank > 0 ? rank : 0, host, (int)getpid());
}

void report_abort(const struct monitor *monitor, int code, const char *message)
{
    enum { LONGEST_MESSAGE = ERROR_CAPACITY - 512 };
    char buffer[ERROR_CAPACITY];
    struct text text = TEXT_OVER(buffer);
    if (monitor)
        describe_rank(&text, monitor, monitor->layout->rank);
    else
        describe_process(&text);
    if (monitor && monitor != monitor->instance->world)
        text_add(&text, " of group \"%s\"", monitor->settings->name);
    text_add(&text, " aborts the job with code %d", code);
    if (message && message[0])
        text_add(&text, ": %.*s%s", LONGEST_MESSAGE, message,
                 strnlen(message, LONGEST_MESSAGE + 1) > LONGEST_MESSAGE ? " [...]" : "");
    error_set("%s", buffer);
}
