/* Follows every call on a stream with an event of its own, so that the watchdog sees each one end,
 * however far the host runs ahead. */
#include "device/nccl/state.h"

enum { FIRST_CAPACITY = 32 };

/* Not the launch lock, which a first use keeps until its peer comes, while earlier calls end. A
 * launch need not take this one, since it writes only to a free place in the ring. */
static pthread_mutex_t ring_lock = PTHREAD_MUTEX_INITIALIZER;

/* A route's calls end in order, so bisection finds the oldest that has not. */
static cohort_status bisect(struct nccl_route *route)
{
    for (uint64_t end = route->launched, count = end; route->completed < end;
         count = (route->completed + end + 1) / 2) {
        bool done = false;
        TRY(event_is_done(nccl_tracked(route, count - 1)->event, &done));
        if (done)
            route->completed = count;
        else
            end = count - 1;
    }
    return COHORT_OK;
}

cohort_status nccl_retire_finished(struct nccl_route *route)
{
    pthread_mutex_lock(&ring_lock);
    const cohort_status status = bisect(route);
    pthread_mutex_unlock(&ring_lock);
    return status;
}

void nccl_retire_all(struct nccl_route *route)
{
    pthread_mutex_lock(&ring_lock);
    route->completed = route->launched;
    pthread_mutex_unlock(&ring_lock);
}

struct stream_progress nccl_stream_progress(const struct nccl_route *route)
{
    pthread_mutex_lock(&ring_lock);
    struct stream_progress progress = {route->launched, route->completed,
                                       .has_graphs = route->was_captured};
    if (progress.completed < progress.launched)
        progress.label = nccl_tracked(route, progress.completed)->label;
    pthread_mutex_unlock(&ring_lock);
    return progress;
}

static cohort_status grow(struct nccl_route *route)
{
    const uint64_t before = route->capacity, capacity = before ? 2 * before : FIRST_CAPACITY;
    struct tracked_call *ring = allocate(capacity, sizeof *ring);
    if (!ring)
        return COHORT_ERR_MEMORY;
    for (uint64_t n = route->completed; n < route->completed + before; n++)
        ring[n % capacity] = *nccl_tracked(route, n);
    free(route->tracked);
    route->tracked = ring;
    route->capacity = capacity;
    for (uint64_t n = route->completed + before; n < route->completed + capacity; n++)
        TRY(events_create(&nccl_tracked(route, n)->event, 1));
    return COHORT_OK;
}

cohort_status nccl_make_room(struct nccl_route *route)
{
    pthread_mutex_lock(&ring_lock);
    cohort_status status = bisect(route);
    /* A ring that stays half full would be back here too often. */
    if (status == COHORT_OK && route->launched - route->completed >= route->capacity / 2)
        status = grow(route);
    pthread_mutex_unlock(&ring_lock);
    return status;
}

void nccl_free_tracked(const struct nccl_route *route)
{
    for (uint64_t n = 0; n < route->capacity; n++)
        events_destroy(&route->tracked[n].event, 1);
    free(route->tracked);
}
