/* What the watchdog does about one group on each tick: warn, or end the job. */
#ifndef MONITOR_WATCHDOG_DEADLINE_H
#define MONITOR_WATCHDOG_DEADLINE_H

#include "cohort.h"

#include <stdbool.h>

/* `elapsed` is the time since the last tick. False if the group is idle. */
bool deadline_check(cohort_group *group, double elapsed);

#endif
