/* Times a group's calls, for the profile and the debug log. A quick call looks at `is_timed` first.
 */
#pragma once

#include "monitor/monitor.h"

/* `on_gpu` is a call that is to be timed on its GPU, which is current, or else NULL. */
void monitor_read_clock(struct monitor *monitor, const struct call *on_gpu);

static inline void monitor_start_clock(struct monitor *monitor)
{
    if (UNLIKELY(monitor->is_timed))
        monitor_read_clock(monitor, NULL);
}

/* Counts the time since then: for a call, or for a wait for a deferred one that moves `bytes`. */
void monitor_count_call(struct monitor *monitor, const struct call *call, enum route route);
void monitor_count_wait(struct monitor *monitor, const struct call *call, enum route route,
                        size_t bytes, bool is_test);

/* For a call that makes or ends something, such as a split. */
void monitor_count_setup(const struct monitor *monitor, enum call_kind kind);

/* For a monitor that has a profile: data that this rank has sent to a rank of the group. */
void monitor_count_sent(const struct monitor *monitor, int peer, size_t bytes, bool is_message);
