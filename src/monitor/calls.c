#include "monitor/calls.h"

#include "monitor/report/report.h"
#include "monitor/watchdog/fatal.h"

#include <math.h>

/* ---- Comparing ---- */

cohort_status monitor_compare(struct monitor *monitor, int peers)
{
    const uint64_t sequence = recorder_find_mismatch(&monitor->recorder, peers);
    return sequence ? report_mismatch_on_node(monitor, sequence) : COHORT_OK;
}

cohort_status monitor_await_node(struct monitor *monitor)
{
    const struct recorder *recorder = &monitor->recorder;
    struct wait wait = {.yields = true};
    for (int local = 0; local < recorder->size; local++)
        while (recorder_published(recorder, local) < monitor->sequence)
            TRY(waiter_pause(monitor->waiter, &wait));
    return monitor_compare(monitor, ALL_PEERS);
}

/* A rank that has given the group up will not come. Calls that can still finish get time to. */
static cohort_status heed_failure(const struct monitor *monitor)
{
    static const double seconds_to_finish = 1;
    const struct notice *notice = recorder_notice(&monitor->recorder, NOTICE_FAILURE);
    if (!notice || clock_seconds() < notice->time + seconds_to_finish)
        return COHORT_OK;
    return FAIL(notice->status, "%s", notice->report);
}

/* A wait goes on for as long as its call, its peer and its progress stay the same. So a loop around
 * cohort_test, where each turn counts as progress, never waits for any length of time. Nor
 * does a call that may end without the peer. Neither can then be taken for part of a deadlock. */
static void show_wait(struct monitor *monitor, int peer)
{
    /* After a longer gap the rank may not yet have seen what came meanwhile. */
    static const double longest_gap = 0.05;
    const struct awaited *before = &monitor->awaited;
    const uint64_t progress =
        atomic_load_explicit(&monitor->waiter->progress, memory_order_relaxed);
    const double now = clock_seconds();
    int threads = MPI_THREAD_SINGLE;
    PMPI_Query_thread(&threads);
    struct awaited awaited = {.rank = layout_world_rank(monitor->layout, peer),
                              .has_threads = threads == MPI_THREAD_MULTIPLE,
                              .label = watch_label(&monitor->watch),
                              .group = text_hash(monitor->settings->name),
                              .bytes = monitor->watch.bytes,
                              .since = now,
                              .seen_at = now};
    if (awaited.rank == before->rank && awaited.label == before->label &&
        progress == monitor->awaited_progress && !monitor->waiter->may_not_need_peer)
        awaited.since = before->since + fmax(0, now - before->seen_at - longest_gap);
    monitor->awaited = awaited;
    monitor->awaited_progress = progress;
    presence_show_wait(monitor->presence, awaited);
}

cohort_status monitor_inspect(void *context)
{
    struct monitor *monitor = context;
    if (!monitor->presence || monitor->watch.has_failed)
        return COHORT_OK;
    const int peer = monitor->waiter->peer;
    if (peer >= 0)
        watch_await_peer(&monitor->watch, peer);
    else
        watch_doubt_peers(&monitor->watch);
    if (peer >= 0 && label_has_peers(watch_label(&monitor->watch)))
        show_wait(monitor, peer);
    else
        monitor->awaited.label = 0;
    /* Under check=all a mismatch is left to the cross-node check, which sees all nodes' calls and
     * so can tell which is the odd one. */
    TRY(monitor->settings->check == CHECK_ALL ? straggler_query_poll(monitor)
                                              : monitor_compare(monitor, ALL_PEERS));
    return heed_failure(monitor);
}

/* ---- Showing ---- */

void monitor_retract(struct monitor *monitor)
{
    struct record before = {0};
    recorder_read(&monitor->recorder, monitor->recorder.rank, --monitor->sequence, &before);
    monitor->signature = before.signature;
}

void monitor_show_name(struct monitor *monitor)
{
    const char *name = monitor->settings->name;
    size_t i = 0;
    do
        atomic_store_explicit(&monitor->presence->group_name[i], name[i], memory_order_relaxed);
    while (name[i++]);
    atomic_store_explicit(&monitor->instance->in_presence, monitor, memory_order_relaxed);
}

/* ---- Ending ---- */

void monitor_note_refusal(struct monitor *monitor, enum call_kind kind)
{
    /* Ranks that all refuse stay in step, whatever each of them got wrong. */
    monitor->signature = hash_words(monitor->signature, LABEL_REFUSED, 0, 0);
    const struct record record = {.label = label_make(kind, ++monitor->sequence) | LABEL_REFUSED,
                                  .signature = monitor->signature};
    recorder_publish(&monitor->recorder, &record);
    monitor->checks.is_due = monitor->checks.follows_refusal = true;
}

cohort_status monitor_note_failure(struct monitor *monitor, cohort_status status)
{
    /* MPI and NCCL fail in their own words on a mismatch, and a halo or a plan sees only one other
     * rank's call. The recorder has the cause, and all of the node's calls. */
    const uint64_t label = watch_label(&monitor->watch);
    const bool knows_one_peer =
        label_has_peers(label) && !label_is_message(label) && !report_is_worded();
    if ((status != COHORT_ERR_MISMATCH || knows_one_peer) &&
        monitor_compare(monitor, ALL_PEERS) != COHORT_OK)
        status = COHORT_ERR_MISMATCH;
    report_failure(monitor, label, status);
    if (monitor->settings->errors == ERRORS_ABORT)
        fatal_end(monitor->instance, status, error_text());
    monitor_leave(monitor);
    monitor->watch.has_failed = true;
    recorder_post(&monitor->recorder, NOTICE_FAILURE, status, (int)status, error_text());
    return status;
}

cohort_status monitor_check_last_call(struct monitor *monitor)
{
    /* Orders this rank's record before its look at the others', so that of two ranks that leave at
     * once, one sees the other. */
    atomic_fetch_add(&monitor->recorder.own->published, 0);
    TRY(cross_check_wait(monitor));
    return monitor_compare(monitor, ALL_PEERS);
}

cohort_status monitor_conclude(struct monitor *monitor)
{
    TRY(straggler_query_drain(monitor));
    return monitor == monitor->instance->world ? profile_report(monitor) : COHORT_OK;
}
