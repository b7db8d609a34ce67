/* A short cut through the router for the two commonest calls, both with even blocks and plain
 * arguments: host buffers now, and NCCL on a stream. Inlined where the kind of call is a constant,
 * it takes a third of the instructions. It decides nothing that the router would not, and hands it
 * every call in any doubt. */
#ifndef RUNTIME_EXPRESS_H
#define RUNTIME_EXPRESS_H

#include "base/arguments.h"
#include "runtime/bracket.h"
#include "runtime/router.h"

static ALWAYS_INLINE bool express_admits(const cohort_group *group)
{
    return __builtin_expect(!group->broken && !group->must_audit && !group->is_observed, true);
}

static ALWAYS_INLINE cohort_status express_on_host(cohort_group *group, const struct call *call)
{
    bracket_open(group, call);
    cohort_status status = host_run(&group->host, call, &group->last_route);
    if (status == COHORT_OK)
        status = bracket_compare_after_host(group, call);
    return bracket_end(group, call, status);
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
    if (call->when.kind != WHEN_ON_STREAM || !group->nccl || !nccl_serves(call))
        return runtime_run(group, call);
    if (group->settings.memory == MEMORY_DEVICE)
        data[SEND] = data[RECV] = NULL;
    return express_on_stream(group, call, data);
}

#endif
