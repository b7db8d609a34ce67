/* An instance's profile, from the first group with stats=on to the report at the end. */
#pragma once

#include "monitor/profile/profile.h"

struct monitor;

/* Starts zeroed. */
struct instance_profile {
    struct profile *_Atomic data; /* NULL while no group has had stats=on */
    int64_t start;                /* of the instance, in clock_ticks */
    bool is_borrowed;             /* from another copy of the library, which reports it */
    char *path;                   /* on rank 0, under profile= */
};

/* Collective, as the last step in making a group, and fails on all ranks or on none. The site and
 * the key are the group's. */
cohort_status profile_join(struct monitor *monitor, struct window_site site, uint64_t key,
                           bool is_oversubscribed);

/* Collective over the world, at its end. It prints nothing unless some group had stats=on. */
cohort_status profile_report(const struct monitor *world);

void profile_release(struct instance_profile *profile);
