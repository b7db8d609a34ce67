#include "runtime/deadline.h"

#include "base/log.h"
#include "runtime/fatal.h"
#include "runtime/report.h"

/* No transfer that is under way is slower than this. */
static const double slowest_bytes_per_second = 10e6;
/* A node that cannot name a culprit waits this long for one that can. */
static const double grace_seconds = 1;
/* Time for a call to find a mismatch itself, and for a departed peer's last message to arrive. */
static const double patience_seconds = 2;

/* The processes looked up per tick, so that a full node is not flooded with such reads. */
enum { SUSPECTS_PER_TICK = 4 };

static _Noreturn void end_job(const cohort_group *group, cohort_status status)
{
    fatal_end(group->instance, status, error_text());
}

static void check_for_mismatch(const cohort_group *group, uint64_t label)
{
    const uint64_t sequence = board_find_mismatch(&group->board, group->board.size);
    if (!sequence)
        return;
    report_mismatch_on_board(group, sequence);
    error_set("cohort_%s on group \"%s\", rank %d: %s", call_shapes[label_kind(label)].name,
              group->settings.name, group->layout.rank, error_text());
    end_job(group, COHORT_ERR_MISMATCH);
}

static bool has_left_group(const cohort_group *group, int local)
{
    struct record latest;
    return board_read(&group->board, local, board_published(&group->board, local), &latest) &&
           label_is_farewell(latest.label);
}

static void check_for_deserters(cohort_group *group, uint64_t label, double waited)
{
    struct watch *watch = &group->watch;
    const struct layout *layout = &group->layout;
    for (int i = 0; i < SUSPECTS_PER_TICK && i < group->board.size - 1; i++) {
        watch->next_suspect = watch->next_suspect % (layout->local_size - 1) + 1;
        const int local = (layout->local_rank + watch->next_suspect) % layout->local_size;
        const int rank = layout->local_ranks[local];
        if (process_state(group, rank) == PROCESS_GONE && !has_left_group(group, local)) {
            report_deserter(group, label, rank);
            end_job(group, COHORT_ERR_MISMATCH);
        }
    }

    if (!label_is_message(label) || waited < patience_seconds || !watch->peer_is_certain)
        return;
    const int peer = watch->peers[0];
    if (report_can_see(group, peer) && peer != layout->rank &&
        has_left_group(group, layout->local_rank_of[peer])) {
        report_deserter(group, label, peer);
        end_job(group, COHORT_ERR_MISMATCH);
    }
}

static void check_clock(cohort_group *group, struct stall *stall, uint64_t label)
{
    struct watch *watch = &group->watch;
    const double timeout = watch->timeout;
    const double warn_after = watch->warn_after;
    if ((timeout > 0 && stall->seconds >= timeout / 2) ||
        (warn_after > 0 && stall->seconds >= warn_after / 2))
        watch->is_overdue = true;
    if (!watch->is_overdue)
        return;

    const bool knows_culprit = report_knows_culprit(group, label);
    const double waited =
        stall->seconds - (knows_culprit ? 0 : (double)watch->bytes / slowest_bytes_per_second);
    if (timeout > 0 && waited >= timeout + (knows_culprit ? 0 : grace_seconds)) {
        report_wait(group, label, stall->seconds, true);
        end_job(group, COHORT_ERR_TIMEOUT);
    }
    if (stall->has_warned || warn_after == 0 || waited < warn_after ||
        (timeout > 0 && timeout <= warn_after))
        return;
    stall->has_warned = true;
    /* Silent if a rank of this node has warned since this wait began. */
    const double now = clock_seconds();
    if (!watch->shows_ranks ||
        board_claim(&group->board, CLAIM_WARNING, (uint64_t)(1e3 * (now - stall->seconds)),
                    (uint64_t)(1e3 * now))) {
        report_wait(group, label, stall->seconds, false);
        log_at(LOG_ERROR, LOG_ERROR, "%s", error_text());
    }
}

static void check_stall(cohort_group *group, struct stall *stall, uint64_t label)
{
    if (group->watch.shows_ranks) {
        const bool call_may_find_it =
            group->settings.errors == ERRORS_RETURN || group->settings.check == CHECK_ALL;
        if (!call_may_find_it || stall->seconds >= patience_seconds)
            check_for_mismatch(group, label);
        check_for_deserters(group, label, stall->seconds);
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

/* False once no call is left on a stream. */
static bool poll_streams(cohort_group *group)
{
    struct watch *watch = &group->watch;
    struct stream_progress *progress = &watch->stream_progress;
    const uint64_t calls = watch->stream_calls;
    if (calls != watch->stream_calls_seen && progress->launched == progress->completed)
        progress->launched++; /* until a poll shows otherwise */
    watch->stream_calls_seen = calls;
    if (progress->launched == progress->completed || !group->nccl)
        return false;

    const uint64_t label = watch_label(watch);
    const cohort_status status = nccl_poll(group->nccl, progress);
    if (status != COHORT_OK) {
        /* Even with errors=return: no call is left to return it, and the stream holds garbage. */
        check_for_mismatch(group, label);
        report_stream_failure(group,
                              progress->completed < progress->launched ? progress->label : label);
        end_job(group, status);
    }
    return progress->completed < progress->launched;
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
        is_stalled(&watch->stream, is_streaming, watch->stream_progress.completed, elapsed);
    if (stream_stalled)
        check_stall(group, &watch->stream, watch->stream_progress.label);
    if (call_stalled)
        check_stall(group, &watch->call, label);
    if (!call_stalled && !stream_stalled)
        watch->is_overdue = false;
    return is_inside || has_moved || is_streaming;
}
