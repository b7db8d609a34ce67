/* What the watchdog does about one group on each tick: warn, or end the job. */
#ifndef MONITOR_WATCHDOG_DEADLINE_H
#define MONITOR_WATCHDOG_DEADLINE_H

#include "monitor/monitor.h"

/* `elapsed` is the time since the last tick. False if the group is idle. */
bool deadline_check(struct monitor *monitor, double elapsed);

#endif
