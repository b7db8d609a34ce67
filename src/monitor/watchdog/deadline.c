#include "monitor/watchdog/deadline.h"

#include "base/log.h"
#include "monitor/report/report.h"
#include "monitor/watchdog/fatal.h"

/* No transfer that is under way is slower than this. */
static const double slowest_bytes_per_second = 10e6;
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

static _Noreturn void end_job(const cohort_group *group, cohort_status status)
{
    /* cohort_init is still writing the world's layout and recorder, and no hook can have been set.
     */
    const struct watch *watch = &group->watch;
    const bool is_starting = !watch->shows_ranks && label_kind(watch_label(watch)) == CALL_INIT;
    fatal_end(is_starting ? NULL : group->instance, status, error_text());
}

static void follow_notice(const cohort_group *group, const struct notice *notice)
{
    if (notice)
        fatal_end(group->instance, notice->status, notice->report);
}

static void check_for_mismatch(const cohort_group *group)
{
    const uint64_t sequence = recorder_find_mismatch(&group->recorder, group->recorder.size);
    if (sequence)
        end_job(group, report_mismatch_on_node(group, sequence));
}

static bool has_left_group(const cohort_group *group, int local)
{
    struct record latest;
    return recorder_read(&group->recorder, local, recorder_published(&group->recorder, local),
                         &latest) &&
           label_is_farewell(latest.label);
}

static void check_for_deaths(cohort_group *group, uint64_t label)
{
    struct watch *watch = &group->watch;
    const struct layout *layout = &group->layout;
    for (int i = 0; i < SUSPECTS_PER_TICK && i < group->recorder.size - 1; i++) {
        watch->next_suspect = watch->next_suspect % (layout->local_size - 1) + 1;
        const int local = (layout->local_rank + watch->next_suspect) % layout->local_size;
        const int rank = layout->local_ranks[local];
        if (report_state_of(group, rank) == PROCESS_GONE && !has_left_group(group, local)) {
            report_deserter(group, label, rank);
            end_job(group, COHORT_ERR_MISMATCH);
        }
    }
}

/* The rank that a message is waiting for, if it has left the group; else -1. */
static int departed_peer(const cohort_group *group, uint64_t label)
{
    const int peer = group->watch.peers[0];
    const bool has_left = label_is_message(label) && group->watch.peer_is_certain &&
                          peer != group->layout.rank && report_can_see(group, peer) &&
                          has_left_group(group, group->layout.local_rank_of[peer]);
    return has_left ? peer : -1;
}

/* Ends a wait that cannot end well, unless the call finds that out for itself in time. A call that
 * is blocked inside MPI or NCCL, or left on a stream, cannot. */
static void check_for_hope(const cohort_group *group, struct stall *stall, uint64_t label,
                           double elapsed)
{
    const struct settings *settings = &group->settings;
    if (settings->errors == ERRORS_ABORT && settings->check != CHECK_ALL)
        check_for_mismatch(group);

    const struct notice *failure = recorder_notice(&group->recorder, NOTICE_FAILURE);
    const int departed = stall == &group->watch.call ? departed_peer(group, label) : -1;
    const bool is_hopeless =
        failure || departed >= 0 || recorder_find_mismatch(&group->recorder, group->recorder.size);
    stall->hopeless_seconds = is_hopeless ? stall->hopeless_seconds + elapsed : 0;
    if (stall->hopeless_seconds < patience_seconds)
        return;
    check_for_mismatch(group);
    follow_notice(group, failure);
    if (departed >= 0) {
        report_deserter(group, label, departed);
        end_job(group, COHORT_ERR_MISMATCH);
    }
}

static void warn(const cohort_group *group, const struct stall *stall, uint64_t label)
{
    /* Silent if a rank of this node has warned since this wait began. */
    const double now = clock_seconds();
    if (!group->watch.shows_ranks ||
        recorder_claim(&group->recorder, CLAIM_WARNING, (uint64_t)(1e3 * (now - stall->seconds)),
                       (uint64_t)(1e3 * now))) {
        report_wait(group, label, stall->seconds, false);
        log_at(LOG_ERROR, LOG_ERROR, "%s", error_text());
    }
}

static bool is_past(double seconds, double limit)
{
    return limit > 0 && seconds >= limit;
}

static void check_clock(cohort_group *group, struct stall *stall, uint64_t label)
{
    struct watch *watch = &group->watch;
    const double timeout = watch->timeout;
    const bool may_warn = !stall->has_warned && !is_past(watch->warn_after, timeout);
    const double warn_after = may_warn ? watch->warn_after : 0;
    if (is_past(2 * stall->seconds, timeout) || is_past(2 * stall->seconds, warn_after))
        watch->is_overdue = true;
    if ((!is_past(stall->seconds, timeout) && !is_past(stall->seconds, warn_after)) ||
        stall->seconds < stall->next_look)
        return;
    stall->next_look = stall->seconds + look_seconds;

    const enum insight insight = report_insight(group, label);
    const double transfer = (double)watch->bytes / slowest_bytes_per_second;
    const double waited = stall->seconds - (insight == KNOWS_CULPRIT ? 0 : transfer);
    /* The less that a rank has to say, the longer it holds back. */
    if (is_past(waited - (int)insight * (grace_seconds + grace_share * timeout), timeout)) {
        report_wait(group, label, stall->seconds, true);
        end_job(group, COHORT_ERR_TIMEOUT);
    }
    if (is_past(waited - (insight == KNOWS_NO_CULPRIT ? look_seconds / 2 : 0), warn_after)) {
        stall->has_warned = true;
        if (insight != LEAVES_IT_TO_ANOTHER)
            warn(group, stall, label);
    }
}

static void check_stall(cohort_group *group, struct stall *stall, uint64_t label, double elapsed)
{
    const struct watch *watch = &group->watch;
    if (watch->shows_ranks)
        follow_notice(group, recorder_notice(&group->instance->world->recorder, NOTICE_FATAL));
    const bool is_clearing_away = watch->has_failed && stall == &watch->call;
    if (watch->shows_ranks && !is_clearing_away) {
        check_for_hope(group, stall, label, elapsed);
        check_for_deaths(group, label);
    }
    check_clock(group, stall, label);
}

/* True if the wait is still where it was on the last tick. */
static bool is_stalled(struct stall *stall, bool is_waiting, uint64_t progress, double elapsed)
{
    if (is_waiting && progress == stall->progress) {
        stall->seconds += elapsed;
        return true;
    }
    *stall = (struct stall){.progress = progress};
    return false;
}

/* The oldest call that is known to be unfinished, or else the latest. */
static uint64_t stream_label(const struct watch *watch)
{
    const struct stream_progress *progress = &watch->streams.progress;
    return progress->completed < progress->launched ? progress->label : watch_label(watch);
}

/* False once no call is left on a stream. */
static bool poll_streams(cohort_group *group)
{
    struct watch *watch = &group->watch;
    const uint64_t calls = watch->stream_calls;
    if (!group->nccl)
        return false;
    const cohort_status status = stream_watch_update(&watch->streams, group->nccl, calls);
    if (status != COHORT_OK) {
        /* Even with errors=return: no call is left to return it, and the stream holds garbage. */
        const struct stream_progress *progress = &watch->streams.progress;
        check_for_mismatch(group);
        if (progress->completed == progress->launched && progress->has_graphs)
            error_set("in the replay of a graph, %s", error_text());
        report_failure(group, stream_label(watch), status);
        end_job(group, status);
    }
    return stream_watch_is_waiting(&watch->streams, calls);
}

bool deadline_check(cohort_group *group, double elapsed)
{
    struct watch *watch = &group->watch;
    const uint64_t label = watch_label(watch);
    const uint64_t progress = atomic_load_explicit(&group->waiter.progress, memory_order_relaxed);
    const bool is_inside = label & LABEL_INSIDE;
    const bool has_moved = progress != watch->call.progress;
    const bool is_streaming = poll_streams(group);

    const bool call_stalled = is_stalled(&watch->call, is_inside, progress, elapsed);
    const bool stream_stalled =
        is_stalled(&watch->stream, is_streaming, watch->streams.progress.completed, elapsed);
    if (stream_stalled)
        check_stall(group, &watch->stream, stream_label(watch), elapsed);
    if (call_stalled)
        check_stall(group, &watch->call, label, elapsed);
    if (!call_stalled && !stream_stalled)
        watch->is_overdue = false;
    return is_inside || has_moved || is_streaming ||
           (group->nccl && watch->streams.progress.has_graphs);
}
