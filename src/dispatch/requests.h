/* Calls made with cohort_later. A group keeps finished requests for reuse. */
#ifndef DISPATCH_REQUESTS_H
#define DISPATCH_REQUESTS_H

#include "core/group.h"

/* Starts a call that has begun, and gives the caller its handle. */
cohort_status request_start(cohort_group *group, const struct call *call);

/* cohort_test, or with `waits` cohort_wait. */
cohort_status request_poll(cohort_request **handle, bool waits, bool *done);

/* Completes all that are pending; their handles stay valid. */
cohort_status requests_complete(cohort_group *group);
void requests_close(cohort_group *group);

#endif
