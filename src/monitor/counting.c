#include "monitor/counting.h"

#include "base/log.h"
#include "monitor/report/report.h"

#include <math.h>

static double now(const struct monitor *monitor)
{
    return monitor->profile ? profile_now(monitor->profile) : clock_seconds();
}

void monitor_read_clock(struct monitor *monitor, const struct call *on_gpu)
{
    /* The timer of a deferred call runs on until the wait. */
    monitor->is_timed_on_gpu = on_gpu && on_gpu->when.kind != WHEN_LATER;
    if (on_gpu && monitor->profile)
        gpu_times_begin(&monitor->gpu_times, monitor->profile, on_gpu->when);
    monitor->call_start = now(monitor);
}

static struct timed_call timed_call_of(const struct monitor *monitor, enum call_kind kind,
                                       enum route route, unsigned traits)
{
    return (struct timed_call){monitor->site, call_shapes[kind].name, kind, route,
                               traits,        .comm = monitor->key};
}

static unsigned traits_of(const struct call *call)
{
    const bool is_pairwise = label_has_peers(label_make(call->kind, 0));
    return (is_pairwise ? 0 : IS_COLLECTIVE) |
           (call->kind == CALL_ALLREDUCE && call->when.kind != WHEN_LATER ? IS_BLOCKING_ALLREDUCE
                                                                          : 0);
}

static void log_call(const struct monitor *monitor, const struct call *call, enum route route,
                     double seconds)
{
    const struct layout *layout = monitor->layout;
    struct record record = record_make(call, layout->size);
    record.label |= label_make(CALL_NONE, monitor->sequence);
    char buffer[256];
    struct text text = TEXT_OVER(buffer);
    describe_record(&text, monitor, layout->rank, &record);
    log_at(LOG_DEBUG, LOG_DEBUG, "rank %d of \"%s\": %s by %s in %.1f us", layout->rank,
           monitor->settings->name, buffer, route_names[route], 1e6 * seconds);
}

void monitor_count_call(struct monitor *monitor, const struct call *call, enum route route)
{
    const double end = now(monitor);
    if (monitor->settings->log == LOG_DEBUG)
        log_call(monitor, call, route, end - monitor->call_start);
    if (!monitor->profile)
        return;
    struct timed_call timed = timed_call_of(monitor, call->kind, route, traits_of(call));
    /* Only its plan knows the size of a halo or of a cohort_plan. */
    timed.bytes = timed.awaited_bytes =
        shape_of(call)->is_halo || call->kind == CALL_PLAN_RUN
            ? atomic_load_explicit(&monitor->watch.bytes, memory_order_relaxed)
            : call_bytes(call, monitor->layout->rank, monitor->layout->size);
    if (monitor->is_timed_on_gpu)
        gpu_times_end(&monitor->gpu_times, monitor->profile, call->when, &timed, INFINITY);
    else
        profile_count(monitor->profile, &timed, monitor->call_start, end);
}

void monitor_count_wait(struct monitor *monitor, const struct call *call, enum route route,
                        size_t bytes, bool is_test)
{
    struct timed_call timed =
        timed_call_of(monitor, call->kind, route, IS_DEFERRED_WAIT | (is_test ? IS_POLL : 0));
    timed.awaited_bytes = bytes;
    if (!monitor->profile)
        return;
    const double end = now(monitor);
    /* The host has also waited for the program's kernels that the call follows. */
    if (!is_test && (route == ROUTE_NCCL || route == ROUTE_STAGED) && monitor->gpu_times.running)
        gpu_times_end(&monitor->gpu_times, monitor->profile, call->when, &timed,
                      end - monitor->call_start);
    else
        profile_count(monitor->profile, &timed, monitor->call_start, end);
}

void monitor_count_setup(const struct monitor *monitor, enum call_kind kind)
{
    const struct timed_call timed = timed_call_of(monitor, kind, ROUTE_MPI, MAY_BE_SLOW);
    if (monitor->profile)
        profile_count(monitor->profile, &timed, monitor->call_start, now(monitor));
}

void monitor_count_sent(const struct monitor *monitor, int peer, size_t bytes, bool is_message)
{
    /* A borrowed profile is that of the whole job. */
    const int rank = monitor->instance->profile.is_borrowed
                         ? identity_of(monitor, peer)->job_rank
                         : layout_world_rank(monitor->layout, peer);
    profile_count_sent(monitor->profile, rank, bytes, is_message);
}
