/* What a group's calls leave behind to be checked, watched, reported on and counted.
 * monitor/calls.h is what happens around each call. */
#pragma once

#include "base/client.h"
#include "monitor/check/cross_check.h"
#include "monitor/check/recorder.h"
#include "monitor/check/straggler_query.h"
#include "monitor/profile/gpu_times.h"
#include "monitor/profile/lifetime.h"
#include "monitor/watchdog/watchdog.h"

/* What the monitors of one instance share. */
struct instance_monitor {
    const struct monitor *world;
    const struct monitor *_Atomic in_presence; /* the one whose group the presence names */
    const struct identity *directory;          /* by world rank */
    const struct client *client;
    struct arrivals {
        /* By rank in MPI_COMM_WORLD: the rank in the instance, or below 0. NULL if they are the
         * same, and once the instance has started. */
        int *_Atomic ranks;
        _Atomic int job_size;
        _Atomic bool are_complete;
    } arrivals; /* for the report on a rank that does not come to the start */
    cohort_fatal_hook *_Atomic hook;
    void *_Atomic hook_context;
    struct instance_profile profile;
};

struct monitor {
    /* Lent by the group. */
    struct instance_monitor *instance;
    const struct layout *layout;
    const struct settings *settings;
    struct waiter *waiter;
    MPI_Comm comm;

    uint64_t sequence, signature; /* of the latest collective */
    const void *site;             /* of the program's latest call on the group, or NULL */
    struct presence *presence;    /* NULL until the monitor is open */
    struct awaited awaited;       /* what the presence was last told */
    uint64_t awaited_progress;    /* the waiter's, at that time */
    bool is_timed;                /* for the profile or a debug log */
    struct recorder recorder;
    struct watch watch;
    struct cross_checks checks;
    struct straggler_query query;
    struct profile *profile; /* the instance's, or NULL if this group's calls are not counted */
    uint64_t key;            /* the group's, for the profile */
    double call_start;       /* on the profile's stopwatch, or else on the clock */
    bool is_timed_on_gpu;    /* the call under way */
    struct gpu_times gpu_times;
};

static inline const struct identity *identity_of(const struct monitor *monitor, int rank)
{
    return &monitor->instance->directory[layout_world_rank(monitor->layout, rank)];
}

/* Starts from a zeroed struct, and gives it to the watchdog. The layout may still be empty. */
void monitor_init(struct monitor *monitor, struct instance_monitor *instance,
                  const struct layout *layout, const struct settings *settings,
                  struct waiter *waiter);

/* Collective over the site's ranks, and fails on all or none. Without `*has_window` the error says
 * why each rank can see only its own calls. */
cohort_status monitor_open(struct monitor *monitor, struct window_site site,
                           struct comm_source source, bool *has_window);

/* Releases what needs MPI. */
void monitor_close(struct monitor *monitor, bool has_failed);
void monitor_destroy(struct monitor *monitor);

/* Call it after changing the settings. */
void monitor_use_settings(struct monitor *monitor);

/* Call it after changing the group's name. */
void monitor_forget_name(const struct monitor *monitor);
