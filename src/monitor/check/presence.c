#include "monitor/check/presence.h"

#include "base/clock.h"

void presence_show_wait(struct presence *presence, struct awaited awaited)
{
    if (atomic_exchange(&presence->is_locked, true))
        return;
    awaited.label = atomic_load_explicit(&presence->label, memory_order_relaxed);
    presence->awaited = awaited;
    presence->is_locked = false;
}

bool presence_read_wait(struct presence *presence, struct awaited *awaited)
{
    static const double seconds_for_lock = 0.1, seconds_until_stale = 1;
    const double now = clock_seconds();
    while (atomic_exchange(&presence->is_locked, true)) {
        if (clock_seconds() > now + seconds_for_lock)
            return false;
        clock_sleep(0.0001);
    }
    *awaited = presence->awaited;
    presence->is_locked = false;
    return awaited->label && awaited->label == presence->label &&
           now < awaited->seen_at + seconds_until_stale;
}
