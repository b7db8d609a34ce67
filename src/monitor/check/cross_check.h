/* The cross-node check compares a call on all ranks: every collective under check=all, and
 * otherwise those that make or end groups, or follow a refusal. It is one small reduction. The
 * details are gathered only if the ranks disagree. */
#pragma once

#include "base/call.h"
#include "base/own_comm.h"

struct monitor;

struct cross_checks {
    bool is_due; /* for the next collective */
    bool follows_refusal;
    /* The latest call that has passed. Relaxed: the watchdog reads it only to word its report. */
    _Atomic uint64_t passed;
    /* Those under way end in order, so that all ranks stop at the same one. */
    struct cross_check *oldest, *newest;
    /* Under check=all, where the ranks may have started more checks by the time that one fails. */
    MPI_Comm details;
};

/* These two are for the call that has just been published. The second also waits, unless that would
 * hold up a deferred call for no good reason. */
cohort_status cross_check_start(struct monitor *monitor, const struct call *call);
cohort_status cross_check_run(struct monitor *monitor, const struct call *call);

/* `*done` once all checks of the calls up to `sequence` have passed. */
cohort_status cross_check_test(struct monitor *monitor, uint64_t sequence, bool *done);
cohort_status cross_check_wait(struct monitor *monitor);
