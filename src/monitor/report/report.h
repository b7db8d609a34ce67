/* Words the reports: what happened, who, and what to do. Each becomes this thread's error text.
 * They read only what the watchdog's thread may read. */
#pragma once

#include "monitor/report/chain.h"
#include "monitor/report/processes.h"

/* ---- Ranks that made different calls. These give COHORT_ERR_MISMATCH. ---- */

/* `records` is by rank; a label of 0 is a rank that has not been heard. */
cohort_status report_mismatch(const struct monitor *monitor, const struct record *records);
cohort_status report_mismatch_on_node(const struct monitor *monitor, uint64_t sequence);

/* A pair of ranks that disagree on a block of an uneven collective. */
struct disputed_block {
    int sender, receiver;
    uint64_t sent, expected;
};

/* `block` is NULL on a rank that knows only that there is one. */
cohort_status report_counts_differ(const struct monitor *monitor, uint64_t label,
                                   const struct disputed_block *block);

/* ---- Ranks that do not come ---- */

void report_wait(const struct monitor *monitor, uint64_t label, double seconds, bool is_fatal);

/* How good this rank's report_wait would be. */
enum insight { KNOWS_CULPRIT, KNOWS_NO_CULPRIT, LEAVES_IT_TO_ANOTHER };
enum insight report_insight(const struct monitor *monitor, uint64_t label);
enum insight report_init_insight(const struct instance_monitor *instance);

/* Is the call waiting for some ranks only, such as a halo's neighbours? The next three are for one
 * that is. The first gives a rank that it is sure to be waiting for, or -1. */
bool report_is_for_peers(const struct monitor *monitor, uint64_t label);
int report_awaited_peer(const struct monitor *monitor, uint64_t label);
enum insight report_peers_insight(const struct monitor *monitor, uint64_t label);
void describe_peers_wait(struct text *text, const struct monitor *monitor, uint64_t label,
                         bool is_fatal);

/* `rank` has died, or has left the group with a message outstanding. */
void report_gone(const struct monitor *monitor, uint64_t label, int rank);

/* ---- A call that failed on this rank ---- */

/* Is the error text a whole report already? */
bool report_is_worded(void);

/* Makes a report of the bare error text, unless it is one already. */
void report_failure(const struct monitor *monitor, uint64_t label, cohort_status status);

/* For cohort_abort. `monitor` and `message` may be NULL. */
void report_abort(const struct monitor *monitor, int code, const char *message);

/* ---- Parts of reports ---- */

enum { MAX_RANKS_DETAILED = 4 };

enum process_state report_state_of(const struct monitor *monitor, int rank);

/* Is the rank's page on this rank's recorder? */
bool report_can_see(const struct monitor *monitor, int rank);
int report_page_of(const struct monitor *monitor, int rank);

/* NULL if it cannot be seen from here. */
struct presence *report_presence_of(const struct monitor *world, int rank);

/* Is the rank seen to be inside that call? */
bool report_is_inside(const struct monitor *monitor, int rank, uint64_t label);

/* Is the rank seen to be outside cohort, or stopped? */
bool report_is_away(const struct monitor *monitor, int rank);

/* "rank 2 (node02, pid 8123)" */
void describe_rank(struct text *text, const struct monitor *monitor, int rank);

/* " on group "rows"" */
void describe_group(struct text *text, const struct monitor *monitor, const char *name);

/* A call of `rank`, with its arguments. */
void describe_record(struct text *text, const struct monitor *monitor, int rank,
                     const struct record *record);

/* "allreduce #41 on group "rows"" */
void describe_call(struct text *text, const struct monitor *monitor, uint64_t label);

/* ", outside cohort since broadcast #40", or nothing if that cannot be seen from here. */
void describe_own_presence(struct text *text, const struct monitor *monitor, int world_rank);

/* The same, and then whom the rank waits for in turn. */
void describe_presence(struct text *text, const struct monitor *monitor, int rank);

/* A line with the site of the call that the rank is in, or has last left, if that can be seen. */
void describe_site(struct text *text, const struct monitor *monitor, int world_rank);

/* The same for this rank, if it is inside that call. */
void describe_own_site(struct text *text, const struct monitor *monitor, uint64_t label);

/* The flight record: lines with the rank's last few calls, if they can be seen from here. */
void describe_recent_calls(struct text *text, const struct monitor *monitor, int rank);

void describe_init_wait(struct text *text, const struct instance_monitor *instance);
