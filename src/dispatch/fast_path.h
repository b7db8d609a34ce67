/* A short cut through the router for the commonest calls: even collectives and messages with plain
 * arguments, on host buffers now or on NCCL in a stream. Inlined where the kind of call is a
 * constant, it takes a third of the instructions. It decides nothing that the router would not, and
 * hands it every call in any doubt. */
#ifndef DISPATCH_FAST_PATH_H
#define DISPATCH_FAST_PATH_H

#include "core/bracket.h"
#include "dispatch/router.h"
#include "dispatch/validate.h"

static ALWAYS_INLINE bool express_admits(const cohort_group *group)
{
    return __builtin_expect(!group->broken && !group->must_audit && !group->is_observed, true);
}

static ALWAYS_INLINE bool express_admits_on_host(const cohort_group *group)
{
    return !group->has_gpus && express_admits(group);
}

static ALWAYS_INLINE cohort_status express_on_host(cohort_group *group, const struct call *call)
{
    bracket_open(group, call);
    cohort_status status = host_run(&group->host, call, &group->last_route);
    if (status == COHORT_OK)
        status = bracket_compare_after_host(group, call);
    return bracket_end_on_host(group, call, status);
}

static ALWAYS_INLINE cohort_status express_on_stream(cohort_group *group, const struct call *call,
                                                     const void *const data[2])
{
    /* Before any function is called, while the compiler still knows the kind. */
    const char *name = shape_of(call)->name;
    const struct record draft = bracket_draft(group, call);
    const size_t bytes = bracket_bytes(group, call);
    if (!device_holds(group->device, data[SEND], data[RECV]))
        return runtime_run(group, call);

    device_range_begin(name);
    const uint64_t label = bracket_publish_draft(group, draft);
    bracket_enter(group, label, bytes);
    group->last_route = ROUTE_NCCL;
    cohort_status status = bracket_glance(group);
    if (status == COHORT_OK)
        status = nccl_run_on_stream(group->nccl, call, label);
    watch_note_stream_call(&group->watch);
    device_range_end();
    return bracket_end(group, call, status);
}

static ALWAYS_INLINE cohort_status express_run(cohort_group *group, const struct call *call)
{
    const void *data[2];
    if (!group || !express_admits(group) ||
        !arguments_are_plain(call, group->layout.rank, group->layout.size, data))
        return runtime_run(group, call);
    if (call->when.kind == WHEN_NOW && !group->has_gpus)
        return express_on_host(group, call);
    if (call->when.kind != WHEN_ON_STREAM || !group->takes_any_stream || !nccl_serves(call))
        return runtime_run(group, call);
    if (group->settings.memory == MEMORY_DEVICE)
        data[SEND] = data[RECV] = NULL;
    return express_on_stream(group, call, data);
}

/* ---- Messages ---- */

static ALWAYS_INLINE cohort_status express_messages_on_host(cohort_group *group,
                                                            const struct transfers *list)
{
    group->last_route = ROUTE_MPI;
    TRY(pending_post(&group->messages, list, TAG_MESSAGE, group->control, &group->waiter));
    return pending_wait(&group->messages, &group->waiter);
}

static ALWAYS_INLINE cohort_status express_messages_on_stream(cohort_group *group,
                                                              const struct call *call,
                                                              const struct transfers *list,
                                                              uint64_t label)
{
    device_range_begin(shape_of(call)->name);
    group->last_route = ROUTE_NCCL;
    watch_await_transfers(&group->watch, list);
    const cohort_status status = nccl_transfer_on_stream(group->nccl, call, list, label);
    watch_note_stream_call(&group->watch);
    device_range_end();
    return status;
}

static ALWAYS_INLINE cohort_status express_run_messages(cohort_group *group,
                                                        const struct call *call)
{
    struct transfer items[2 * MAX_COMPARED];
    struct transfers list = {.items = items};
    size_t bytes = 0;
    const enum call_kind kind = call->kind;
    if (!group || !express_admits(group) ||
        !arguments_list_plain_messages(call, group->layout.size, &list, &bytes) || !list.count)
        return runtime_run(group, call);
    const bool on_host = call->when.kind == WHEN_NOW && !group->has_gpus;
    if (!on_host && (call->when.kind != WHEN_ON_STREAM || !group->takes_any_stream ||
                     !device_holds_all(group->device, items,
                                       group->settings.memory == MEMORY_DEVICE ? 0 : list.count)))
        return runtime_run(group, call);

    const uint64_t label = label_make(kind, group->sequence);
    bracket_enter(group, label, bytes);
    return on_host
               ? bracket_end_on_host(group, call, express_messages_on_host(group, &list))
               : bracket_end(group, call, express_messages_on_stream(group, call, &list, label));
}

#endif
