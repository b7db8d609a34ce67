/* The one path that every collective and message takes. */
#ifndef DISPATCH_ROUTER_H
#define DISPATCH_ROUTER_H

#include "base/call.h"
#include "device/device.h"

cohort_status runtime_run(cohort_group *group, const struct call *call);

/* For a collective whose caller has checked its arguments and found where its buffers lie. A side
 * without data has kind 0. CUDA is left alone unless a buffer is on the group's GPU. */
cohort_status runtime_run_located(cohort_group *group, const struct call *call,
                                  enum memory_kind kinds[2]);

#endif
