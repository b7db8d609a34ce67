/* What happens around every call, written once: its record, its deadline, the checks for a
 * mismatch, the log, the statistics, and what becomes of an error.
 *
 *     if (its arguments are bad) return bracket_refuse(group, call, status);
 *     status = bracket_begin(group, call);
 *     if (status == COHORT_OK) status = the work;
 *     return bracket_end(group, call, status);
 */
#ifndef RUNTIME_BRACKET_H
#define RUNTIME_BRACKET_H

#include "runtime/group.h"

/* Ends the job, or with errors=return gives `status` back. `group` may be NULL. */
__attribute__((cold)) cohort_status bracket_fail(const cohort_group *group, const char *call_name,
                                                 cohort_status status);

/* For a local call that was given NULL where it needs a handle or an address. */
__attribute__((cold)) cohort_status bracket_refuse_null(const char *call_name,
                                                        const char *argument);

/* An error if the group is NULL or can only be freed. */
__attribute__((cold)) cohort_status bracket_unusable(const cohort_group *group);
static inline cohort_status bracket_check_group(const cohort_group *group)
{
    return group && !group->broken ? COHORT_OK : bracket_unusable(group);
}

/* A refused collective uses up its number, so that the next one never pairs with the peers' last.
 * `group` may be NULL. */
__attribute__((cold)) cohort_status bracket_refuse(cohort_group *group, const struct call *call,
                                                   cohort_status status);

/* For a call that failed after it began. Most such failures leave the group broken. */
__attribute__((cold)) cohort_status bracket_abandon(cohort_group *group, enum call_kind kind,
                                                    cohort_status status);

/* The waiter's `inspect`. */
cohort_status bracket_inspect(void *context);

/* A mismatch always shows between some rank and the next, so a finished call looks no further. */
enum { NEARBY_PEERS = 3 };

/* Looks at the board for a mismatch with the next `peers` ranks of the node. */
cohort_status bracket_compare(cohort_group *group, int peers);

void bracket_name_presence(cohort_group *group);
void bracket_observe_begin(cohort_group *group);
void bracket_observe_end(cohort_group *group, const struct call *call, struct record record);
cohort_status bracket_audit(cohort_group *group, const struct call *call);

/* Starts the deadline of a wait that moves about `bytes`. */
static inline void bracket_enter(cohort_group *group, uint64_t label, size_t bytes)
{
    if (atomic_load_explicit(&group->instance->in_presence, memory_order_relaxed) != group)
        bracket_name_presence(group);
    atomic_store_explicit(&group->presence->label, label | LABEL_INSIDE, memory_order_relaxed);
    waiter_note_progress(&group->waiter);
    watch_enter(&group->watch, label, bytes);
}

static inline void bracket_leave(cohort_group *group)
{
    atomic_store_explicit(&group->presence->label, watch_leave(&group->watch),
                          memory_order_relaxed);
}

static inline struct record bracket_record(const cohort_group *group, const struct call *call)
{
    uint64_t count = call->count;
    if (shape_of(call)->is_uneven)
        count =
            call->kind != CALL_ALLGATHERV ? 0 : call_side_count(call, RECV, 0, group->layout.size);
    struct record record = record_make(call, group->sequence, count);
    record.signature = group->signature;
    return record;
}

/* Numbers a collective and shows it to the node. Returns its label. */
static inline uint64_t bracket_publish(cohort_group *group, const struct call *call)
{
    group->sequence++;
    struct record record = bracket_record(group, call);
    record.signature = group->signature =
        group->settings.check == CHECK_OFF
            ? record_sign(group->signature, call->kind, 0, 0)
            : record_sign(group->signature, record.label, record.count, record.type_and_root);
    board_publish(&group->board, &record);
    host_sign(&group->host, record.signature);
    return record.label;
}

/* What the deadline allows for; 0 for a call too small to matter. */
static inline size_t bracket_bytes(const cohort_group *group, const struct call *call)
{
    enum { TRIFLING_COUNT = 4096 };
    const struct call_shape *shape = shape_of(call);
    if (call->count < TRIFLING_COUNT && !shape->is_uneven && !shape->is_message)
        return 0;
    const struct layout *layout = &group->layout;
    const int rank = shape->is_rooted && !shape->is_uneven ? call->root : layout->rank;
    return call_bytes(call, rank, layout->size);
}

static inline cohort_status bracket_begin(cohort_group *group, const struct call *call)
{
    const bool is_message = shape_of(call)->is_message;
    if (group->is_observed)
        bracket_observe_begin(group);
    const uint64_t label =
        is_message ? label_make(call->kind, group->sequence) : bracket_publish(group, call);
    bracket_enter(group, label, bracket_bytes(group, call));
    return group->must_audit && !is_message ? bracket_audit(group, call) : COHORT_OK;
}

static inline cohort_status bracket_end(cohort_group *group, const struct call *call,
                                        cohort_status status)
{
    if (status != COHORT_OK)
        return bracket_abandon(group, call->kind, status);
    bracket_leave(group);
    if (group->is_observed)
        bracket_observe_end(group, call, bracket_record(group, call));
    return COHORT_OK;
}

/* Begins a collective that cohort's own MPI calls on `control` carry out, and waits until every
 * rank has begun the same. */
cohort_status bracket_begin_together(cohort_group *group, const struct call *call);

/* Ends it. All ranks must have the same `status`, so the group stays usable. */
cohort_status bracket_end_together(cohort_group *group, const struct call *call,
                                   cohort_status status);

#endif
