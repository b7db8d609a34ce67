/* A collective's route follows only from facts that all ranks share. */
#include "dispatch/router.h"

#include "core/adopt.h"
#include "core/bracket.h"
#include "dispatch/exact_sum.h"
#include "dispatch/locate.h"
#include "dispatch/requests.h"
#include "dispatch/validate.h"
#include "staged/staging.h"

/* ---- The routes ---- */

static inline cohort_status run_on_host(cohort_group *group, const struct call *call)
{
    TRY(call->kind == CALL_SUM_EXACT ? exact_sum_on_host(group, call)
                                     : host_run(&group->host, call, &group->last_route));
    return bracket_compare_after_host(group, call);
}

static inline cohort_status run_on_nccl(cohort_group *group, const struct call *call,
                                        const struct transfers *messages)
{
    group->last_route = ROUTE_NCCL;
    if (!messages)
        TRY(bracket_compare(group, NEARBY_PEERS));
    else if (group->audit.follows_refusal) /* NCCL would pair it with a peer's gather */
        TRY(bracket_compare(group, group->recorder.size));
    TRY(nccl_run(group->nccl, call, messages, watch_label(&group->watch)));
    if (call->when.kind == WHEN_ON_STREAM) {
        watch_note_stream_call(&group->watch);
        return COHORT_OK;
    }
    return messages ? COHORT_OK : bracket_compare(group, NEARBY_PEERS);
}

static cohort_status prepare_to_stage(cohort_group *group, const struct call *call,
                                      const enum memory_kind kinds[2])
{
    group->last_route = ROUTE_STAGED;
    if (kinds[SEND] != IN_DEVICE && kinds[RECV] != IN_DEVICE)
        return COHORT_OK;
    return device_follow(group->device, call->when);
}

/* The group has NCCL, but this call cannot use it. */
static cohort_status excuse_nccl(const cohort_group *group, const struct call *call, bool is_mixed)
{
    char buffer[128];
    struct text reason = TEXT_OVER(buffer);
    if (is_mixed)
        text_add(&reason, "the ranks passed a mix of host and device buffers");
    else if (call->kind == CALL_SUM_EXACT)
        text_add(&reason, "NCCL has no exact sum");
    else
        text_add(&reason, "NCCL has no %s of %s with %s", shape_of(call)->name,
                 type_name(call->type).text, op_name(call->op));
    if (group->settings.backend == BACKEND_NCCL)
        return FAIL(COHORT_ERR_UNSUPPORTED, "%s, and backend=nccl forbids staging", buffer);
    group_announce(group, is_mixed ? FALLBACK_MIXED_MEMORY : FALLBACK_OP,
                   "has a call staged through the host: %s", buffer);
    return COHORT_OK;
}

static cohort_status run_staged(cohort_group *group, const struct call *call,
                                enum memory_kind kinds[2], bool is_mixed)
{
    if (group->nccl)
        TRY(excuse_nccl(group, call, is_mixed));
    /* A barrier has no buffer, but must still wait for its stream. */
    if (call->kind == CALL_BARRIER && group->device)
        kinds[SEND] = IN_DEVICE;
    TRY(prepare_to_stage(group, call, kinds));
    TRY(call->kind == CALL_SUM_EXACT ? exact_sum_staged(group, call, kinds)
                                     : staging_run(group, call, kinds));
    return bracket_compare(group, NEARBY_PEERS);
}

/* ---- Choosing ---- */

static cohort_status agree_on_memory(cohort_group *group, unsigned char *kinds)
{
    const struct call agree = {.kind = CALL_ALLREDUCE,
                               .type = COHORT_U8,
                               .op = COHORT_BOR,
                               .send = kinds,
                               .recv = kinds,
                               .count = 1};
    return run_on_host(group, &agree);
}

static inline bool is_empty(const struct call *call)
{
    return call->count == 0 && !shape_of(call)->is_uneven;
}

static inline cohort_status route_with_gpus(cohort_group *group, const struct call *call,
                                            enum memory_kind kinds[2])
{
    unsigned char all_kinds = IN_DEVICE;
    if (call->when.kind == WHEN_NOW) {
        if (is_empty(call))
            return run_on_host(group, call);
        if (group->settings.memory == MEMORY_ANY) {
            all_kinds = (unsigned char)(kinds[SEND] | kinds[RECV]);
            TRY(agree_on_memory(group, &all_kinds));
        }
        if (!(all_kinds & IN_DEVICE))
            return run_on_host(group, call);
    }
    const bool is_mixed = all_kinds != IN_DEVICE;
    if (group->awaits_nccl && !is_mixed)
        TRY(adopt_start_nccl(group));
    const bool nccl_can = group->nccl && !is_mixed && nccl_serves(call);
    if (is_empty(call) && call->kind != CALL_BARRIER) {
        group->last_route = nccl_can ? ROUTE_NCCL : ROUTE_STAGED;
        return COHORT_OK;
    }
    return nccl_can ? run_on_nccl(group, call, NULL) : run_staged(group, call, kinds, is_mixed);
}

static cohort_status route_messages(cohort_group *group, const struct call *call)
{
    static const enum memory_kind on_device[2] = {IN_DEVICE, IN_DEVICE};
    const struct transfers *device = &group->device_messages;
    group->last_route = ROUTE_MPI;
    if (group->host_messages.count > 0)
        TRY(pending_post(&group->messages, &group->host_messages, TAG_MESSAGE, group->control,
                         &group->waiter));
    if (device->count > 0 && group->nccl) {
        watch_await_transfers(&group->watch, device);
        TRY(run_on_nccl(group, call, device));
    } else if (device->count > 0) {
        TRY(prepare_to_stage(group, call, on_device));
        TRY(staging_transfer(group, device, on_device, TAG_STAGED_MESSAGE));
    }
    return group->host_messages.count ? pending_wait(&group->messages, &group->waiter) : COHORT_OK;
}

static inline cohort_status route(cohort_group *group, const struct call *call,
                                  enum memory_kind kinds[2])
{
    if (call->when.kind == WHEN_LATER) {
        group->last_route = ROUTE_MPI;
        return request_start(group, call);
    }
    if (shape_of(call)->is_message)
        return route_messages(group, call);
    return group->has_gpus ? route_with_gpus(group, call, kinds) : run_on_host(group, call);
}

/* ---- The path ---- */

/* A stream is each rank's own, so this must come before the call begins: it is then a refusal, and
 * the rank's next call cannot pair with this one of its peers. */
static cohort_status admit_stream(const cohort_group *group, const struct call *call)
{
    if (shape_of(call)->is_message ? group->device_messages.count == 0
                                   : is_empty(call) && call->kind != CALL_BARRIER)
        return COHORT_OK;
    if (group->nccl && nccl_serves(call))
        return nccl_check_stream(group->nccl, call->when.target);
    if (group->nccl && group->settings.backend == BACKEND_NCCL)
        return excuse_nccl(group, call, false);
    bool capturing = false;
    if (group->device)
        TRY(device_is_capturing(call->when, &capturing));
    if (capturing)
        return FAIL(COHORT_ERR_UNSUPPORTED, "NCCL cannot serve this call, and a staged one cannot "
                                            "be captured; make it outside the graph");
    return COHORT_OK;
}

static inline cohort_status admit(cohort_group *group, const struct call *call,
                                  enum memory_kind kinds[2], int *previous_device)
{
    TRY(bracket_check_group(group));
    TRY(arguments_check(call, group->layout.rank, group->layout.size, group->packed_offsets));
    if (group->device)
        TRY(device_select(group->device, previous_device));
    if (shape_of(call)->is_message)
        TRY(locate_messages(group, call));
    else if (group->has_gpus || call->when.kind == WHEN_ON_STREAM)
        TRY(locate_buffers(group, call, kinds));
    const bool is_safe =
        call->when.kind != WHEN_ON_STREAM || (group->takes_any_stream && nccl_serves(call));
    return is_safe ? COHORT_OK : admit_stream(group, call);
}

static inline bool involves_device(const cohort_group *group, const struct call *call,
                                   const enum memory_kind kinds[2])
{
    if (shape_of(call)->is_message)
        return group->device_messages.count > 0;
    return call->when.kind == WHEN_ON_STREAM || (kinds[SEND] | kinds[RECV]) & IN_DEVICE;
}

/* `admission` is the verdict on the call's arguments. */
static ALWAYS_INLINE cohort_status run_if_admitted(cohort_group *group, const struct call *call,
                                                   enum memory_kind kinds[2],
                                                   cohort_status admission, int previous_device)
{
    cohort_status status = COHORT_OK;
    if (admission != COHORT_OK) {
        status = bracket_refuse(group, call, admission);
    } else {
        const bool is_marked = group->device && involves_device(group, call, kinds);
        if (is_marked)
            device_range_begin(shape_of(call)->name);
        status = bracket_begin(group, call);
        if (status == COHORT_OK)
            status = route(group, call, kinds);
        status = call->when.kind == WHEN_ON_STREAM ? bracket_end(group, call, status)
                                                   : bracket_end_on_host(group, call, status);
        if (is_marked)
            device_range_end();
    }
    if (previous_device >= 0)
        device_restore(previous_device);
    return status;
}

cohort_status runtime_run(cohort_group *group, const struct call *call)
{
    enum memory_kind kinds[2] = {0, 0};
    int previous_device = -1;
    const cohort_status status = admit(group, call, kinds, &previous_device);
    return run_if_admitted(group, call, kinds, status, previous_device);
}

cohort_status runtime_run_located(cohort_group *group, const struct call *call,
                                  enum memory_kind kinds[2])
{
    int previous_device = -1;
    cohort_status status = bracket_check_group(group);
    if (status == COHORT_OK && (kinds[SEND] | kinds[RECV]) & IN_DEVICE)
        status = device_select(group->device, &previous_device);
    return run_if_admitted(group, call, kinds, status, previous_device);
}
