#include "core/bracket.h"

#include "base/log.h"
#include "core/instance.h"
#include "monitor/report/report.h"
#include "monitor/watchdog/fatal.h"

/* ---- Errors ---- */

cohort_status bracket_fail(const cohort_group *group, const char *call_name, cohort_status status)
{
    if (group && group->layout.size)
        error_set("cohort_%s on group \"%s\", rank %d: %s", call_name, group->settings.name,
                  group->layout.rank, error_text());
    else
        error_set("cohort_%s: %s", call_name, error_text());
    if (group ? group->settings.errors == ERRORS_ABORT : !instance_any_returns_errors())
        fatal_end(group ? group->instance : instance_newest(), status, error_text());
    return status;
}

cohort_status bracket_refuse_null(const char *call_name, const char *argument)
{
    return bracket_fail(NULL, call_name, FAIL(COHORT_ERR_ARGUMENT, "%s is NULL", argument));
}

cohort_status bracket_unusable(const cohort_group *group)
{
    if (!group)
        return FAIL(COHORT_ERR_ARGUMENT, "group is NULL");
    if (!group->is_open)
        return FAIL(COHORT_ERR_MPI, "MPI has been finalized");
    return FAIL(group->broken, "an earlier call failed with %s, so the group can only be freed",
                cohort_status_name(group->broken));
}

cohort_status bracket_refuse(cohort_group *group, const struct call *call, cohort_status status)
{
    if (call->when.kind == WHEN_LATER && call->when.target)
        *(cohort_request **)call->when.target = NULL;
    bracket_fail(group, shape_of(call)->name, status);
    if (!group || group->broken || shape_of(call)->is_message)
        return status;

    /* Ranks that all refuse stay in step, whatever each of them got wrong. */
    group->signature = record_sign(group->signature, LABEL_REFUSED, 0, 0);
    const struct record record = {.label =
                                      label_make(call->kind, ++group->sequence) | LABEL_REFUSED,
                                  .signature = group->signature};
    recorder_publish(&group->recorder, &record);
    group->must_audit = true;
    group->audit.follows_refusal = true;
    return status;
}

cohort_status bracket_abandon(cohort_group *group, enum call_kind kind, cohort_status status)
{
    if (status == COHORT_ERR_UNSUPPORTED) {
        /* All ranks find that out together, before they send anything. */
        bracket_leave(group);
        return bracket_fail(group, call_shapes[kind].name, status);
    }
    /* MPI and NCCL fail in their own words on a mismatch; the recorder has the cause. */
    if (status != COHORT_ERR_MISMATCH && bracket_compare(group, group->recorder.size) != COHORT_OK)
        status = COHORT_ERR_MISMATCH;
    report_failure(group, watch_label(&group->watch), status);
    if (group->settings.errors == ERRORS_ABORT)
        fatal_end(group->instance, status, error_text());
    bracket_leave(group);
    group->broken = status;
    group->watch.has_failed = true;
    recorder_post(&group->recorder, NOTICE_FAILURE, status, error_text());
    if (group->nccl)
        nccl_abort(group->nccl);
    return status;
}

/* ---- Checks ---- */

cohort_status bracket_compare(cohort_group *group, int peers)
{
    const uint64_t sequence = recorder_find_mismatch(&group->recorder, peers);
    return sequence ? report_mismatch_on_node(group, sequence) : COHORT_OK;
}

/* A rank that has given the group up will not come. Calls that can still finish get time to. */
static cohort_status heed_failure(const cohort_group *group)
{
    static const double seconds_to_finish = 1;
    const struct notice *notice = recorder_notice(&group->recorder, NOTICE_FAILURE);
    if (!notice || clock_seconds() < notice->time + seconds_to_finish)
        return COHORT_OK;
    return FAIL(notice->status, "%s", notice->report);
}

cohort_status bracket_inspect(void *context)
{
    cohort_group *group = context;
    if (!group->presence || group->broken)
        return COHORT_OK;
    const int peer = group->waiter.peer;
    if (peer >= 0) {
        watch_await_peer(&group->watch, peer);
        atomic_store_explicit(&group->presence->awaited, group->world_ranks[peer] + 1,
                              memory_order_relaxed);
    } else {
        watch_doubt_peers(&group->watch);
    }
    /* There the audit finds a mismatch, with the calls of all nodes to tell the odd one by. */
    TRY(group->settings.check == CHECK_ALL ? roll_call_poll(group)
                                           : bracket_compare(group, group->recorder.size));
    return heed_failure(group);
}

static cohort_status audit_now(cohort_group *group, const struct call *call)
{
    group->must_audit = group->settings.check == CHECK_ALL;
    group->audit.follows_refusal = false;
    TRY(audit_start(&group->audit, group, call));
    return audit_wait(&group->audit, group);
}

cohort_status bracket_audit(cohort_group *group, const struct call *call)
{
    /* A deferred call must not wait for peers, so its request carries its audit. */
    if (call->when.kind == WHEN_LATER && !group->audit.follows_refusal)
        return COHORT_OK;
    return audit_now(group, call);
}

cohort_status bracket_begin_together(cohort_group *group, const struct call *call)
{
    bracket_enter(group, bracket_publish(group, call), 0);
    const cohort_status status = audit_now(group, call);
    return status == COHORT_OK ? status : bracket_abandon(group, call->kind, status);
}

cohort_status bracket_end_together(cohort_group *group, const struct call *call,
                                   cohort_status status)
{
    bracket_leave(group);
    return status == COHORT_OK ? status : bracket_fail(group, shape_of(call)->name, status);
}

/* ---- Being seen ---- */

void bracket_name_presence(cohort_group *group)
{
    const char *name = group->settings.name;
    size_t i = 0;
    do
        atomic_store_explicit(&group->presence->group_name[i], name[i], memory_order_relaxed);
    while (name[i++]);
    atomic_store_explicit(&group->instance->in_presence, group, memory_order_relaxed);
}

void bracket_forget_presence(const cohort_group *group)
{
    const cohort_group *named = group;
    atomic_compare_exchange_strong(&group->instance->in_presence, &named, NULL);
}

void bracket_observe_begin(cohort_group *group)
{
    group->call_start = clock_seconds();
}

void bracket_observe_end(cohort_group *group, const struct call *call, struct record record)
{
    const struct layout *layout = &group->layout;
    const double seconds = clock_seconds() - group->call_start;
    if (group->stats)
        stats_add(group->stats, call->kind, group->last_route, 1,
                  call_bytes(call, layout->rank, layout->size), seconds);
    if (group->settings.log < LOG_DEBUG)
        return;
    char buffer[256];
    struct text text = TEXT_OVER(buffer);
    record_describe(&text, &record);
    log_at(LOG_DEBUG, LOG_DEBUG, "rank %d of \"%s\": %s by %s in %.1f us", layout->rank,
           group->settings.name, buffer, route_names[group->last_route], 1e6 * seconds);
}
