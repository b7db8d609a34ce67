/* Words the reports: what happened, who, and what to do. Each becomes this thread's error text.
 * They read only what the watchdog's thread may read. */
#ifndef RUNTIME_REPORT_H
#define RUNTIME_REPORT_H

#include "runtime/group.h"

/* ---- Ranks that made different calls. These give COHORT_ERR_MISMATCH. ---- */

/* `records` is by rank; a label of 0 is a rank that has not been heard. */
cohort_status report_mismatch(const cohort_group *group, const struct record *records);
cohort_status report_mismatch_on_board(const cohort_group *group, uint64_t sequence);
cohort_status report_counts_differ(const cohort_group *group, uint64_t sequence, int sender,
                                   uint64_t sent, uint64_t expected);

/* ---- Ranks that do not come ---- */

void report_wait(const cohort_group *group, uint64_t label, double seconds, bool is_fatal);
bool report_knows_culprit(const cohort_group *group, uint64_t label);

/* `rank` has died, or has left the group with a message outstanding. */
void report_deserter(const cohort_group *group, uint64_t label, int rank);

/* ---- These add to the error text that is there ---- */

void report_stream_failure(const cohort_group *group, uint64_t label);
void report_add_recent_calls(const cohort_group *group);

/* ---- Parts of reports ---- */

enum process_state { PROCESS_UNKNOWN, PROCESS_RUNNING, PROCESS_STOPPED, PROCESS_GONE };
enum process_state process_state(const cohort_group *group, int rank);

/* Is the rank's page on this rank's board? */
bool report_can_see(const cohort_group *group, int rank);

/* "rank 2 (node02, pid 8123)" */
void describe_rank(struct text *text, const cohort_group *group, int rank);

/* "allreduce #41 on group "rows"" */
void describe_call(struct text *text, const cohort_group *group, uint64_t label);

/* ", outside cohort since broadcast #40", or nothing if that cannot be seen from here. */
void describe_presence(struct text *text, const cohort_group *group, int rank);

/* The flight record: lines with the rank's last few calls, if they can be seen from here. */
void describe_recent_calls(struct text *text, const cohort_group *group, int rank);

#endif
