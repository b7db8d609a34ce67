/* Compares a call across all nodes: every call under check=all, and otherwise only those that make
 * or end groups. The straggler query then finds out who on other nodes has not come. */
#ifndef MONITOR_CHECK_CROSS_CHECK_H
#define MONITOR_CHECK_CROSS_CHECK_H

#include "host/mpi/pending.h"

struct audit {
    struct pending pending, counting;
    struct buffer records; /* by rank */
    struct buffer counts;  /* uneven calls: sent, announced and expected by rank; a balance */
    uint64_t sequence;     /* 0 while none is under way */
    bool has_counts;
    bool follows_refusal;
};

/* For the call that the group has just published. */
cohort_status audit_start(struct audit *audit, cohort_group *group, const struct call *call);
cohort_status audit_test(struct audit *audit, cohort_group *group, bool *done);
cohort_status audit_wait(struct audit *audit, cohort_group *group);
void audit_free(struct audit *audit);

struct roll_message;
struct roll_call {
    /* Relaxed: the watchdog reads these only to word its report. */
    _Atomic uint64_t *reached; /* by rank: the latest call that it is known to have made */
    _Atomic uint64_t reached_by_all;
    uint64_t latest_heard, sent, received;
    struct roll_message *messages; /* kept until the end, since nobody waits for their sending */
};

cohort_status roll_call_open(struct roll_call *roll_call, size_t size);
void roll_call_free(struct roll_call *roll_call);

/* Listens, and speaks for this node once the wait is overdue or another node has spoken. */
cohort_status roll_call_poll(cohort_group *group);

/* Collective: receives what is still on its way, so that the communicator can be freed. */
cohort_status roll_call_drain(cohort_group *group);

#endif
