#include "monitor/calls.h"

#include "monitor/report/report.h"
#include "monitor/watchdog/fatal.h"

/* ---- Comparing ---- */

cohort_status monitor_compare(struct monitor *monitor, int peers)
{
    const uint64_t sequence = recorder_find_mismatch(&monitor->recorder, peers);
    return sequence ? report_mismatch_on_node(monitor, sequence) : COHORT_OK;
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

cohort_status monitor_inspect(void *context)
{
    struct monitor *monitor = context;
    if (!monitor->presence || monitor->watch.has_failed)
        return COHORT_OK;
    const int peer = monitor->waiter->peer;
    if (peer >= 0) {
        watch_await_peer(&monitor->watch, peer);
        atomic_store_explicit(&monitor->presence->awaited,
                              layout_world_rank(monitor->layout, peer) + 1, memory_order_relaxed);
    } else {
        watch_doubt_peers(&monitor->watch);
    }
    /* There the cross-node check finds a mismatch, with all nodes' calls to tell the odd one by. */
    TRY(monitor->settings->check == CHECK_ALL ? straggler_query_poll(monitor)
                                              : monitor_compare(monitor, ALL_PEERS));
    return heed_failure(monitor);
}

/* ---- Showing and counting ---- */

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

void monitor_count_call(struct monitor *monitor, const struct call *call, enum route route)
{
    const struct layout *layout = monitor->layout;
    const double seconds = clock_seconds() - monitor->call_start;
    if (monitor->stats)
        stats_add(monitor->stats, call->kind, route,
                  (struct tally){1, (double)call_bytes(call, layout->rank, layout->size), seconds});
    if (monitor->settings->log < LOG_DEBUG)
        return;
    struct record record = record_make(call, layout->size);
    record.label |= label_make(CALL_NONE, monitor->sequence);
    char buffer[256];
    struct text text = TEXT_OVER(buffer);
    record_describe(&text, &record);
    log_at(LOG_DEBUG, LOG_DEBUG, "rank %d of \"%s\": %s by %s in %.1f us", layout->rank,
           monitor->settings->name, buffer, route_names[route], 1e6 * seconds);
}

void monitor_count_wait(struct monitor *monitor, enum call_kind kind, enum route route)
{
    if (monitor->stats)
        stats_add(monitor->stats, kind, route,
                  (struct tally){.seconds = clock_seconds() - monitor->call_start});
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
    /* MPI and NCCL fail in their own words on a mismatch; the recorder has the cause. */
    if (status != COHORT_ERR_MISMATCH && monitor_compare(monitor, ALL_PEERS) != COHORT_OK)
        status = COHORT_ERR_MISMATCH;
    report_failure(monitor, watch_label(&monitor->watch), status);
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
    if (monitor->stats)
        TRY(stats_collect(monitor));
    return monitor == monitor->instance->world ? stats_print(monitor) : COHORT_OK;
}
