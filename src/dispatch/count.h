#pragma once

#include "monitor/counting.h"

/* For a timed call that has ended, or has been started: counts it, and what it sends to whom. */
void count_call(struct monitor *monitor, const struct call *call, enum route route);
