/* Waits for some ranks only: messages, a halo's neighbours, and a stream. */
#include "monitor/report/report.h"

/* Only for a rank that report_can_see. */
static uint64_t latest_call(const struct monitor *monitor, int rank)
{
    return recorder_published(&monitor->recorder, report_page_of(monitor, rank));
}

static bool is_cleared(const struct monitor *monitor, int rank, uint64_t label)
{
    return report_can_see(monitor, rank) && latest_call(monitor, rank) >= label_sequence(label) &&
           report_state_of(monitor, rank) < PROCESS_STOPPED;
}

/* A neighbour that has yet to make the call. Failing that, one that is held up in it, since NCCL
 * moves nothing on a first use until all of a rank's peers have connected. */
static int find_late_neighbour(const struct monitor *monitor, uint64_t label)
{
    const struct watch *watch = &monitor->watch;
    int held_up = -1;
    for (int i = 0; i < watch->peer_count; i++) {
        const int peer = watch->peers[i];
        if (!report_can_see(monitor, peer) || latest_call(monitor, peer) > label_sequence(label))
            continue;
        if (latest_call(monitor, peer) < label_sequence(label))
            return peer;
        struct chain chain;
        chain_follow(&chain, monitor, peer);
        held_up = held_up < 0 && chain_leads_on(&chain, monitor) ? peer : held_up;
    }
    return held_up;
}

bool report_is_for_peers(const struct monitor *monitor, uint64_t label)
{
    if (label_is_message(label) || (label_has_peers(label) && monitor->watch.peer_is_certain))
        return true;
    /* The cross-node check comes first, and waits for all ranks. */
    return call_shapes[label_kind(label)].is_halo && monitor->watch.peer_count > 0 &&
           (monitor->settings->check != CHECK_ALL ||
            monitor->checks.passed >= label_sequence(label));
}

int report_awaited_peer(const struct monitor *monitor, uint64_t label)
{
    const struct watch *watch = &monitor->watch;
    if (label_kind(label) == CALL_WAIT_STREAM)
        return -1;
    if (watch->peer_is_certain)
        return watch->peers[0];
    return label_is_message(label) ? -1 : find_late_neighbour(monitor, label);
}

enum insight report_peers_insight(const struct monitor *monitor, uint64_t label)
{
    /* The watchdog follows that call too, and knows more about it. */
    const struct stream_progress *stream = &monitor->watch.streams.progress;
    if (label_kind(label) == CALL_WAIT_STREAM && stream->completed < stream->launched)
        return LEAVES_IT_TO_ANOTHER;
    const int peer = report_awaited_peer(monitor, label);
    if (peer < 0)
        return KNOWS_NO_CULPRIT;
    struct chain chain;
    chain_follow(&chain, monitor, peer);
    return chain.is_deadlock || report_is_away(monitor->instance->world, chain_end(&chain))
               ? KNOWS_CULPRIT
               : KNOWS_NO_CULPRIT;
}

/* The rank at the end of the chain is late. Those on the way are only held up. */
static void describe_awaited(struct text *text, const struct monitor *monitor, int peer,
                             bool is_fatal)
{
    const struct monitor *world = monitor->instance->world;
    struct chain chain;
    chain_follow(&chain, monitor, peer);
    const bool leads_on = chain_leads_on(&chain, monitor);
    const int end = chain_end(&chain);
    text_add(text, "\n  %-9s", leads_on ? "held up:" : "late:");
    describe_rank(text, monitor, peer);
    describe_chain(text, monitor, &chain, chain.length - leads_on);
    if (leads_on) {
        text_add(text, "\n  late:    %s", monitor == world ? "" : "world ");
        describe_rank(text, world, end);
        describe_own_presence(text, monitor, end);
    }
    if (leads_on || chain.length == 1)
        describe_site(text, monitor, end);
    if (is_fatal)
        describe_recent_calls(text, monitor, leads_on && monitor == world ? end : peer);
    if (chain.is_deadlock)
        describe_deadlock(text, monitor, &chain);
    if (world->layout->node_of[end] != world->layout->node)
        text_add(text, "\n  If that rank waits for another in turn, %s reports it.",
                 identity_of(world, end)->host);
}

/* NCCL does not tell whom it waits for. A halo's neighbours that have made the call are cleared. */
static void describe_suspects(struct text *text, const struct monitor *monitor, uint64_t label,
                              bool is_fatal)
{
    enum { MAX_SHOWN = 8 };
    const struct watch *watch = &monitor->watch;
    int suspects[WATCHED_PEERS], count = 0;
    for (int i = 0; i < watch->peer_count; i++)
        if (label_is_message(label) || !is_cleared(monitor, watch->peers[i], label))
            suspects[count++] = watch->peers[i];
    if (count == 1) {
        describe_awaited(text, monitor, suspects[0], is_fatal);
        return;
    }
    for (int i = 0; i < count && i < MAX_SHOWN; i++) {
        text_add(text, "\n  peer:    ");
        describe_rank(text, monitor, suspects[i]);
        describe_presence(text, monitor, suspects[i]);
    }
    if (count > MAX_SHOWN)
        text_add(text, "\n           and %d more", count - MAX_SHOWN);
    if (is_fatal && count > 0)
        describe_recent_calls(text, monitor, suspects[0]);
    if (count == 0 && !label_is_message(label))
        text_add(text, "\n  Every neighbour has made the call, so the network, a GPU or earlier "
                       "work on a stream is holding it up.");
}

/* cohort does not see a graph start, so any rank that is outside cohort may have missed it. */
static void describe_stream_wait(struct text *text, const struct monitor *monitor)
{
    const struct layout *layout = monitor->layout;
    if (!monitor->watch.streams.progress.has_graphs) {
        text_add(text, "\n  The program's own work, or another group's call, may be holding up the "
                       "stream.");
        return;
    }
    for (int local = 0, shown = 0; local < layout->local_size && shown < MAX_RANKS_DETAILED;
         local++) {
        const int rank = layout->local_ranks[local];
        if (!report_is_away(monitor, rank))
            continue;
        text_add(text, "\n  away:    ");
        describe_rank(text, monitor, rank);
        describe_presence(text, monitor, rank);
        shown++;
    }
    text_add(text, "\n  The stream may hold a graph that some rank has not launched, or the "
                   "program's own work.");
}

void describe_peers_wait(struct text *text, const struct monitor *monitor, uint64_t label,
                         bool is_fatal)
{
    text_add(text, "\n  waiting: ");
    describe_rank(text, monitor, monitor->layout->rank);
    describe_own_site(text, monitor, label);
    const int peer = report_awaited_peer(monitor, label);
    if (peer >= 0)
        describe_awaited(text, monitor, peer, is_fatal);
    else if (label_kind(label) == CALL_WAIT_STREAM)
        describe_stream_wait(text, monitor);
    else
        describe_suspects(text, monitor, label, is_fatal);
    const bool is_deferred = (label >> LABEL_WHEN_SHIFT & LABEL_WHEN_MASK) == WHEN_LATER;
    if (is_deferred && label_is_message(label) && monitor->watch.nccl &&
        !monitor->watch.peer_is_certain)
        text_add(text, "\n  NCCL runs a rank's calls one after another, so deferred messages can "
                       "wait for each other."
                       "\n  Put them in one cohort_exchange, a halo or a plan.");
}
