/* Calls made with cohort_later. A group keeps finished requests for reuse. */
#pragma once

#include "dispatch/plan.h"

struct cohort_request {
    struct plan
        plan; /* its group is NULL once that has gone, and `status` tells how the call ended */
    struct call call;
    struct host_plan host;
    struct host_exchange in_flight;
    cohort_status status;
    bool is_done;
    unsigned tests;
    cohort_request *next, *previous;
};

/* NULL, with the error set, if there is no memory. */
cohort_request *request_take(cohort_group *group, const struct call *call);

/* After its start, whose status this is: gives the caller its handle, or NULL. */
void request_hand_over(cohort_request *request, cohort_status status);

/* cohort_test, or with `waits` cohort_wait. */
cohort_status request_poll(cohort_request **handle, bool waits, bool *done);
