/* What a process is doing in any group, as the node's other ranks see it. It serves reports alone.
 */
#pragma once

#include "base/settings.h"

#include <stdatomic.h>

/* A wait for one rank. From `since` until `seen_at` it has polled, and nothing has moved. */
struct awaited {
    int rank;         /* in the world */
    bool has_threads; /* another thread may make calls meanwhile, on another group */
    uint64_t label;   /* the presence's, at the time */
    uint64_t group;   /* a hash of its name */
    size_t bytes;     /* about how much the call moves */
    double since, seen_at;
};

struct presence {
    /* Relaxed: these are at rest by the time that a report is written. */
    _Atomic uint64_t label;
    const void *_Atomic site; /* of that call, in that process */
    _Atomic char group_name[NAME_CAPACITY];

    _Atomic bool
        is_locked; /* guards `awaited`; nobody waits long, since its holder may be stopped */
    struct awaited awaited;
};

/* A wait calls this again and again. Nothing takes it back, so that a call's end costs nothing. */
void presence_show_wait(struct presence *presence, struct awaited awaited);

/* False unless the process is still in that wait, as far as can be seen. */
bool presence_read_wait(struct presence *presence, struct awaited *awaited);
