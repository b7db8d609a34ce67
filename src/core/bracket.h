/* What happens around every call, written once: its record, its deadline, the checks for a
 * mismatch, the log, the statistics, and what becomes of an error.
 *
 *     if (its arguments are bad) return bracket_refuse(group, call, status);
 *     status = bracket_begin(group, call);
 *     if (status == COHORT_OK) status = the work;
 *     return bracket_end(group, call, status);
 */
#ifndef CORE_BRACKET_H
#define CORE_BRACKET_H

#include "core/group.h"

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

/* Looks at the recorder for a mismatch with the next `peers` ranks of the node. */
cohort_status bracket_compare(cohort_group *group, int peers);

/* The cheapest look, at the next rank alone. */
static inline cohort_status bracket_glance(cohort_group *group)
{
    return recorder_next_may_differ(&group->recorder, group->sequence)
               ? bracket_compare(group, NEARBY_PEERS)
               : COHORT_OK;
}

/* Shared memory has compared the calls on its way. MPI notices most mismatches in what it only
 * moves, but not a different op. */
static inline cohort_status bracket_compare_after_host(cohort_group *group, const struct call *call)
{
    if (group->last_route == ROUTE_SHM)
        return COHORT_OK;
    return shape_of(call)->reduces ? bracket_compare(group, NEARBY_PEERS) : bracket_glance(group);
}

void bracket_name_presence(cohort_group *group);
/* Call it when the group is renamed or destroyed. */
void bracket_forget_presence(const cohort_group *group);
void bracket_observe_begin(cohort_group *group);
void bracket_observe_end(cohort_group *group, const struct call *call, struct record record);
cohort_status bracket_audit(cohort_group *group, const struct call *call);

/* Starts the deadline of a wait that moves about `bytes`. */
static ALWAYS_INLINE void bracket_enter(cohort_group *group, uint64_t label, size_t bytes)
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

/* A call's record, but for its number and signature. */
static ALWAYS_INLINE struct record bracket_draft(const cohort_group *group, const struct call *call)
{
    uint64_t count = call->count;
    if (shape_of(call)->is_uneven)
        count =
            call->kind != CALL_ALLGATHERV ? 0 : call_side_count(call, RECV, 0, group->layout.size);
    return record_make(call, 0, count);
}

/* The record of the call that has begun. */
static inline struct record bracket_record(const cohort_group *group, const struct call *call)
{
    struct record record = bracket_draft(group, call);
    record.label |= label_make(CALL_NONE, group->sequence);
    record.signature = group->signature;
    return record;
}

static ALWAYS_INLINE uint64_t bracket_publish_draft(cohort_group *group, struct record record)
{
    const uint64_t sequence = ++group->sequence;
    record.signature = group->signature =
        __builtin_expect(group->settings.check == CHECK_OFF, false)
            ? record_sign_extent(group->signature, record.label, record.count, record.type_and_root)
            : record_sign(group->signature, record.label, record.count, record.type_and_root);
    record.label |= label_make(CALL_NONE, sequence);
    recorder_publish(&group->recorder, &record);
    host_sign(&group->host, record.signature);
    return record.label;
}

/* Numbers a collective and shows it to the node. Returns its label. */
static ALWAYS_INLINE uint64_t bracket_publish(cohort_group *group, const struct call *call)
{
    return bracket_publish_draft(group, bracket_draft(group, call));
}

/* About how much data the call moves, for its deadline to allow for. */
static ALWAYS_INLINE size_t bracket_bytes(const cohort_group *group, const struct call *call)
{
    const struct call_shape *shape = shape_of(call);
    const struct layout *layout = &group->layout;
    if (shape->extent[SEND] == NO_BLOCK || shape->is_uneven || call->kind == CALL_SUM_EXACT)
        return call->kind == CALL_BARRIER ? 0 : call_bytes(call, layout->rank, layout->size);
    return call->count * type_size(call->type) *
           (size_t)(shape->has_block_per_rank ? layout->size : 1);
}

/* All of bracket_begin for a group that is neither observed nor audited. Returns the label. */
static ALWAYS_INLINE uint64_t bracket_open(cohort_group *group, const struct call *call)
{
    const size_t bytes = bracket_bytes(group, call);
    const uint64_t label = shape_of(call)->is_message ? label_make(call->kind, group->sequence)
                                                      : bracket_publish(group, call);
    bracket_enter(group, label, bytes);
    return label;
}

static inline cohort_status bracket_begin(cohort_group *group, const struct call *call)
{
    if (group->is_observed)
        bracket_observe_begin(group);
    bracket_open(group, call);
    return group->must_audit && !shape_of(call)->is_message ? bracket_audit(group, call)
                                                            : COHORT_OK;
}

static ALWAYS_INLINE cohort_status bracket_end(cohort_group *group, const struct call *call,
                                               cohort_status status)
{
    if (status != COHORT_OK)
        return bracket_abandon(group, call->kind, status);
    bracket_leave(group);
    if (group->is_observed)
        bracket_observe_end(group, call, bracket_record(group, call));
    return COHORT_OK;
}

/* For all but calls on a stream, which must stay out of MPI. */
static ALWAYS_INLINE cohort_status bracket_end_on_host(cohort_group *group, const struct call *call,
                                                       cohort_status status)
{
    if (status == COHORT_OK)
        waiter_keep_mpi_moving(&group->waiter);
    return bracket_end(group, call, status);
}

/* Begins a collective that cohort's own MPI calls on `control` carry out, and waits until every
 * rank has begun the same. */
cohort_status bracket_begin_together(cohort_group *group, const struct call *call);

/* Ends it. All ranks must have the same `status`, so the group stays usable. */
cohort_status bracket_end_together(cohort_group *group, const struct call *call,
                                   cohort_status status);

#endif
