#include "monitor/calls.h"

void monitor_init(struct monitor *monitor, struct instance_monitor *instance,
                  const struct layout *layout, const struct settings *settings,
                  struct waiter *waiter)
{
    monitor->instance = instance;
    monitor->layout = layout;
    monitor->settings = settings;
    monitor->waiter = waiter;
    monitor->comm = monitor->checks.details = MPI_COMM_NULL;
    waiter->inspect = monitor_inspect;
    waiter->context = monitor;
    if (!instance->world)
        instance->world = monitor;
    monitor_use_settings(monitor);
    watchdog_add(monitor);
}

void monitor_use_settings(struct monitor *monitor)
{
    const struct settings *settings = monitor->settings;
    monitor->is_timed = monitor->profile || settings->log == LOG_DEBUG;
    atomic_store(&monitor->watch.timeout, settings->timeout);
    atomic_store(&monitor->watch.warn_after, settings->log >= LOG_WARN ? settings->warn_after : 0);
}

static void show_ranks(struct monitor *monitor, bool shown)
{
    watchdog_pause();
    monitor->watch.shows_ranks = shown;
    watchdog_resume();
}

cohort_status monitor_open(struct monitor *monitor, struct window_site site,
                           struct comm_source source, bool *has_window)
{
    monitor->comm = site.comm;
    monitor->checks.is_due = monitor->settings->check == CHECK_ALL;
    if (monitor->checks.is_due)
        TRY(error_agree(own_comm_copy(source, site.comm, &monitor->checks.details), site.comm));
    *has_window = recorder_open(&monitor->recorder, site) == COHORT_OK;
    if (!*has_window)
        TRY(agree_on_allocation(monitor->recorder.own, site.comm));
    monitor->presence = &monitor->instance->world->recorder.own->presence;
    show_ranks(monitor, true);
    return COHORT_OK;
}

void monitor_close(struct monitor *monitor, bool has_failed)
{
    show_ranks(monitor, false);
    own_comm_close(&monitor->checks.details, has_failed);
}

void monitor_destroy(struct monitor *monitor)
{
    watchdog_remove(monitor);
    monitor_forget_name(monitor); /* a later monitor may get this address */
    recorder_close(&monitor->recorder);
    straggler_query_free(&monitor->query);
    gpu_times_free(&monitor->gpu_times);
}

void monitor_forget_name(const struct monitor *monitor)
{
    const struct monitor *named = monitor;
    atomic_compare_exchange_strong(&monitor->instance->in_presence, &named, NULL);
}
