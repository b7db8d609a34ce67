/* The one path that every collective and message takes. */
#ifndef RUNTIME_ROUTER_H
#define RUNTIME_ROUTER_H

#include "base/call.h"

cohort_status runtime_run(cohort_group *group, const struct call *call);

#endif
