/* What happens around every call: its record, its deadline and its checks. */
#pragma once

#include "base/call_site.h"
#include "base/log.h"
#include "monitor/counting.h"

/* ---- Comparing calls within the node ---- */

/* A mismatch always shows between some rank and the next, so a finished call looks no further. */
enum { NEARBY_PEERS = 3, ALL_PEERS = INT32_MAX };

/* Looks at the recorder for a mismatch with the next `peers` ranks of the node. */
cohort_status monitor_compare(struct monitor *monitor, int peers);

/* The cheapest look, at the next rank alone. */
static ALWAYS_INLINE cohort_status monitor_compare_quickly(struct monitor *monitor)
{
    return recorder_next_may_differ(&monitor->recorder, monitor->sequence)
               ? monitor_compare(monitor, NEARBY_PEERS)
               : COHORT_OK;
}

/* Waits until the node's ranks have all begun the latest collective, and compares their calls. */
cohort_status monitor_await_node(struct monitor *monitor);

/* The waiter's `inspect`. */
cohort_status monitor_inspect(void *context);

/* ---- The parts of a call's begin and end ---- */

/* Numbers a collective, signs it and shows it to the node. Returns its label. */
static ALWAYS_INLINE uint64_t monitor_publish(struct monitor *monitor, struct record record)
{
    record.signature = monitor->signature =
        UNLIKELY(monitor->settings->check == CHECK_OFF)
            ? record_sign_extent(monitor->signature, record.label, record.count,
                                 record.type_and_root)
            : hash_words(monitor->signature, record.label, record.count, record.type_and_root);
    record.label |= label_make(CALL_NONE, ++monitor->sequence);
    recorder_publish(&monitor->recorder, &record);
    return record.label;
}

/* Takes back the latest collective, for one with the very same record to take its place. */
void monitor_retract(struct monitor *monitor);

COLD void monitor_show_name(struct monitor *monitor);

static ALWAYS_INLINE void monitor_show_inside(struct monitor *monitor, uint64_t label, size_t bytes)
{
    if (atomic_load_explicit(&monitor->instance->in_presence, memory_order_relaxed) != monitor)
        monitor_show_name(monitor);
    if (UNLIKELY(cohort_fortran_site))
        monitor->site = cohort_fortran_site(monitor->site);
    struct presence *presence = monitor->presence;
    atomic_store_explicit(&presence->site, monitor->site, memory_order_relaxed);
    atomic_store_explicit(&presence->label, label | LABEL_INSIDE, memory_order_relaxed);
    watch_enter(&monitor->watch, label, bytes);
}

/* Starts the deadline of a wait that moves about `bytes`, anew if the label has had one before. */
static ALWAYS_INLINE void monitor_enter(struct monitor *monitor, uint64_t label, size_t bytes)
{
    waiter_note_progress(monitor->waiter);
    monitor_show_inside(monitor, label, bytes);
}

static inline void monitor_leave(struct monitor *monitor)
{
    atomic_store_explicit(&monitor->presence->label, watch_leave(&monitor->watch),
                          memory_order_relaxed);
}

/* ---- Whole steps ---- */

/* Enters a call that moves about `bytes`, after publishing it if it is a collective. `draft` has no
 * number yet; the label that is returned has. */
static ALWAYS_INLINE uint64_t monitor_begin(struct monitor *monitor, bool is_message,
                                            struct record draft, size_t bytes)
{
    const uint64_t label = is_message ? draft.label | label_make(CALL_NONE, monitor->sequence)
                                      : monitor_publish(monitor, draft);
    if (is_message)
        waiter_note_progress(monitor->waiter);
    monitor_show_inside(monitor, label, bytes);
    return label;
}

/* A refused collective uses up its number, so the next one never pairs with the peers' last. */
void monitor_note_refusal(struct monitor *monitor, enum call_kind kind);

/* Words the report on a call that failed after it began, and ends the job unless errors=return.
 * Then it tells the node, and returns the status to give. */
cohort_status monitor_note_failure(struct monitor *monitor, cohort_status status);

/* Collective, in a group's last call: the last comparisons, and the world's profile. */
cohort_status monitor_check_last_call(struct monitor *monitor);
cohort_status monitor_conclude(struct monitor *monitor);
