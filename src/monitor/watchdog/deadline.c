/* What the watchdog does about one group on each tick. */
#include "base/log.h"
#include "monitor/report/report.h"
#include "monitor/watchdog/fatal.h"

/* A node that cannot name a culprit waits this long, and this share of the timeout, for one that
 * can: that node's ranks may have begun to wait later. */
static const double grace_seconds = 2;
static const double grace_share = 0.01;
/* Time for a call to find out itself that it has failed, and for a departed peer's last message to
 * arrive. */
static const double patience_seconds = 4;
/* Looking for a culprit reads /proc. */
static const double look_seconds = 0.5;

/* The processes looked up per tick, so that a full node is not flooded with such reads. */
enum { SUSPECTS_PER_TICK = 4 };

static _Noreturn void end_job(const struct monitor *monitor, cohort_status status)
{
    /* cohort_init is still writing the world's layout and recorder, and no hook is set yet. */
    const struct watch *watch = &monitor->watch;
    const bool is_starting = !watch->shows_ranks && label_kind(watch_label(watch)) == CALL_INIT;
    fatal_end(is_starting ? NULL : monitor->instance, status, error_text());
}

static void follow_notice(const struct monitor *monitor, const struct notice *notice)
{
    if (notice)
        fatal_end_with(monitor->instance, notice->status, notice->exit_code, notice->report);
}

static void check_for_mismatch(const struct monitor *monitor)
{
    const uint64_t sequence = recorder_find_mismatch(&monitor->recorder, monitor->recorder.size);
    if (sequence)
        end_job(monitor, report_mismatch_on_node(monitor, sequence));
}

static bool has_left_group(const struct monitor *monitor, int local)
{
    struct record latest;
    return recorder_read(&monitor->recorder, local, recorder_published(&monitor->recorder, local),
                         &latest) &&
           label_is_leaving(latest.label);
}

static void check_for_deaths(struct monitor *monitor, uint64_t label)
{
    struct watch *watch = &monitor->watch;
    const struct layout *layout = monitor->layout;
    for (int i = 0; i < SUSPECTS_PER_TICK && i < monitor->recorder.size - 1; i++) {
        watch->next_suspect = watch->next_suspect % (layout->local_size - 1) + 1;
        const int local = (layout->local_rank + watch->next_suspect) % layout->local_size;
        const int rank = layout->local_ranks[local];
        if (report_state_of(monitor, rank) == PROCESS_GONE && !has_left_group(monitor, local)) {
            report_gone(monitor, label, rank);
            end_job(monitor, COHORT_ERR_MISMATCH);
        }
    }
}

/* The rank that a message is waiting for, if it has left the group; else -1. */
static int departed_peer(const struct monitor *monitor, uint64_t label)
{
    const int peer = monitor->watch.peers[0];
    const bool has_left = label_has_peers(label) && monitor->watch.peer_is_certain &&
                          peer != monitor->layout->rank && report_can_see(monitor, peer) &&
                          has_left_group(monitor, layout_local_rank(monitor->layout, peer));
    return has_left ? peer : -1;
}

/* Ends a wait that cannot end well, unless the call finds that out for itself in time. A call that
 * is blocked inside MPI or NCCL, or left on a stream, cannot. */
static void check_for_failure(const struct monitor *monitor, struct stall *stall, uint64_t label,
                              double elapsed)
{
    const struct settings *settings = monitor->settings;
    if (settings->errors == ERRORS_ABORT && settings->check != CHECK_ALL)
        check_for_mismatch(monitor);

    const struct notice *failure = recorder_notice(&monitor->recorder, NOTICE_FAILURE);
    const int departed = stall == &monitor->watch.call ? departed_peer(monitor, label) : -1;
    const bool has_failed = failure || departed >= 0 ||
                            recorder_find_mismatch(&monitor->recorder, monitor->recorder.size);
    stall->failed_seconds = has_failed ? stall->failed_seconds + elapsed : 0;
    if (stall->failed_seconds < patience_seconds)
        return;
    check_for_mismatch(monitor);
    follow_notice(monitor, failure);
    if (departed >= 0) {
        report_gone(monitor, label, departed);
        end_job(monitor, COHORT_ERR_MISMATCH);
    }
}

static void warn(const struct monitor *monitor, const struct stall *stall, uint64_t label)
{
    /* Silent if a rank of this node has warned since this wait began. */
    const double now = clock_seconds();
    if (!monitor->watch.shows_ranks ||
        recorder_claim(&monitor->recorder, CLAIM_WARNING, (uint64_t)(1e3 * (now - stall->seconds)),
                       (uint64_t)(1e3 * now))) {
        report_wait(monitor, label, stall->seconds, false);
        log_at(LOG_ERROR, LOG_ERROR, "%s", error_text());
    }
}

static bool is_past(double seconds, double limit)
{
    return limit > 0 && seconds >= limit;
}

static void check_clock(struct monitor *monitor, struct stall *stall, uint64_t label)
{
    struct watch *watch = &monitor->watch;
    const double timeout = watch->timeout;
    const bool may_warn = !stall->has_warned && !is_past(watch->warn_after, timeout);
    const double warn_after = may_warn ? watch->warn_after : 0;
    const double first_deadline = warn_after > 0 ? warn_after : timeout;
    if (first_deadline > 0 && stall->seconds / first_deadline > watch->deadline_share)
        watch->deadline_share = stall->seconds / first_deadline;
    if ((!is_past(stall->seconds, timeout) && !is_past(stall->seconds, warn_after)) ||
        stall->seconds < stall->next_look)
        return;
    stall->next_look = stall->seconds + look_seconds;

    const enum insight insight = report_insight(monitor, label);
    const double transfer = longest_transfer_seconds((double)watch->bytes);
    const double waited = stall->seconds - (insight == KNOWS_CULPRIT ? 0 : transfer);
    /* The less that a rank has to say, the longer it holds back. */
    if (is_past(waited - (int)insight * (grace_seconds + grace_share * timeout), timeout)) {
        report_wait(monitor, label, stall->seconds, true);
        end_job(monitor, COHORT_ERR_TIMEOUT);
    }
    if (is_past(waited - (insight == KNOWS_NO_CULPRIT ? look_seconds / 2 : 0), warn_after)) {
        stall->has_warned = true;
        if (insight != LEAVES_IT_TO_ANOTHER)
            warn(monitor, stall, label);
    }
}

/* NCCL does not tell whom a halo waits for, but the recorder shows which neighbour is behind. Those
 * who wait for this rank in turn need to know. */
static void show_late_neighbour(const struct monitor *monitor, uint64_t label)
{
    if (!call_shapes[label_kind(label)].is_halo || monitor->watch.peer_is_certain ||
        !report_is_for_peers(monitor, label))
        return;
    const int peer = report_awaited_peer(monitor, label);
    const double now = clock_seconds();
    if (peer >= 0)
        presence_show_wait(monitor->presence,
                           (struct awaited){layout_world_rank(monitor->layout, peer), .since = now,
                                            .seen_at = now});
}

static void check_stall(struct monitor *monitor, struct stall *stall, uint64_t label,
                        double elapsed)
{
    const struct watch *watch = &monitor->watch;
    if (watch->shows_ranks)
        follow_notice(monitor, recorder_notice(&monitor->instance->world->recorder, NOTICE_FATAL));
    const bool is_clearing_away = watch->has_failed && stall == &watch->call;
    if (watch->shows_ranks && !is_clearing_away) {
        check_for_failure(monitor, stall, label, elapsed);
        check_for_deaths(monitor, label);
        show_late_neighbour(monitor, label);
    }
    check_clock(monitor, stall, label);
}

/* True if the wait is still where it was on the last tick. It may be behind the calls that were on
 * the GPU when it began, so each of those that ends starts it anew. Later calls do not. */
static bool is_stalled(struct stall *stall, bool is_waiting, uint64_t progress, double elapsed,
                       struct backlog backlog)
{
    if (!is_waiting || progress != stall->progress) {
        *stall = (struct stall){.progress = progress};
        return false;
    }
    if (!stall->knows_backlog) {
        stall->knows_backlog = true;
        stall->finished = backlog.finished;
        stall->last_ahead = backlog.finished + backlog.pending;
    }
    if (backlog.finished != stall->finished && stall->finished < stall->last_ahead) {
        *stall = (struct stall){progress, .knows_backlog = true, .finished = backlog.finished,
                                .last_ahead = stall->last_ahead};
        return false;
    }
    stall->seconds += elapsed;
    return true;
}

/* The oldest call that is known to be unfinished, or else the latest. */
static uint64_t stream_label(const struct watch *watch)
{
    const struct stream_progress *progress = &watch->streams.progress;
    return progress->completed < progress->launched ? progress->label : watch_label(watch);
}

void deadline_poll_streams(struct monitor *monitor, struct backlog *backlog)
{
    struct watch *watch = &monitor->watch;
    if (!watch->nccl)
        return;
    const cohort_status status =
        stream_watch_update(&watch->streams, watch->nccl, watch->stream_calls, backlog);
    if (status != COHORT_OK) {
        /* Even with errors=return: no call is left to return it, and the stream holds garbage. */
        const struct stream_progress *progress = &watch->streams.progress;
        check_for_mismatch(monitor);
        if (progress->completed == progress->launched && progress->has_graphs)
            error_set("in the replay of a graph, %s", error_text());
        report_failure(monitor, stream_label(watch), status);
        end_job(monitor, status);
    }
}

bool deadline_check(struct monitor *monitor, double elapsed, struct backlog backlog)
{
    struct watch *watch = &monitor->watch;
    if (watch->nccl)
        stream_watch_renew(&watch->streams, watch->nccl, watch->stream_calls, backlog);
    const uint64_t label = watch_label(watch);
    /* A collective has a new number, and so need not count as progress too. */
    const uint64_t progress =
        (label_sequence(label) << 32) +
        atomic_load_explicit(&monitor->waiter->progress, memory_order_relaxed);
    const bool is_inside = label & LABEL_INSIDE;
    const bool has_moved = progress != watch->call.progress;
    const bool is_streaming =
        watch->nccl && stream_watch_is_waiting(&watch->streams, watch->stream_calls);

    const bool call_stalled = is_stalled(&watch->call, is_inside, progress, elapsed, backlog);
    const bool stream_stalled = is_stalled(&watch->stream, is_streaming,
                                           watch->streams.progress.completed, elapsed, backlog);
    if (stream_stalled)
        check_stall(monitor, &watch->stream, stream_label(watch), elapsed);
    if (call_stalled)
        check_stall(monitor, &watch->call, label, elapsed);
    if (!call_stalled && !stream_stalled)
        watch->deadline_share = 0;
    return is_inside || has_moved || is_streaming ||
           (watch->nccl && watch->streams.progress.has_graphs);
}
